"use strict";

/** One video: its tracks or slides, the player, its timeline and its key frames.

It plays on into its camera's next file, and into what is added to a file that is still being written. */
class Viewer {
  constructor() {
    const seek = (time) => this.player.seek(time);
    this.timeline = new Timeline(byId("timeline"), seek, (time, decimals) => clock.at(time, decimals));
    this.strip = new Strip(seek);
    this.contents = new Contents(this.timeline);
    this.zones = new Zones(() => this.contents.open(this.id));
    this.talk = new Talk();
    this.lane = new Lanes(byId("camera-lane"));
    this.player = new Player((time) => this.moveTo(time), (time) => this.leave(time));
    this.status = new Status(byId("overview-status"));
    this.notice = new Status(byId("notice"));
    [this.opening, this.scanning, this.laning] = [new Latest(), new Latest(), new Latest()];
    new ResizeObserver(() => this.id && this.contents.outline(this.player.time)).observe(byId("video"));
    state.watch("video", (video) => video && this.describe(video));
  }

  moveTo(time) {
    for (const view of [this.timeline, this.strip, this.talk]) view.moveTo(time);
    this.lane.moveTo(clock.origin + time);
    this.contents.outline(time);
    if (this.player.id) address.note({ t: Number(time.toFixed(3)) || null });
  }

  /** Its frame stays, so that the next video takes its place without leaving full screen. */
  clear() {
    this.id = null;
    for (const request of [this.opening, this.scanning]) request.stop();
    for (const part of [this.player, this.contents, this.talk]) part.close();
    for (const status of [this.status, this.notice]) status.say();
    this.strip.show(null, []);
    byId("figures").replaceChildren();
  }

  close() {
    this.clear();
    this.zones.open(null);
    byId("viewer").hidden = byId("timeline").hidden = true;
    state.set({ video: null });
  }

  open({ v, t }, play) {
    const time = Number.isFinite(Number(t)) ? Number(t) : 0;
    if (v !== this.id || time < 0) return this.load(v, time, play);
    if (Math.abs(time - this.player.time) > 0.001) this.player.seek(time);
    if (play && this.player.id) this.player.setPlaying(true);
    this.contents.outline(this.player.time);
  }

  async load(id, time, play = false) {
    this.clear();
    this.id = id;
    const options = { signal: this.opening.start() };
    try {
      state.set({ video: await getJson(`videos/${id}/about`, options) });
    } catch (error) {
      if (error.name === "AbortError") return;
      const isDead = error.status === 404;
      this.close();
      this.id = id;
      this.player.seek(time);
      return this.notice.fail(isDead ? new Error("That video is not here. Choose one from the list.") : error,
        !isDead && (() => this.load(id, time)));
    }
    this.player.setPlaying(play);
    if (time < 0 && this.leave(time)) return;
    this.player.seek(time);
    byId("viewer").hidden = false;
    this.player.status.busy("Loading");
    if (state.video.indexed) this.contents.open(id); // which needs no file
    if (!await this.play(id, options)) return;
    if (!state.video.indexed) this.contents.open(id);
    this.talk.open(id);
  }

  async play(id, options = { signal: this.opening.start() }) {
    try {
      this.size = state.video.size;
      const playback = await getJson(`videos/${id}`, options);
      byId("timeline").hidden = false;
      this.timeline.show({ start_s: 0, end_s: playback.stated_duration_s ?? state.video.duration_s ?? 1 });
      this.player.open(id, playback, this.player.time);
      this.scan(id);
      return true;
    } catch (error) {
      if (error.name === "AbortError") return;
      byId("timeline").hidden = true;
      this.player.setPlaying(false);
      this.player.status.fail(error, () => this.load(id, this.player.time));
    }
  }

  /** Go to a time before or after this file, or to whatever follows it. It tells whether it did. */
  leave(time) {
    const { previous, next, size } = state.video, isBack = time < 0;
    if (!isBack && size > this.size) return Boolean(this.play(this.id));
    const [start, end, origin, v] = (isBack ? previous : next) ?? [];
    if (!v || (isBack && clock.origin - end > JOIN_S)) return false;
    const unix = clock.origin + (time ?? this.player.end);
    const isJoined = time === undefined && Math.abs(unix - start) <= JOIN_S; // names are true only to the second
    const t = isBack ? Math.min(unix, end) - origin : (isJoined ? start : Math.max(unix, start)) - origin;
    address.replace({ v, t: Number(t.toFixed(3)), box: null }, this.player.playing);
    return true;
  }

  /** Its file may have gone, come back, grown, changed or been indexed since it was opened. */
  async check() {
    const { id } = this, known = state.video;
    const now = await getJson(`videos/${id}/about`).catch((error) => (error.status === 404 ? null : known));
    if (id !== this.id || known !== state.video) return;
    if (JSON.stringify(now) === JSON.stringify(known)) return now && this.showLane(now);
    const isPlayable = (video) => video?.size && video.state !== "broken";
    const isSame = isPlayable(now) && isPlayable(known) && now.head === known.head
      && (now.size > known.size || now.modified_ns === known.modified_ns);
    if (!isSame) return this.load(id, this.player.time, this.player.playing && isPlayable(now));
    state.set({ video: now });
    if (now.size === known.size && (now.indexed !== known.indexed || now.state !== known.state)) this.contents.open(id);
  }

  describe(video) {
    const { id, name, camera, indexed } = video, { origin } = clock;
    document.title = `${name} · longwatch`;
    byId("title").textContent = name;
    byId("recorded").replaceChildren(...(camera ? [`${camera} · `, link(toDay(clock.date(origin)), {}, clock.date(origin)), ` ${clock.time(origin)}`] : []));
    this.zones.open(indexed ? id : null);
    this.showLane(video);
  }

  /** Its camera's lane, over the period that it was opened from, or else over its day. */
  async showLane({ camera, previous, next }) {
    byId("camera-lane").hidden = !(previous || next);
    if (byId("camera-lane").hidden) return;
    const { since, until } = address.place, options = { signal: this.laning.start() };
    const load = (period) => getJson(`day?${queryOf({ ...period, camera })}`, options);
    try {
      let period = since && await load({ since, until });
      if (!period?.lanes[0].files.some((file) => file.includes(this.id))) period = await load({ day: clock.date(clock.origin) });
      this.lane.show(period);
      this.lane.moveTo(clock.origin + this.player.time);
    } catch (error) {
      if (error.name !== "AbortError") byId("camera-lane").hidden = true;
    }
  }

  async scan(id) {
    try {
      const options = { signal: this.scanning.start() };
      const overview = await follow(`videos/${id}/timeline`, options, (each) => this.status.update(each));
      this.timeline.show(overview);
      this.strip.show(id, overview.frames);
      const isWrong = this.player.previewing || overview.end_s < this.player.end - 1; // a header's length may be
      this.player.endAt(isWrong && state.video.is_whole ? overview.end_s : this.player.end);
      showFigures(byId("figures"), overview);
      this.status.say("", [state.video.problem, ...overview.warnings].filter(Boolean));
    } catch (error) {
      this.status.fail(error, () => this.scan(id));
    }
  }
}
