// Sends each form to the JSON API that it names. Answers only ever become text.
"use strict";

// A second click within this time is part of the first.
const DOUBLE_CLICK_MS = 600;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const withLocalTimes = (text) => text.replace(/\d{4}-\d\d-\d\d [\d:.]+[+-]\d\d:\d\d/g, (time) => localTime(time.replace(" ", "T")));

// Returns the answer, and a tag for whoever is signed in.
async function askServer(path, body, patienceMs) {
  const { viewer } = document.body.dataset;
  // The server does nothing if somebody else has signed in since this page was made.
  const options = { headers: viewer ? { "X-Viewer": viewer } : {} };
  if (patienceMs) options.signal = AbortSignal.timeout(patienceMs);
  if (body) Object.assign(options, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });
  const response = await fetch(path, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer && response?.status === 413) {
    throw new Error("The proxy in front of the server finds this upload too large. Send a smaller one, or ask the host to raise the proxy's limit.");
  }
  if (!answer) throw new Error("The server did not answer. Try again.");
  if (response.ok) return { answer, viewer: response.headers.get("X-Viewer") };
  const message = withLocalTimes(answer.error);
  throw Object.assign(new Error(message[0].toUpperCase() + message.slice(1)), { status: response.status });
}

const callApi = async (...request) => (await askServer(...request)).answer;

{
  // With its offset, so that the config reads as the host meant it.
  function withOffset(local) {
    const ahead = -new Date(local).getTimezoneOffset();
    const two = (number) => String(Math.floor(number)).padStart(2, "0");
    const offset = `${ahead < 0 ? "-" : "+"}${two(Math.abs(ahead) / 60)}:${two(Math.abs(ahead) % 60)}`;
    return `${local.length > 16 ? local : `${local}:00`}${offset}`;
  }

  async function bodyOf(form) {
    const file = form.querySelector("[type=file]")?.files[0];
    if (file) {
      await callApi(`${form.dataset.api}/allowed?size=${file.size}`);
      return new FormData(form);
    }
    const fields = JSON.parse(form.dataset.fields ?? "{}");
    for (const { name, value, type, dataset } of form.querySelectorAll("[name]")) {
      if ("list" in dataset) fields[name] = [...(fields[name] ?? []), ...value.split("\n").filter((line) => line.trim())];
      else fields[name] = type === "datetime-local" ? withOffset(value) : value;
    }
    return fields;
  }

  function show(place, text) {
    place.hidden = false;
    place.querySelector("pre").textContent = text;
  }

  // Each person's latest link, of those made on this page.
  const links = new Map();

  function showLinks(invites) {
    for (const { name, id, email, link } of invites) links.set([name, id, email].filter(Boolean).join("\t"), link);
    const place = document.getElementById("links");
    show(place, [...links].map((pair) => pair.join("\t")).join("\n"));
    place.scrollIntoView();
  }

  // Returns what to ask before doing something that cannot be undone.
  function questionFor(form) {
    if (form.id === "invite") {
      const who = form.elements.names.value.trim() ? "these people" : "everyone on the roster";
      return `Make new links for ${who}? Any links that they have now stop working.`;
    }
    if (form.id === "deadline" && new Date(form.elements.deadline.value) <= new Date()) {
      return "That time has passed, so uploads close and the tournament starts at once. Go on?";
    }
    return form.dataset.confirm;
  }

  // By the second click of a double click, another button may be under the pointer.
  const ignoreRepeat = (event) => {
    if (event.detail < 2 || !event.target.closest(".action")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", ignoreRepeat, true);

  document.addEventListener("submit", async (event) => {
    event.preventDefault();
    const form = event.target;
    const [button, question] = [form.querySelector("button"), questionFor(form)];
    if (button.disabled || (question && !confirm(question))) return;
    const alert = form.querySelector("[role=alert]") ?? document.getElementById(form.dataset.alert);
    const doubleClickOver = pause(DOUBLE_CLICK_MS);
    button.disabled = true;
    form.setAttribute("aria-busy", true);
    alert.textContent = "";
    try {
      const { answer, viewer } = await askServer(form.dataset.api, await bodyOf(form));
      // The server keeps only a hash of the token, so the next page gets the link from here.
      if (answer.link) sessionStorage.setItem("referee-joined", JSON.stringify({ link: answer.link, viewer }));
      if (answer.invites) showLinks(answer.invites);
      if (form.id !== "challenge" && form.id !== "sit") form.reset();
      if (form.id === "sign-out") sessionStorage.removeItem("referee-joined");
      if (answer.page ?? form.dataset.then) location.assign(answer.page ?? form.dataset.then);
      else document.dispatchEvent(new CustomEvent("sent", { detail: answer }));
    } catch (error) {
      alert.textContent = error.message;
      alert.scrollIntoView({ block: "nearest" });
    }
    await doubleClickOver;
    button.disabled = false;
    form.removeAttribute("aria-busy");
    document.dispatchEvent(new Event("settled"));
  });

  const [notice, joined] = [document.getElementById("new-link"), JSON.parse(sessionStorage.getItem("referee-joined"))];
  if (notice && joined && joined.viewer === document.body.dataset.viewer) show(notice, joined.link);
  else if (notice && document.body.dataset.viewer) sessionStorage.removeItem("referee-joined");
}
