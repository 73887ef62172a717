// Keeps the draft on the server. What the server has not yet got waits in this browser's storage.
"use strict";

const SAVE_PAUSE_MS = 500;
const ASK_AGAIN_MS = 2500;
// A request on a dead connection may never fail by itself, and all later ones wait for it.
const PATIENCE_MS = 20_000;

class Draft {
  // Text by path. A Map, since a file may have any name.
  files = new Map();
  restFrom = null;
  // The server's revision that these files were made from.
  base = 0;
  tab = crypto.getRandomValues(new Uint32Array(3)).join("-");
  storagePrefix = `referee-draft ${JSON.stringify(document.body.dataset.entry)} `;
  // Counts of changes: those made, and those that the server has.
  changes = 0;
  savedChanges = 0;
  // Whether the next save should make the server keep a copy of the draft that it replaces.
  keepsOld = false;
  // The server's latest answer, and what went wrong since.
  state = null;
  error = null;
  hasConflict = false;
  recoveredAsCopy = false;
  refused = null;
  // Requests go one at a time, so that an old save never lands after a new one.
  queue = Promise.resolve();
  timer = null;
  lastAsked = 0;

  constructor(onState) {
    this.onState = onState;
    addEventListener("beforeunload", (event) => this.isUnsaved && event.preventDefault());
    addEventListener("online", () => this.sync());
    document.addEventListener("visibilitychange", () => this.sync());
  }

  get isUnsaved() {
    return this.changes !== this.savedChanges;
  }

  get contents() {
    const files = Object.fromEntries([...this.files].map(([path, text]) => [path, text.toWellFormed?.() ?? text]));
    return { files, rest_from: this.restFrom };
  }

  get saving() {
    return { ...this.contents, base: this.base, tab: this.tab, keep_old: this.keepsOld };
  }

  // Returns whether the entry has a draft.
  async load() {
    for (const key of this.withStorage(Object.keys)?.filter((key) => key.startsWith(this.storagePrefix)) ?? []) {
      const unsent = localStorage.getItem(key);
      const answer = await callApi("/api/draft", JSON.parse(unsent)).catch((error) => {
        if (![400, 413].includes(error.status)) throw error;
      });
      // The server refuses it, so it can only be mended here.
      if (!answer) this.refused = { key, ...JSON.parse(unsent) };
      else if (localStorage.getItem(key) === unsent) localStorage.removeItem(key);
      this.recoveredAsCopy ||= answer?.conflict;
    }
    this.state = await callApi("/api/draft");
    this.base = this.state.revision;
    if (this.refused) {
      localStorage.removeItem(this.refused.key);
      this.base = this.refused.base;
      this.take(this.refused);
      this.changed();
    } else if (this.state.files) {
      this.take(this.state);
    }
    return this.files.size > 0;
  }

  take({ files, rest_from }) {
    this.files = new Map(Object.entries(files));
    this.restFrom = rest_from;
  }

  changed() {
    this.changes += 1;
    this.withStorage((storage) => storage.setItem(this.storagePrefix + this.tab, JSON.stringify(this.saving)));
    // It saves at a pause. Somebody who never pauses is saved too, but less often, since a whole class types.
    if (performance.now() - this.lastAsked < ASK_AGAIN_MS) this.syncAfter(SAVE_PAUSE_MS);
    this.onState();
  }

  // Makes a change after which the draft as it was can still be opened.
  async changeKeepingCopy(change) {
    await this.sync();
    if (this.error || this.isUnsaved) throw this.error ?? new Error("The draft is still being saved. Try again.");
    if (this.hasConflict) throw new Error("First choose which of the two drafts to go on with.");
    change();
    this.keepsOld = true;
    this.changed();
  }

  keepMine() {
    [this.base, this.keepsOld, this.hasConflict] = [this.state.revision, true, false];
    this.changed();
    return this.sync();
  }

  async takeTheirs() {
    await this.sync();
    const state = await callApi("/api/draft");
    if (this.isUnsaved) throw this.error ?? new Error("Your changes are still being saved. Try again.");
    [this.state, this.base, this.hasConflict] = [state, state.revision, false];
    this.take(state);
  }

  syncAfter(ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.sync(), ms);
  }

  sync() {
    this.queue = this.queue.then(async () => {
      if (!this.state) return;
      this.lastAsked = performance.now();
      try {
        await this.exchange();
        this.error = null;
      } catch (error) {
        this.error = error;
      }
      const isChecking = ["queued", "checking"].includes(this.state.last_upload?.state);
      this.syncAfter(!this.error && (this.isUnsaved || isChecking) ? SAVE_PAUSE_MS : ASK_AGAIN_MS);
      this.onState();
    });
    return this.queue;
  }

  async exchange() {
    if (!this.isUnsaved) {
      if (document.hidden) return;
      this.state = await callApi(`/api/draft?known=${this.state.revision}`, null, PATIENCE_MS);
      // Otherwise somebody else has saved, and saving now makes the server keep both.
      if (this.state.revision === this.base || this.hasConflict) return;
    }
    const [changes, saving] = [this.changes, this.saving];
    this.state = await callApi("/api/draft", saving, PATIENCE_MS);
    this.savedChanges = changes;
    this.hasConflict = this.state.conflict;
    if (!this.hasConflict) this.base = this.state.revision;
    if (saving.keep_old) this.keepsOld = false;
    if (!this.isUnsaved) this.withStorage((storage) => storage.removeItem(this.storagePrefix + this.tab));
  }

  // Storage may be full or switched off. The warning on leaving the page still holds then.
  withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      return undefined;
    }
  }
}
