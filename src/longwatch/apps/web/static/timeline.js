"use strict";

const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const CURVE_HEIGHT = 76, KEYS_TOP = 80, KEYS_HEIGHT = 13; // pixels
const LANE_TOP = 97, LANE_ROWS = 3, ROW_HEIGHT = 8;
const HELD_MS = 700; // a key that comes again this soon goes on from where it last went, not from the playhead
const LEAST_CHANGE = 2e-4; // the curve is logarithmic from here to the whole picture
const LEAST_VIEW_S = 2, SNAP_PIXELS = 5;

/** The change curve, bursts and key frames, on a canvas. Only the cursor moves during play. */
class Timeline {
  constructor(root, onSeek, textOf = formatTime) {
    Object.assign(this, { onSeek, textOf });
    this.canvas = element("canvas");
    this.cursor = element("i", { className: "cursor" });
    this.hover = element("span", { className: "hover", hidden: true });
    this.track = element("div", {
      className: "track", tabIndex: 0, role: "slider",
      ariaLabel: "Time. Arrows go between key frames, or 5 seconds with Shift. Plus and minus zoom.",
    }, this.canvas, this.cursor, this.hover);
    const key = (kind, text) => element("span", {}, element("i", { className: kind }), text);
    const zoom = (text, ariaLabel, factor) =>
      element("button", { type: "button", ariaLabel, onclick: () => this.zoom(factor) }, text);
    root.append(this.track, element("div", { className: "legend" },
      key("change", "change"), key("burst", "burst"), key("plateau", "plateau"), key("key", "key frame"),
      key("span", "track or slide"),
      element("span", { className: "zoom" },
        zoom("−", "Zoom out", 2), zoom("+", "Zoom in", 0.5), zoom("All", "Show all", Infinity))));

    this.track.onpointerdown = (event) => {
      if (this.spanAt(event)) return this.spanAt(event).choose();
      this.track.setPointerCapture(event.pointerId);
      this.seekTo(event);
    };
    this.track.onpointermove = (event) => this.point(event);
    this.track.onpointerleave = () => { this.hover.hidden = true; };
    this.track.onkeydown = (event) => this.press(event);
    this.track.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    new ResizeObserver(() => this.draw()).observe(this.track);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
    this.time = 0;
    this.lane = [];
    this.show({ start_s: 0, end_s: 1 });
  }

  /** An overview may be only a start and an end, while its video is being scanned. */
  show(overview) {
    this.overview = { step_s: 1, change: [], bursts: [], frames: [], ...overview };
    Object.assign(this.track, { ariaValueMin: overview.start_s, ariaValueMax: overview.end_s });
    this.view(overview.start_s, Infinity);
  }

  /** Stretches, each with `start_s`, `end_s` what to do on a click (`choose`), and perhaps a `colour`. */
  showLane(spans) {
    const ends = Array(LANE_ROWS).fill(-Infinity);
    this.lane = spans.map((span) => {
      const free = ends.findIndex((end) => end <= span.start_s), row = free < 0 ? ends.indexOf(Math.min(...ends)) : free;
      ends[row] = Math.max(ends[row], span.end_s);
      return { ...span, row };
    });
    this.rowHeight = LANE_ROWS * ROW_HEIGHT / ends.filter(Number.isFinite).length;
    this.track.classList.toggle("with-lane", spans.length > 0);
    this.draw();
  }

  spanAt(event) {
    const { left, top } = this.track.getBoundingClientRect(), x = event.clientX - left;
    const row = Math.floor((event.clientY - top - LANE_TOP) / this.rowHeight);
    const within = (slack) => this.lane.find((span) =>
      span.row === row && this.x(span.start_s) - slack <= x && x <= this.x(span.end_s) + slack);
    return within(0) ?? within(SNAP_PIXELS);
  }

  view(start, length) {
    const { start_s, end_s } = this.overview;
    this.length = Math.min(Math.max(length, LEAST_VIEW_S), end_s - start_s) || 1;
    this.start = clamp(start, start_s, end_s - this.length);
    this.draw();
  }

  zoom(factor, about = this.time) {
    this.view(factor === Infinity ? 0 : about - (about - this.start) * factor, this.length * factor);
  }

  moveTo(time) {
    this.time = time;
    if (time < this.start || time > this.start + this.length) this.view(time - this.length / 4, this.length);
    Object.assign(this.track, { ariaValueNow: time.toFixed(2), ariaValueText: this.textOf(time) });
    this.placeCursor();
  }

  x(time) { return (time - this.start) / this.length * this.width; }

  timeOf(event) {
    const share = (event.clientX - this.track.getBoundingClientRect().left) / this.width;
    return this.start + clamp(share, 0, 1) * this.length;
  }

