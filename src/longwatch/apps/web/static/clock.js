"use strict";
// Every clock time is shown in one zone, that of the latest recording, whatever the browser's is.

const clock = {
  formats: {},

  format(unix, style) {
    const options = { ...style, timeZone: state.listing?.zone ?? "UTC", hourCycle: "h23" };
    return (this.formats[JSON.stringify(options)] ??= new Intl.DateTimeFormat("en-GB", options)).format(1000 * unix);
  },

  time(unix, decimals = 0) {
    const digits = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
    return this.format(unix + 0.001, { ...digits, fractionalSecondDigits: decimals || undefined });
  },

  day(unix) { return this.format(unix, { day: "numeric", month: "short" }); },

  /** As 2026-03-05. */
  date(unix) { return this.format(unix, { year: "numeric", month: "2-digit", day: "2-digit" }).split("/").reverse().join("-"); },

  /** Of the video that is open: the Unix time of its second 0, or null if that is not known. */
  get origin() { return state.video?.start ? unixOf(state.video.start) : null; },

  /** A moment of the video that is open. */
  at(time, decimals = 1) {
    return this.origin === null ? formatTime(Math.max(time, 0), decimals) : this.time(this.origin + time, decimals);
  },
};

const unixOf = (iso) => Date.parse(iso) / 1000;

/** "2 h 5 min", "1 min 1 s" or "12 s". */
function lengthOf(seconds) {
  const whole = Math.max(Math.round(seconds), 1);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "min"], [whole < 3600 && whole % 60, "s"]];
  return parts.filter(([count]) => count).map((part) => part.join(" ")).join(" ");
}
