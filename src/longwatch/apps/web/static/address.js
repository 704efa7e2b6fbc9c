"use strict";
// The only code that reads or writes the address. It holds where you are:
//   v, t          the video, and the moment in it
//   track, box    what is outlined: a track, by its best view; or a box at one time
//   day, or since and until, or when   the period of a library, which stays while a video of it plays
//   camera, label   that period's filters
//   q, like, scope   the search, by words or by a picture; and whether questions are about all the videos

const NOTE_EVERY_MS = 400; // browsers refuse to rewrite the address many times a second
const NO_VIDEO = { v: null, t: null, track: null, box: null };
const NO_PERIOD = { day: null, since: null, until: null, when: null };

const placeNow = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

const address = {
  place: placeNow(),

  /** `onChange` is told of every move but a `note`, and whether it asks to play. */
  follow(onChange) {
    this.onChange = onChange;
    addEventListener("popstate", () => this.arrive());
    addEventListener("pagehide", () => this.flush());
    addEventListener("click", (event) => {
      const { changes, play } = event.target.closest("a") ?? {};
      if (!changes || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(changes, play);
    });
    this.arrive();
  },

  arrive(play = false) {
    clearTimeout(this.timer);
    this.timer = null;
    this.read = location.hash;
    this.place = placeNow();
    this.onChange?.(play); // a move made while the app is loading is read by `follow`
  },

  /** A move that Back undoes. */
  go(changes, play = false) {
    this.flush();
    const hash = this.hashOf({ ...this.place, ...changes });
    if (hash !== this.hashOf(this.place)) history.pushState(null, "", hash);
    this.arrive(play);
  },

  /** A move that takes the place of the present one. */
  replace(changes, play = false) {
    history.replaceState(null, "", this.hashOf({ ...this.place, ...changes }));
    this.arrive(play);
  },

  /** Record what the page already shows, such as the moment that is playing. */
  note(changes) {
    Object.assign(this.place, changes);
    this.timer ??= setTimeout(() => this.flush(), NOTE_EVERY_MS);
  },

  flush() {
    // After Back, the address changes before the page is told. That entry is not to be written over.
    if (this.timer && location.hash === this.read) {
      history.replaceState(null, "", this.hashOf(this.place));
      this.read = location.hash;
    }
    clearTimeout(this.timer);
    this.timer = null;
  },

  hashOf(place) {
    const given = Object.entries(place).filter(([, value]) => (value ?? "") !== "");
    return `#${new URLSearchParams(given)}`;
  },
};

const toVideo = (v, more = {}) => ({ ...NO_VIDEO, v, ...more });
const toPeriod = (period) => ({ ...NO_VIDEO, ...NO_PERIOD, ...period });
const toDay = (day = "latest") => toPeriod({ day, camera: null, label: null });
const hasPeriod = (place) => Object.keys(NO_PERIOD).some((name) => place[name]);

/** What the server is asked for a place's period. */
function queryOf({ day, since, until, when, camera, label }) {
  const given = Object.entries({ date: day === "latest" ? null : day, since, until, when, camera, label });
  return String(new URLSearchParams(given.filter(([, value]) => value)));
}

/** A click keeps the period, the search and the scope. The address that is copied stands by itself. */
const link = (changes, properties, ...children) =>
  element("a", { href: address.hashOf(changes), changes, ...properties }, ...children);
