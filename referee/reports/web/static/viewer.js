// Loads a game and runs the controls. The address is replay.html?game=N#turn=T&step=S&seat=K.
"use strict";

const STORY_LINES = 40;
const PLAY_ICON = "M8 5v14l11-7z";
const PAUSE_ICON = "M8 5v14M16 5v14";

class Viewer {
  position = 0;
  // The seat whose view is shown, or null for everything.
  seat = null;
  playTimer = null;
  addressTimer = null;

  constructor(game) {
    this.game = game;
    this.frames = buildTimeline(game);
    this.last = this.frames.length - 1;
    document.title = document.title.replace("Replay", `Game ${game.number}`);
    byId("game-title").textContent = `Game ${game.number}`;
    byId("uncounted").hidden = game.counts;
    byId("scrubber").max = this.last;
    byId("view").append(...game.seats.map(({ name }, seat) => element("option", { value: seat }, `what ${name} knew`)));
    this.listenToControls();
    this.listenToKeys();
    this.followAddress(location.href);
    byId("viewer").hidden = false;
  }

  listenToControls() {
    const onClick = (id, act) => byId(id).addEventListener("click", act);
    onClick("start", () => this.jump(0));
    onClick("back", () => this.jump(this.position - 1));
    onClick("play", () => this.togglePlay());
    onClick("forward", () => this.jump(this.position + 1));
    onClick("end", () => this.jump(this.last));
    onClick("next-call", () => this.jumpToCall(1));
    onClick("story", ({ target }) => {
      const position = target.closest("button")?.value;
      if (position === undefined) return;
      this.jump(Number(position));
      byId("story").querySelector("button").focus({ preventScroll: true });
    });
    onClick("graph", ({ target, clientX }) => {
      const box = target.closest("svg")?.getBoundingClientRect();
      if (box) this.jump(Math.round(((clientX - box.left) / box.width) * this.last));
    });
    byId("scrubber").addEventListener("input", ({ target }) => this.jump(target.valueAsNumber));
    byId("view").addEventListener("change", ({ target }) => this.sitAt(target.value ? Number(target.value) : null));
    addEventListener("hashchange", ({ newURL }) => this.followAddress(newURL));
  }

  listenToKeys() {
    const actions = {
      arrowleft: () => this.jump(this.position - 1),
      arrowright: () => this.jump(this.position + 1),
      home: () => this.jump(0),
      end: () => this.jump(this.last),
      " ": () => this.togglePlay(),
      n: () => this.jumpToCall(1),
      p: () => this.jumpToCall(-1),
      v: () => this.sitAt(this.seat === this.game.seats.length - 1 ? null : (this.seat ?? -1) + 1),
    };
    addEventListener("keydown", (event) => {
      const act = actions[event.key.toLowerCase()];
      const isControlsOwn = event.key === " " && event.target.matches("button, summary, select");
      if (!act || isControlsOwn || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      act();
    });
  }

  followAddress(url) {
    const wanted = new URLSearchParams(new URL(url).hash.slice(1));
    // The skip link is no address.
    if (wanted.has("main") && byId("caption").textContent) return;
    const turn = Math.min(Number(wanted.get("turn")), this.frames[this.last].turn);
    const exact = this.frames.findIndex((frame) => frame.turn === turn && frame.step === wanted.get("step"));
    const seat = /^\d$/.test(wanted.get("seat")) ? Number(wanted.get("seat")) : null;
    this.pause();
    this.position = Math.max(0, exact >= 0 ? exact : this.frames.findIndex((frame) => frame.turn === turn));
    this.sitAt(seat < this.game.seats.length ? seat : null);
  }

  address() {
    const { turn, step } = this.frames[this.position];
    const opensTurn = ["deal", "play", "foul"].includes(step);
    return `#turn=${turn}${opensTurn ? "" : `&step=${step}`}${this.seat === null ? "" : `&seat=${this.seat}`}`;
  }

  sitAt(seat) {
    this.seat = seat;
    byId("view").value = seat ?? "";
    this.drawLogs();
    this.show(this.position);
  }

  jump(position) {
    this.pause();
    this.show(position);
  }

  jumpToCall(direction) {
    let position = this.position + direction;
    while (this.frames[position] && !["call", "foul"].includes(this.frames[position].kind)) position += direction;
    this.jump(position);
  }

  togglePlay() {
    if (this.playTimer) return this.pause();
    const advance = (position) => {
      this.show(position);
      if (position === this.last) return this.pause();
      const suspense = ["call", "reveal", "foul"].includes(this.frames[position].kind) ? 1.5 : 1;
      this.playTimer = setTimeout(() => advance(position + 1), byId("speed").value * suspense);
    };
    this.drawPlayButton(true);
    advance(this.position === this.last ? 0 : this.position + 1);
  }

  pause() {
    clearTimeout(this.playTimer);
    this.playTimer = null;
    this.drawPlayButton(false);
  }

  show(position) {
    this.position = Math.max(0, Math.min(position, this.last));
    const scene = sceneOf(this.game, this.frames[this.position], this.seat);
    drawTable(scene);
    drawGraph(this.game, this.frames, this.position, this.seat);
    this.drawStory();
    const pile = scene.pile.map((card) => cardElement(card));
    byId("pile-cards").replaceChildren(...(pile.length ? pile : [element("small", {}, "Nothing")]));

    const progress = `Turn ${scene.turn} of ${this.frames[this.last].turn}`;
    byId("scrubber").value = this.position;
    byId("scrubber").setAttribute("aria-valuetext", progress);
    byId("link").textContent = progress;
    byId("link").href = this.address();
    // Browsers ration changes of address, which scrubbing would use up.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => history.replaceState(null, "", this.address()), 250);
  }

  drawPlayButton(isPlaying) {
    byId("play").setAttribute("aria-label", isPlaying ? "Pause" : "Play");
    byId("play").querySelector("path").setAttribute("d", isPlaying ? PAUSE_ICON : PLAY_ICON);
    // A screen reader cannot keep up with a game that plays itself.
    byId("caption").setAttribute("aria-live", isPlaying ? "off" : "polite");
  }

  drawStory() {
    const lines = [];
    for (let position = this.position; position >= 0 && lines.length < STORY_LINES; position -= 1) {
      const scene = sceneOf(this.game, this.frames[position], this.seat);
      const parts = [element("i", {}, `${scene.turn}`), element("span", {}, describe(scene))];
      lines.push(element("li", { class: scene.kind }, element("button", { type: "button", value: position }, ...parts)));
    }
    byId("story").replaceChildren(...lines);
  }

  drawLogs() {
    const logs = this.game.seats.flatMap(({ name, details, log }, seat) => {
      if (!(details || log) || ![null, seat].includes(this.seat)) return [];
      const texts = [details, log].map((text) => text && element("pre", {}, text));
      return [element("details", { class: "panel" }, element("summary", {}, `Log of ${name}`), ...texts)];
    });
    byId("logs").replaceChildren(...logs);
  }
}

// Each games/N.js is one call of this.
function showGame(game) {
  new Viewer(game);
}

{
  const number = new URLSearchParams(location.search).get("game");
  const showMissing = () => (byId("missing").hidden = false);
  if (/^\d+$/.test(number)) {
    const script = element("script", { src: `games/${number}.js` });
    script.addEventListener("error", showMissing);
    document.head.append(script);
  } else {
    showMissing();
  }
}