  /** Half a second in an hour is far under a pixel, so a key frame near the pointer wins. */
  snapped(event) {
    const time = this.timeOf(event), { frames } = this.overview, index = frameAt(frames, time);
    const away = (frame) => Math.abs(this.x(frame.time_s) - this.x(time));
    const near = frames.slice(Math.max(index - 3, 0), index + 5).filter((f) => away(f) <= SNAP_PIXELS);
    const rank = (frame) => away(frame) + SNAP_PIXELS * (frame.reason === "plateau");
    return near.sort((a, b) => rank(a) - rank(b))[0]?.time_s ?? time;
  }

  seekTo(event) { this.onSeek(this.snapped(event)); }

  point(event) {
    const time = this.snapped(event);
    Object.assign(this.hover, { hidden: false, textContent: this.textOf(time) });
    this.hover.style.translate = `${clamp(this.x(time) + 8, 0, this.width - 80)}px`;
    if (this.track.hasPointerCapture(event.pointerId)) this.onSeek(time);
  }

  wheel(event) {
    if (event.ctrlKey) this.zoom(Math.exp(clamp(event.deltaY / 100, -0.5, 0.5)), this.timeOf(event));
    else if (Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    else this.view(this.start + event.deltaX / this.width * this.length, this.length);
    event.preventDefault();
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { frames, start_s, end_s } = this.overview, byTime = event.shiftKey || !frames.length;
    const from = event.timeStamp - this.pressed?.at < HELD_MS ? Math.min(this.pressed.time, this.time) : this.time;
    const time = {
      ArrowRight: byTime ? this.time + 5 : frames[frameAt(frames, this.time) + 1]?.time_s ?? this.time,
      ArrowLeft: byTime ? from - 5 : frames[frameAt(frames, from - 0.015)]?.time_s ?? start_s,
      Home: start_s,
      End: end_s,
    }[event.key];
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    this.pressed = time === undefined ? null : { at: event.timeStamp, time };
    if (time !== undefined) this.onSeek(clamp(time, start_s, end_s));
    else if (factor) this.zoom(factor);
    else return;
    event.preventDefault();
  }

  placeCursor() {
    const x = this.x(this.time);
    this.cursor.hidden = !(x >= 0 && x <= this.width);
    this.cursor.style.translate = `${x}px`;
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.track;
    this.width = width;
    if (!width) return;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d"), style = getComputedStyle(this.track);
    const use = (name) => { pen.fillStyle = style.getPropertyValue(name); };
    pen.scale(devicePixelRatio, devicePixelRatio);
    use("--paper");
    pen.fillRect(0, 0, width, CURVE_HEIGHT);
    use("--burst");
    for (const [start, end] of this.overview.bursts) {
      pen.fillRect(this.x(start) - 1, 0, this.x(end) - this.x(start) + 2, CURVE_HEIGHT);
    }
    use("--curve");
    this.drawCurve(pen);
    use("--accent");
    let drawn = -Infinity;
    for (const { time_s } of this.overview.frames) {
      const x = Math.round(this.x(time_s));
      if (x > drawn && x >= 0 && x <= width) pen.fillRect(Math.min(drawn = x, width - 2), KEYS_TOP, 2, KEYS_HEIGHT);
    }
    for (const { start_s, end_s, row, colour = "--lane" } of this.lane) {
      use(colour);
      pen.fillRect(this.x(start_s), LANE_TOP + row * this.rowHeight, Math.max(this.x(end_s) - this.x(start_s) - 2, 3), this.rowHeight - 2);
    }
    use("--faint");
    this.drawAxis(pen, height);
    this.placeCursor();
  }

  /** Each column takes its highest step, so that no brief event falls between two. */
  drawCurve(pen) {
    const { change, step_s, start_s } = this.overview;
    const step = (x) => (this.start + x / this.width * this.length - start_s) / step_s;
    for (let x = 0; x < this.width; x++) {
      let peak = 0;
      for (let n = Math.floor(step(x)); n < step(x + 1); n++) peak = Math.max(peak, change[n] ?? 0);
      const share = peak && Math.max(1 - Math.log(peak) / Math.log(LEAST_CHANGE), 0.05);
      pen.fillRect(x, CURVE_HEIGHT, 1, -Math.max(share * (CURVE_HEIGHT - 4), 1));
    }
  }

  drawAxis(pen, height) {
    const tick = TICKS_S.find((each) => each / this.length * this.width >= 80) ?? 7 * 86400;
    pen.font = "12px system-ui, sans-serif";
    for (let n = Math.ceil(this.start / tick); this.x(n * tick) < this.width - 56; n++) {
      pen.fillRect(Math.round(this.x(n * tick)), height - 14, 1, 11);
      pen.fillText(this.textOf(n * tick, tick < 1 ? 1 : 0), this.x(n * tick) + 4, height - 4);
    }
  }
}
