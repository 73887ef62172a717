// Joins the parts of the editor's page: the files, the buttons, and what it says about the draft.
"use strict";

{
  const draft = new Draft(drawState);
  const box = new CodeBox((path, text) => {
    draft.files.set(path, text);
    draft.changed();
  });
  const results = new Results(showErrors, ({ file, line }) => {
    if (draft.files.has(file)) openFile(file);
    box.goToLine(line);
  });

  const isPrompt = (path) => /\.prompt$/i.test(path);

  let changesTried = 0;

  function showErrors(errors) {
    box.markErrors(errors);
    const [first] = errors;
    // Somebody who has gone on typing is left where they are.
    if (!first || !draft.files.has(first.file) || draft.changes !== changesTried) return;
    if (first.file !== box.path) openFile(first.file);
    box.reveal(first.line, 4);
  }

  function openFile(path) {
    box.open(path, draft.files.get(path));
    for (const tab of byId("files").children) tab.setAttribute("aria-pressed", tab.textContent === path);
  }

  // The strategy file comes first, and then any main one.
  function drawFiles(wanted) {
    const order = (path) => [/(^|\/)strategy\.\w+$/i, /(^|\/)(main|bot)\.\w+$/i, /^/].findIndex((pattern) => pattern.test(path));
    const paths = [...draft.files.keys()].sort((a, b) => order(a) - order(b) || a.localeCompare(b));
    byId("files").replaceChildren(...paths.map((path) => button(path, () => openFile(path))));
    openFile(draft.files.has(wanted) ? wanted : paths[0]);
    drawState();
  }

  function setOptions(parent, options) {
    const drawn = [...parent.children].map(({ value, text }) => [value, text]);
    if (JSON.stringify(drawn) === JSON.stringify(options)) return;
    const select = parent.closest("select");
    const chosen = select.value;
    parent.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
    if ([...select.options].some(({ value }) => value === chosen)) select.value = chosen;
  }

  function versionName({ id, revision, received, state }) {
    const now = id === draft.state.playing ? "playing" : state;
    return `${revision ? `rev ${revision}` : "upload"} of ${localTime(received)} (${now})`;
  }

  function standingWords({ playing, deadline, deadline_is_near: isNear, closed, last_upload: last }, differs) {
    const words = [];
    if (!playing) words.push("You have not entered a bot yet.");
    else words.push(differs ? "This draft differs from the version that plays." : "This draft is the version that plays.");
    if (["queued", "checking"].includes(last?.state)) words.push("Your upload is being checked.");
    if (last?.state === "refused") words.push("Your last upload was refused.");
    if (closed) words.push(`You cannot enter now: ${withLocalTimes(closed)}`);
    else if (differs && isNear) words.push(`The deadline is ${localTime(deadline)}. Press the button “Enter” before then, or this draft will not count.`);
    return words.join(" ");
  }

  function drawState() {
    const { state, error, hasConflict, isUnsaved } = draft;
    const differs = state.differs || isUnsaved || hasConflict;
    setText("standing", standingWords(state, differs));
    byId("standing").classList.toggle("urgent", differs && state.deadline_is_near);
    byId("offline").hidden = !error || error.status < 500;
    let saving = draft.base ? "Saved" : "";
    if (hasConflict) saving = "Saved as a copy";
    if (isUnsaved) saving = error ? "Not saved on the server yet. This browser keeps it." : "Saving…";
    setText("saving", saving);
    setText("save-problem", error?.status < 500 ? `The draft cannot be saved. ${error.message}` : "");
    byId("conflict").hidden = !hasConflict;
    setText("conflict-text", hasConflict ? `${state.saved_by} has changed the draft in another tab or on another machine. Both drafts are kept. The one that you do not choose stays in the list under “Files and language”.` : "");
    for (const id of ["try", "review", "enter"]) byId(id).disabled = !draft.files.size;
    byId("rest").hidden = draft.restFrom === null;
    byId("more-languages").hidden = state.all_languages_known;
    setOptions(byId("start-from"), [
      ...state.languages.map((language) => [`starter=${language}`, `the ${language} starter`]),
      ...state.versions.map((version) => [`version=${version.id}`, versionName(version)]),
      ...state.copies.map(({ id, saved, saved_by }) => [`copy=${id}`, `the copy by ${saved_by} of ${localTime(saved)}`]),
    ]);
    drawOpponents(state);
    drawUpload(state.last_upload);
    const { tokens } = state;
    setText("tokens", tokens ? `You have used ${tokens.used.toLocaleString()} of your ${tokens.allowance.toLocaleString()} tokens.` : "");
  }

  const opponents = () => [...byId("opponents").elements].map(({ value }) => value);
  const opponentsKey = `referee-opponents ${document.body.dataset.entry}`;

  // A new round may seat another number of bots.
  function drawOpponents({ table_size: seats, versions }) {
    const selects = byId("opponents").elements;
    const own = versions.filter(({ state }) => state === "accepted").map((version) => [`version:${version.id}`, versionName(version)]);
    while (selects.length >= seats) selects[selects.length - 1].remove();
    for (const select of selects) setOptions(select.lastElementChild, own);
    for (let seat = selects.length; seat < seats - 1; seat += 1) {
      const select = byId("opponent").content.firstElementChild.cloneNode(true);
      const usual = byId("opponent").dataset.usual.split(" ");
      select.setAttribute("aria-label", `Opponent ${seat + 1}`);
      setOptions(select.lastElementChild, own);
      select.value = draft.withStorage((storage) => storage.getItem(opponentsKey).split(" ")[seat]);
      select.value ||= `sample:${usual[seat % usual.length]}`;
      byId("opponents").append(select);
    }
  }

  function drawUpload(upload) {
    byId("entered").hidden = !upload;
    if (!upload) return;
    const outcome = { accepted: "was accepted", refused: "was refused" }[upload.state] ?? "is being checked";
    const summary = `Your upload of ${localTime(upload.received)} ${outcome}.`;
    if (upload.state === "refused" && byId("entered-summary").textContent !== summary) byId("entered").open = true;
    setText("entered-summary", summary);
    setText("entered-report", upload.report.join("\n"));
  }

  // Does one thing at a time for each button, and shows why it failed.
  function onPress(id, act) {
    let isBusy = false;
    byId(id).addEventListener("click", async (event) => {
      if (isBusy || event.detail > 1) return;
      isBusy = true;
      setText("problem", "");
      try {
        await act();
      } catch (error) {
        setText("problem", error.message);
        byId("problem").scrollIntoView({ block: "nearest" });
      }
      isBusy = false;
    });
  }

  async function start(kind) {
    changesTried = draft.changes;
    const attempt = await callApi("/api/trials", { ...draft.contents, opponents: opponents(), kind });
    showPane("results");
    byId("score").scrollIntoView({ block: "center" });
    results.follow(attempt, true);
  }

  // Returns a name that the server takes, or nothing if the person changes their mind.
  async function askForName(question, old) {
    const path = prompt(question, old)?.trim();
    if (!path || path === old) return null;
    if (draft.files.has(path)) throw new Error(`The draft already has a file called ${path}.`);
    const paths = [...draft.files.keys(), path].filter((each) => each !== old);
    await callApi("/api/draft/allowed", { files: Object.fromEntries(paths.map((each) => [each, ""])) });
    return path;
  }

  onPress("try", () => start("try"));
  onPress("review", async () => {
    const question = "A review plays hundreds of games, so it may use up all of your tokens. Do you want to start one?";
    if (!isPrompt(box.path) || confirm(question)) await start("review");
  });
  let lastEntered = {};
  onPress("enter", async () => {
    // What is entered should be the entry's draft. The other one is kept as a copy.
    if (draft.hasConflict) await draft.keepMine();
    const [{ contents }, last] = [draft, draft.state.last_upload];
    // Pressing again would only use up the hour's uploads.
    const isRepeat = lastEntered.id === last?.id && lastEntered.text === JSON.stringify(contents);
    if (isRepeat && last.state !== "refused") throw new Error("You have already entered this draft.");
    lastEntered = { id: (await callApi("/api/draft/enter", contents)).id, text: JSON.stringify(contents) };
    // The server compares the version that plays with the draft that it has.
    if (!draft.base) draft.changed();
    showPane("results");
    await draft.sync();
  });
  onPress("keep-mine", async () => {
    await draft.keepMine();
    box.area.focus();
  });
  onPress("take-theirs", async () => {
    await draft.takeTheirs();
    drawFiles(box.path);
    box.area.focus();
  });
  onPress("start", async () => {
    const contents = await callApi(`/api/draft/start?${byId("start-from").value}`);
    await draft.changeKeepingCopy(() => draft.take(contents));
    byId("more").click();
    box.markErrors([]);
    drawFiles();
    box.area.focus();
  });
  onPress("add-file", async () => {
    const path = await askForName("What is the new file called?", "");
    if (!path) return;
    draft.files.set(path, "");
    draft.changed();
    drawFiles(path);
    box.area.focus();
  });
  onPress("rename-file", async () => {
    const old = box.path;
    const path = await askForName("What is this file's new name?", old);
    if (!path) return;
    draft.files.set(path, draft.files.get(old)).delete(old);
    draft.changed();
    drawFiles(path);
  });
  onPress("delete-file", async () => {
    const { path } = box;
    if (draft.files.size === 1) throw new Error("A draft needs at least one file. Rename this one instead.");
    if (!confirm(`Delete ${path}?`)) return;
    if (draft.error?.status === 413) draft.files.delete(path);
    else await draft.changeKeepingCopy(() => draft.files.delete(path));
    draft.changed();
    drawFiles();
  });
  onPress("download", async () => {
    if (!draft.base) draft.changed();
    await draft.sync();
    const link = element("a", { href: "/api/draft/file", download: "" });
    if (draft.error || draft.hasConflict) {
      // The server does not have what is on the screen.
      link.href = URL.createObjectURL(new Blob([box.area.value]));
      link.download = box.path.split("/").at(-1);
      setText("problem", "This is not the draft that the server has, so only the open file was downloaded.");
    }
    link.click();
  });
  byId("opponents").addEventListener("change", () => draft.withStorage((storage) => storage.setItem(opponentsKey, opponents().join(" "))));
  byId("undo").addEventListener("click", () => box.step(-1));
  byId("redo").addEventListener("click", () => box.step(1));
  byId("more").addEventListener("click", () => {
    byId("file-menu").hidden = !byId("file-menu").hidden;
    byId("more").setAttribute("aria-expanded", !byId("file-menu").hidden);
  });
  for (const choice of byId("panes").children) choice.addEventListener("click", () => showPane(choice.value));
  addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || !["Enter", "s"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "s") draft.sync();
    else if (!event.repeat) byId("try").click();
  });
  // The Back button may bring this page back after a sign-out.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  // With no draft, it opens the version that plays, or else the first starter. A starter is saved only once it is changed.
  async function open() {
    if (!(await draft.load())) {
      const { playing, languages, all_languages_known: allKnown } = draft.state;
      const version = playing && (await callApi(`/api/draft/start?version=${playing}`).catch(() => null));
      if (!version && !languages.length) {
        throw new Error(allKnown ? "This server cannot build any starter. Tell the host." : "");
      }
      draft.take(version || (await callApi(`/api/draft/start?starter=${languages[0]}`)));
      if (version) draft.changed();
    }
    setText("problem", draft.recoveredAsCopy ? "This browser had changes that were never sent, and the draft has changed since. They are kept as a copy, under “Files and language”." : "");
    drawFiles();
    draft.syncAfter(ASK_AGAIN_MS);
    if (draft.state.last_try) callApi(`/api/trials/${draft.state.last_try}`).then((last) => results.shown ?? results.follow(last, false), () => {});
  }

  (function keepOpening() {
    open().catch((error) => {
      draft.state = null;
      setText("problem", error.message);
      setTimeout(keepOpening, 1000);
    });
  })();
}
