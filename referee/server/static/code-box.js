// Makes a plain text area fit for code, so that screen readers and phones treat it as they always do.
"use strict";

// Typing with no pause longer than this is undone in one step.
const UNDO_PAUSE_MS = 800;
const UNDO_STEPS = 200;

class CodeBox {
  area = byId("code");
  // A row for each line, which shows through the text area, and what each was drawn from.
  rows = byId("coloured");
  drawn = [];
  path = null;
  // By path: each state of the text, and which one is shown. A browser's own undo is lost with each change of file.
  histories = new Map();
  errors = [];
  lastTyped = -Infinity;
  isTabFree = false;

  constructor(onChange) {
    this.onChange = onChange;
    this.area.addEventListener("input", ({ inputType }) => {
      this.record(performance.now());
      if (inputType === "insertFromPaste") this.reveal(this.caretLine);
    });
    this.area.addEventListener("keydown", (event) => this.onKey(event));
    this.area.addEventListener("beforeinput", (event) => this.onBeforeInput(event));
    // Tab moves on after Esc. It also does so for somebody who is only tabbing through the page.
    addEventListener("keydown", ({ key, defaultPrevented }) => {
      if (key !== "Shift") this.isTabFree = key === "Escape" || (key === "Tab" && !defaultPrevented);
    });
    addEventListener("pointerdown", () => (this.isTabFree = false));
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
    if (this.history) this.history.states[this.history.at].caret = this.area.selectionStart;
    this.path = path;
    this.lastTyped = -Infinity;
    if (this.history?.states[this.history.at].text !== text) {
      // A strategy opens at its first decision.
      const caret = /strategy\./i.test(path) ? Math.max(0, text.search(/^[^"#/\n]*\bchoose_?cards\(/im)) : 0;
      this.histories.set(path, { states: [{ text, caret }], at: 0 });
    }
    this.area.disabled = false;
    this.area.setAttribute("aria-label", `Code of ${path}`);
    this.restore();
    // Coming from below leaves the caret near the top.
    byId("code-box").scrollTop = this.rows.offsetHeight;
    this.reveal(this.caretLine, 3);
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
    for (const row of this.rows.querySelectorAll(".error")) row.classList.remove("error");
    for (const { file, line } of errors) if (file === this.path) this.rows.children[line - 1]?.classList.add("error");
  }

  // Scrolls until the line is in sight, with `margin` lines above and below it.
  reveal(line, margin = 1) {
    const [box, row] = [byId("code-box"), this.rows.children[line - 1]];
    if (!row) return;
    const room = margin * parseFloat(getComputedStyle(box).lineHeight);
    box.scrollTop = Math.min(Math.max(box.scrollTop, row.offsetTop + row.offsetHeight + room - box.clientHeight), row.offsetTop - room);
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

  // Draws only the lines that have changed, so that typing stays quick in a long file.
  draw() {
    const lines = highlighted(this.path, this.area.value);
    const [old, now] = [this.drawn, lines.map((line) => JSON.stringify(line))];
    const shorter = Math.min(old.length, now.length);
    let [start, end] = [0, 0];
    while (start < shorter && old[start] === now[start]) start += 1;
    while (start + end < shorter && old.at(-1 - end) === now.at(-1 - end)) end += 1;
    for (const row of [...this.rows.children].slice(start, old.length - end)) row.remove();
    const next = this.rows.children[start] ?? null;
    for (const line of lines.slice(start, now.length - end)) {
      const row = element("div", {});
      for (const [kind, text] of line) row.append(kind ? element("span", { class: kind }, text) : text);
      this.rows.insertBefore(row, next);
    }
    this.drawn = now;
    this.markErrors(this.errors);
    this.drawCaret();
  }

  drawCaret() {
    byId("caret").textContent = `Line ${this.caretLine}`;
  }
}
