"use strict";
// What the page knows, apart from where it is. Views change it with `set`, and draw it in `watch`.

const STORAGE_KEY = "longwatch-conversations-1", KEPT_TURNS = 30, KEPT_CONVERSATIONS = 20;

const state = {
  listing: null, // the server's latest list of videos
  video: null, // what the server says about the one that is open
  unsaved: null, // the conversations, if storage is full or turned off: then they last as long as the page
  watchers: [],

  set(changes) {
    Object.assign(this, changes);
    for (const [key, draw] of this.watchers) if (key in changes) draw(this[key]);
  },

  watch(key, draw) { this.watchers.push([key, draw]); },

  /** `subject` is a video's id, or "library". Other tabs add turns too. */
  turnsAbout(subject) { return conversations()[subject] ?? []; },

  setTurns(subject, turns) {
    const others = Object.entries(conversations()).filter(([key]) => key !== subject).slice(-KEPT_CONVERSATIONS);
    let unsaved = Object.fromEntries([...others, [subject, turns.slice(-KEPT_TURNS)]]);
    try {
      localStorage.setItem(STORAGE_KEY, JSON.stringify(unsaved));
      unsaved = null;
    } catch {
      // They stay unsaved.
    }
    this.set({ unsaved });
  },
};

addEventListener("storage", () => state.set({ unsaved: state.unsaved }));

function conversations() {
  try {
    return state.unsaved ?? JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? {};
  } catch {
    return {};
  }
}
