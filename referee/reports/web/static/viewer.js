// Loads a game and runs the controls. The address is replay.html?game=N#turn=T&step=S&seat=K.
"use strict";

const STORY_LINES = 40;
// Browsers ration changes of address, which scrubbing would use up. This still keeps up with play at 8×.
const ADDRESS_MS = 120;
const PLAY_ICON = "M8 5v14l11-7z";
const PAUSE_ICON = "M8 5v14M16 5v14";

class Viewer {
  position = 0;
  // The seat whose view is shown, or null for everything.
  seat = null;
  // The last position that the slider and the graph admit to: in a seat's view, the furthest seen so far.
  horizon = 0;
  playTimer = null;
  addressTimer = null;
  addressTime = -Infinity;
  // Space belongs to a control that the keyboard went to, but not to one that was clicked.
  isFocusByPointer = false;
  shownLogs = null;

  constructor(game) {
    this.game = game;
    this.frames = buildTimeline(game);
    this.last = this.frames.length - 1;
    document.title = document.title.replace("Replay", `Game ${game.number}`);
    byId("game-title").textContent = `Game ${game.number}${game.stage === "final" ? ", in the final" : ""}`;
    byId("uncounted").hidden = game.counts || game.isChallenge;
    byId("challenge").hidden = !game.isChallenge;
    byId("view").append(...game.seats.map(({ name }, seat) => element("option", { value: seat }, `what ${name} knew`)));
    this.markedSeat = game.seats.findIndex(({ marks }) => marks);
    byId("marks-help").hidden = this.markedSeat < 0;
    byId("remarks-panel").hidden = !game.seats.some(({ prints, notes, marks }) => prints || notes || marks);
    this.listenToControls();
    this.listenToKeys();
    byId("viewer").hidden = false;
    this.followAddress(location.href);
  }

  listenToControls() {
    const onClick = (id, act) => byId(id).addEventListener("click", act);
    onClick("start", () => this.jump(0));
    onClick("back", () => this.jump(this.position - 1));
    onClick("play", () => this.togglePlay());
    onClick("forward", () => this.jump(this.position + 1));
    onClick("end", () => this.jump(this.last));
    onClick("next-call", () => this.jumpToCall(1));
    onClick("next-mark", () => this.jumpToMark());
    onClick("story", ({ target }) => {
      const position = target.closest("button")?.value;
      if (position === undefined) return;
      this.jump(Number(position));
      byId("story").querySelector("button").focus({ preventScroll: true });
    });
    onClick("graph", ({ target, clientX }) => {
      const box = target.closest("svg")?.getBoundingClientRect();
      if (box) this.jump(Math.round(((clientX - box.left) / box.width) * this.horizon));
    });
    byId("scrubber").addEventListener("input", ({ target }) => this.jump(target.valueAsNumber));
    byId("view").addEventListener("change", ({ target }) => this.sitAt(target.value ? Number(target.value) : null));
    // Following the link would replace the address of the moment.
    document.querySelector(".skip").addEventListener("click", (event) => {
      event.preventDefault();
      byId("play").focus();
    });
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
    addEventListener("pointerdown", () => (this.isFocusByPointer = true));
    addEventListener("keydown", (event) => {
      if (event.key === "Tab") this.isFocusByPointer = false;
      const act = actions[event.key.toLowerCase()];
      if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === " " && event.target.matches("button, summary, select")) {
        if (!this.isFocusByPointer) return;
        event.target.blur();
      }
      event.preventDefault();
      act();
    });
  }

  followAddress(url) {
    const wanted = new URLSearchParams(new URL(url).hash.slice(1));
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
    this.horizon = seat === null ? this.last : 0;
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

  jumpToMark() {
    const { marks } = this.game.seats[this.markedSeat];
    const isMarked = ({ kind, turn }) => kind === "play" && turn in marks;
    const next = this.frames.findIndex((frame, position) => position > this.position && isMarked(frame));
    this.pause();
    this.position = next >= 0 ? next : this.frames.findIndex(isMarked);
    this.sitAt(this.markedSeat);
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
    this.horizon = Math.max(this.horizon, this.position);
    const scene = sceneOf(this.game, this.frames[this.position], this.seat);
    drawTable(scene);
    drawGraph(this.game, this.frames, this.position, this.horizon, this.seat);
    this.drawRemarks(scene);
    this.drawStory();
    this.drawLogs(scene);
    const pile = scene.pile.map((card) => cardElement(card));
    byId("pile-cards").replaceChildren(...(pile.length ? pile : [element("small", {}, "Nothing")]));

    const progress = `Turn ${scene.turn}${this.seat === null ? ` of ${this.frames[this.last].turn}` : ""}`;
    byId("scrubber").max = this.horizon;
    byId("scrubber").value = this.position;
    byId("scrubber").setAttribute("aria-valuetext", progress);
    byId("link").textContent = progress;
    byId("link").href = this.address();
    this.writeAddress();
    requestAnimationFrame(revealActingSeat);
  }

  writeAddress() {
    clearTimeout(this.addressTimer);
    const wait = this.addressTime + ADDRESS_MS - performance.now();
    if (wait > 0) {
      this.addressTimer = setTimeout(() => this.writeAddress(), wait);
    } else {
      this.addressTime = performance.now();
      history.replaceState(null, "", this.address());
    }
  }

  drawPlayButton(isPlaying) {
    byId("play").setAttribute("aria-label", isPlaying ? "Pause" : "Play");
    byId("play").querySelector("path").setAttribute("d", isPlaying ? PAUSE_ICON : PLAY_ICON);
    // A screen reader cannot keep up with a game that plays itself.
    byId("caption").setAttribute("aria-live", isPlaying ? "off" : "polite");
  }

  drawRemarks(scene) {
    const lines = scene.remarks.map(({ seat, kind, text }) => {
      const { name } = scene.seats[seat];
      const label = { printed: `Printed by ${name}`, said: `Note of ${name}`, marked: "Habit" }[kind];
      return element("li", { class: kind }, element("b", {}, label), element("span", {}, text));
    });
    byId("remarks").replaceChildren(...(lines.length ? lines : [element("li", {}, element("small", {}, "Nothing at this step"))]));
  }

  drawStory() {
    const lines = [];
    for (let position = this.position; position >= 0 && lines.length < STORY_LINES; position -= 1) {
      const scene = sceneOf(this.game, this.frames[position], this.seat);
      const parts = [element("i", {}, `${scene.turn}`), element("span", {}, describe(scene))];
      const kinds = new Set(scene.remarks.map(({ kind }) => kind));
      lines.push(element("li", { class: classes(scene.kind, ...kinds) }, element("button", { type: "button", value: position }, ...parts)));
    }
    byId("story").replaceChildren(...lines);
  }

  drawLogs(scene) {
    // Drawing the same logs again would close one that is being read.
    const shown = scene.seats.map(({ logs }) => logs.length).join();
    if (shown === this.shownLogs) return;
    this.shownLogs = shown;
    const panels = scene.seats.flatMap(({ name, logs }) => {
      if (!logs.length) return [];
      const texts = logs.map((text) => element("pre", {}, text));
      return [element("details", { class: "panel" }, element("summary", {}, `Log of ${name}`), ...texts)];
    });
    byId("logs").replaceChildren(...panels);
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
    // A later report may have another game of this number, so no cached copy will do.
    const script = element("script", { src: `games/${number}.js?${Date.now()}` });
    script.addEventListener("error", showMissing);
    document.head.append(script);
    script.remove();
  } else {
    showMissing();
  }
}
