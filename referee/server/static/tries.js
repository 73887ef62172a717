// Follows a try or a review, and shows its results as they come.
"use strict";

const percent = (share) => `${Math.round(100 * share)}%`;
const signed = (number) => `${Math.round(number) < 0 ? "−" : "+"}${Math.abs(Math.round(number))}`;

// Leaves the same text alone, or a screen reader would read it again.
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function button(text, onClick, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", onClick);
  return made;
}

function showPane(name) {
  for (const choice of byId("panes").children) {
    choice.setAttribute("aria-pressed", choice.value === name);
    byId(`${choice.value}-pane`).hidden = choice.value !== name;
  }
}

class Results {
  shown = null;
  // By an element's id: what it was last drawn from. Drawing it again would take the focus from it.
  drawnFrom = new Map();

  constructor(onErrors, goToError) {
    Object.assign(this, { onErrors, goToError });
    byId("stop").addEventListener("click", () => callApi(`/api/trials/${this.shown.id}/cancel`, {}).catch(() => {}));
    // The games are one stop for the Tab key, and the arrows move among them.
    byId("games").addEventListener("keydown", (event) => {
      const { previousSibling, nextSibling } = event.target;
      const next = { ArrowLeft: previousSibling, ArrowUp: previousSibling, ArrowRight: nextSibling, ArrowDown: nextSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      [event.target.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    });
  }

  async follow(attempt, isNew) {
    const { id } = attempt;
    byId("games").replaceChildren();
    this.drawnFrom.clear();
    this.draw(attempt, isNew);
    while (["queued", "playing"].includes(attempt.state)) {
      await pause(attempt.state === "queued" || attempt.review ? 600 : 300);
      const lost = (error) => (error.status === 404 ? { ...attempt, state: "failed", results: [], report: [error.message] } : attempt);
      attempt = await callApi(`/api/trials/${id}`, null, PATIENCE_MS).catch(lost);
      if (this.shown.id !== id) return;
      this.draw(attempt, isNew);
    }
  }

  draw(attempt, isNew) {
    this.shown = attempt;
    const { state, games, win_share: share, report, errors } = attempt;
    const isOver = state === "done" || state === "failed";
    setText("score", this.headline(attempt));
    byId("stop").hidden = byId("progress").hidden = isOver;
    if (attempt.planned_games && games) byId("progress").value = games / attempt.planned_games;
    else byId("progress").removeAttribute("value");
    const even = percent(1 / (attempt.opponents.length + 1));
    setText("margin", share ? `That is ${percent(share.value)}. Allowing for luck, its true share is between ${percent(share.low)} and ${percent(share.high)}. An equal bot would win ${even}.` : "");
    setText("change", this.changeWords(attempt.change));
    setText("report", report.join("\n"));
    byId("report").hidden = !report.length;
    this.redraw("errors", errors, () => {
      if (isNew) this.onErrors(errors);
      return errors.map((error) => element("li", {}, button(`${error.file}, line ${error.line}: ${error.message}`, () => this.goToError(error))));
    });
    this.redraw("advice", [attempt.review, isOver], () => (attempt.review ? this.advice(attempt) : []));
    if (attempt.kind === "try") byId("games").append(...attempt.results.slice(byId("games").children.length).map((game) => this.gameButton(game)));
    byId("games-help").hidden = !byId("games").children.length;
    const ending = ["score", "margin", "change"].map((id) => byId(id).textContent);
    if (errors.length) ending.push(byId("errors").firstChild.textContent);
    if (isNew) setText("announcement", isOver ? ending.join(" ") : `The ${attempt.kind} has started.`);
  }

  redraw(id, source, children) {
    if (this.drawnFrom.get(id) === JSON.stringify(source)) return;
    this.drawnFrom.set(id, JSON.stringify(source));
    byId(id).replaceChildren(...children());
  }

  headline({ kind, state, games, wins }) {
    if (state === "failed") return `The ${kind} did not finish.`;
    if (state === "queued") return "Waiting for your turn…";
    if (!games) return "Building your draft…";
    return `It won ${Math.round(10 * wins) / 10} of ${games} game${games === 1 ? "" : "s"}${state === "done" ? "." : " so far."}`;
  }

  changeWords(change) {
    if (!change) return "";
    const [value, low, high] = [change.value, change.low, change.high].map((share) => signed(100 * share));
    let verdict = "That could be luck.";
    if (change.low > 0) verdict = "This draft is better.";
    if (change.high < 0) verdict = "This draft is worse.";
    return `Since the last time against these opponents: ${value} points (${low} to ${high}). ${verdict}`;
  }

  gameButton(game) {
    let outcome = game.place === 1 ? "won" : `place ${game.place}`;
    if (game.forfeit) outcome = `forfeited (${game.forfeit})`;
    const label = `Game ${game.game}: ${outcome}`;
    const look = classes(game.place === 1 && "won", game.forfeit && "forfeited");
    const attributes = { class: look, title: label, "aria-label": label, tabindex: game.game === 1 ? 0 : -1 };
    return button(`${game.game}${game.forfeit ? "!" : ""}`, () => this.watch(game.game, `turn=${game.first_print ?? 0}`), attributes);
  }

  advice({ review, results, state }) {
    const example = ({ game, turn }) => {
      const seat = results.find((each) => each.game === game)?.seat;
      return seat !== undefined && element("p", {}, button(`See it in game ${game}`, () => this.watch(game, `turn=${turn ?? 9999}&seat=${seat}`)));
    };
    const item = (title, ...rest) => element("li", {}, element("h3", {}, title), ...rest);
    const line = (text) => element("p", {}, text);
    const faults = review.faults.map((fault) => {
      const what = fault.kind === "foul" ? "fouls" : `forfeits (${fault.kind})`;
      return item(`Fix this first: it ${what}. That happened ${fault.count} time${fault.count === 1 ? "" : "s"}.`, example(fault));
    });
    const habits = review.habits.filter(({ advice }) => advice).map(({ sign, per_game, gain, advice, examples }) =>
      item(
        `Mending this gains ${signed(gain.value)} Elo (${signed(gain.low)} to ${signed(gain.high)})`,
        line(`It ${sign}, ${per_game} times a game.`), line(advice), example(examples[0]),
      ));
    let ending = "Each gain is for that change alone. Make one change, and review again.";
    if (!habits.length) ending = "No habit has a clear gain against these opponents. Harder ones may show more.";
    if (state !== "done") ending = state === "failed" ? "" : "Its habits are being tried, one by one.";
    return [...faults, ...habits, element("li", { class: "note" }, `The review has played ${review.games} games. ${ending}`)];
  }

  watch(game, moment) {
    const frame = element("iframe", { title: `Game ${game}`, src: `/trials/${this.shown.id}/replay.html?game=${game}#${moment}` });
    byId("game-pane").replaceChildren(frame);
    showPane("game");
    frame.focus();
    byId("result-side").scrollIntoView({ block: "nearest" });
  }
}
