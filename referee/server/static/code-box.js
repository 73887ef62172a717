// Makes a plain text area fit for code, so that screen readers and phones treat it as they always do.
"use strict";

// Typing with no pause longer than this is undone in one step.
const UNDO_PAUSE_MS = 800;
const UNDO_STEPS = 200;

class CodeBox {
  area = byId("code");
  path = null;
  // By path: each state of the text, and which one is shown. A browser's own undo is lost with each change of file.
  histories = new Map();
  errors = [];
  lastTyped = -Infinity;
  isTabFree = false;

  constructor(onChange) {
    this.onChange = onChange;
    this.area.addEventListener("input", () => this.record(performance.now()));
    this.area.addEventListener("keydown", (event) => this.onKey(event));
    this.area.addEventListener("beforeinput", (event) => this.onBeforeInput(event));
    this.area.addEventListener("blur", () => (this.isTabFree = false));
    // It may scroll for a moment, before the coloured text has grown to fit what was typed.
    this.area.addEventListener("scroll", () => this.area.scrollTo(0, 0));
    document.addEventListener("selectionchange", () => this.drawCaret());
  }

  get history() {
    return this.histories.get(this.path);
  }

  get lineStart() {
    const { value, selectionStart } = this.area;
    return value.slice(0, selectionStart).lastIndexOf("\n") + 1;
  }

  get caretLine() {
    return this.area.value.slice(0, this.area.selectionStart).split("\n").length;
  }

  get indentUnit() {
    const first = this.area.value.match(/^(?:\t| {2}(?=\S)| {4})/m);
    return first?.[0] ?? "    ";
  }

  open(path, text) {
    this.path = path;
    this.lastTyped = -Infinity;
    if (this.history?.states[this.history.at].text !== text) this.histories.set(path, { states: [{ text, caret: 0 }], at: 0 });
    this.area.disabled = false;
    this.area.setAttribute("aria-label", `Code of ${path}`);
    this.restore();
  }

  step(direction) {
    const { history } = this;
    if (!history?.states[history.at + direction]) return;
    history.at += direction;
    this.lastTyped = -Infinity;
    const before = this.area.value;
    const state = history.states[history.at];
    // The caret goes to where the text differs.
    if (direction < 0) for (state.caret = 0; state.caret < state.text.length && state.text[state.caret] === before[state.caret]; ) state.caret += 1;
    this.restore();
    this.onChange(this.path, this.area.value);
  }

  goToLine(line) {
    const start = this.area.value.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    this.area.setSelectionRange(start, start);
    this.area.focus({ preventScroll: true });
    byId("code-box").scrollIntoView({ block: "nearest" });
    this.reveal(line, 4);
  }

  markErrors(errors) {
    this.errors = errors;
    const marks = errors.filter(({ file }) => file === this.path).map(({ line }) => {
      const mark = element("div", {});
      mark.style.setProperty("--above", line - 1);
      return mark;
    });
    byId("error-lines").replaceChildren(...marks);
  }

  reveal(line, margin = 1) {
    const box = byId("code-box");
    const height = parseFloat(getComputedStyle(box).lineHeight);
    box.scrollTop = Math.min(Math.max(box.scrollTop, (line + margin) * height - box.clientHeight), (line - 1 - margin) * height);
    if (this.area.selectionStart - this.lineStart < 20) box.scrollLeft = 0;
  }

  restore() {
    const { text, caret } = this.history.states[this.history.at];
    this.area.value = text;
    this.area.setSelectionRange(caret, caret);
    this.draw();
    this.reveal(this.caretLine);
  }

  record(time) {
    const { history } = this;
    const kept = time - this.lastTyped < UNDO_PAUSE_MS ? history.at : history.at + 1;
    history.states = [...history.states.slice(0, kept), { text: this.area.value, caret: this.area.selectionEnd }].slice(-UNDO_STEPS);
    history.at = history.states.length - 1;
    this.lastTyped = time;
    // Lines may have moved.
    this.errors = this.errors.filter(({ file }) => file !== this.path);
    this.draw();
    this.onChange(this.path, this.area.value);
  }

  replace(start, end, text, selection = "end") {
    this.area.setRangeText(text, start, end, selection);
    this.lastTyped = -Infinity;
    this.record(-Infinity);
    this.reveal(this.caretLine);
  }

  onKey(event) {
    const key = event.key.toLowerCase();
    const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey;
    if (isCommand && (key === "z" || key === "y")) {
      event.preventDefault();
      this.step(key === "y" || event.shiftKey ? 1 : -1);
    } else if (key === "tab" && !this.isTabFree && !isCommand) {
      event.preventDefault();
      this.indent(event.shiftKey);
    }
    if (key !== "shift") this.isTabFree = key === "escape";
  }

  // A phone's keyboard sends these, but not always keys.
  onBeforeInput(event) {
    const { value, selectionStart: start, selectionEnd: end } = this.area;
    const before = value.slice(this.lineStart, start);
    const unit = this.indentUnit;
    if (event.inputType === "historyUndo" || event.inputType === "historyRedo") {
      this.step(event.inputType === "historyUndo" ? -1 : 1);
    } else if (event.inputType === "insertLineBreak") {
      const opensBlock = this.path.endsWith(".py") ? /^[^#]*[:([{]\s*$/ : /[([{]\s*$/;
      this.replace(start, end, `\n${before.match(/^[ \t]*/)[0]}${opensBlock.test(before) ? unit : ""}`);
    } else if (event.inputType === "deleteContentBackward" && start === end && /^ +$/.test(before)) {
      this.replace(start - (before.length % unit.length || unit.length), end, "");
    } else if (event.data === "}" && !before.trim() && before.endsWith(unit)) {
      this.replace(start - unit.length, end, "}");
    } else {
      return;
    }
    event.preventDefault();
  }

  indent(isBackwards) {
    const { value, selectionStart: start, selectionEnd: end } = this.area;
    const unit = this.indentUnit;
    if (start === end && !isBackwards) return this.replace(start, end, unit);
    const lastEnd = `${value}\n`.indexOf("\n", Math.max(start, end - 1));
    const lines = value.slice(this.lineStart, lastEnd).split("\n");
    const oneLevel = new RegExp(`^(?:\t| {1,${unit.length}})`);
    const moved = lines.map((line) => (isBackwards ? line.replace(oneLevel, "") : line && unit + line));
    this.replace(this.lineStart, lastEnd, moved.join("\n"), start === end ? "end" : "select");
  }

  draw() {
    const text = this.area.value;
    // Without a last line break, an empty last line would have no height.
    byId("coloured").replaceChildren(...highlighted(this.path, `${text}\n`));
    byId("line-numbers").textContent = text.split("\n").map((_, index) => index + 1).join("\n");
    this.markErrors(this.errors);
    this.drawCaret();
  }

  drawCaret() {
    byId("caret").textContent = `Line ${this.caretLine}`;
  }
}
