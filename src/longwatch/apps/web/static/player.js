"use strict";

const INTO_FRAME_S = 0.002; // exactly on a frame's time, a browser may show the one before

/** Plays a file as it is; or, if the browser cannot, a few converted seconds at a time. */
class Player {
  /** `onLeave` is given a time outside the file, or none when it has played out. It may go there. */
  constructor(onTime, onLeave) {
    this.video = byId("video");
    this.status = new Status(byId("player-status"));
    this.loading = new Latest();
    Object.assign(this, { onTime, onLeave });
    this.video.onclick = byId("play").onclick = () => this.toggle();
    byId("mute").onclick = () => {
      this.video.muted = !this.video.muted;
      byId("mute").textContent = this.video.muted ? "Unmute" : "Mute";
    };
    byId("full").hidden = !document.fullscreenEnabled;
    byId("full").onclick = () => {
      if (document.fullscreenElement) return document.exitFullscreen();
      byId("play").focus(); // so that Space plays, and does not press this again
      byId("screen").requestFullscreen();
    };
    byId("position").oninput = () => this.seek(byId("position").valueAsNumber);
    this.video.onloadeddata = () => this.setTime(this.time); // the picture's size is known now
    this.video.onerror = () => this.fallBack();
    this.video.onloadedmetadata = () => this.arrive();
    this.video.onended = () => this.goOn();
    this.video.onplay = () => this.tick();
    this.video.ontimeupdate = () => this.tick(false);
  }

  close() {
    this.loading.stop();
    this.id = this.part = this.next = null;
    this.end = Infinity;
    this.setPlaying(false);
    this.setSource(null);
    this.video.removeAttribute("poster");
    this.status.say();
  }

  open(id, playback, time) {
    this.loading.stop();
    Object.assign(this, { id, part: null, next: null, partLength: playback.preview_s, end: playback.stated_duration_s ?? Infinity });
    this.setPreviewing(!playback.media_type);
    this.status.busy("Loading");
    if (!this.previewing) this.setSource(`/api/videos/${id}/file?size=${state.video.size}`);
    this.seek(time);
  }

  seek(time) {
    this.setTime(clamp(time, 0, this.end));
    if (!this.id) return;
    const shown = Math.min(this.time, Math.max(this.end - 0.05, 0)) + INTO_FRAME_S;
    const part = Math.floor(shown / this.partLength) * this.partLength;
    if (this.previewing && part !== this.part) this.load(part, shown);
    else if (this.video.readyState) this.video.currentTime = shown - (this.part ?? 0);
  }

  step(seconds) {
    const time = this.time + seconds;
    if ((time >= 0 && time <= this.end) || !this.onLeave(time)) this.seek(time);
  }

  /** Where its frames end, if its header says more. */
  endAt(end) {
    this.end = end;
    if (this.time > end) this.seek(end);
    else this.setTime(this.time);
  }

  toggle() {
    const isAtEnd = !this.playing && this.time >= this.end - 0.1;
    if (isAtEnd) this.playing = true;
    if (isAtEnd && this.onLeave()) return;
    if (isAtEnd) this.seek(0);
    this.setPlaying(isAtEnd || !this.playing);
  }

  setPlaying(playing) {
    this.playing = playing;
    byId("play").textContent = playing ? "Pause" : "Play";
    if (!playing) this.video.pause();
    else if (this.video.ended && this.previewing) this.goOn(); // to play would begin this part again
    else if (this.video.readyState) this.video.play().catch(() => {}); // a seek may interrupt it
  }

  setTime(time) {
    this.time = time;
    const end = Number.isFinite(this.end) ? this.end : 0;
    byId("clock").textContent = clock.at(time) + (end && clock.origin === null ? ` / ${formatTime(end, 0)}` : "");
    Object.assign(byId("position"), { max: end, value: time });
    this.onTime(time);
  }

  setPreviewing(previewing) {
    this.previewing = previewing;
    byId("previewing").hidden = !previewing;
  }

  setSource(url) {
    URL.revokeObjectURL(this.video.src);
    if (url) this.video.src = url;
    else this.video.removeAttribute("src");
    this.video.load();
  }

  tick(again = true) {
    if (this.video.paused || !this.video.readyState) return;
    // A preview may be a little shorter than its part, and a seek into the rest stops short.
    if (!this.video.seeking) this.setTime(this.previewing ? Math.max(this.part + this.video.currentTime, this.time) : this.video.currentTime);
    if (this.time > this.end + 0.2) this.finish();
    else if (again) requestAnimationFrame(() => this.tick());
  }

  arrive() {
    if (!this.video.videoWidth) return this.fallBack(); // it could play only the sound
    this.status.say();
    this.seek(this.time);
    this.setPlaying(this.playing);
  }

  goOn() {
    const following = this.part + this.partLength;
    const isFull = this.video.duration > this.partLength - 0.1;
    if (this.previewing && following < this.end && (isFull || Number.isFinite(this.end))) return this.seek(following);
    this.finish();
  }

  finish() {
    this.video.pause();
    if (this.playing && this.onLeave()) return;
    if (Number.isFinite(this.end)) this.setTime(this.end);
    this.setPlaying(false);
  }

  fallBack() {
    if (!this.id) return;
    if (this.previewing) return this.status.fail(new Error("This browser cannot play H.264."));
    this.setPreviewing(true);
    this.seek(this.time);
  }

  async fetchPart(part, signal) {
    return (await request(`videos/${this.id}/preview?start_s=${part}`, { signal })).blob();
  }

  /** The frame itself shows at once. While a part plays, the next is made ready. */
  async load(part, shown) {
    const ready = this.next?.part === part && this.next.blob;
    const signal = ready ? this.loading.controller.signal : this.loading.start();
    this.part = part;
    this.next = null;
    this.setSource(null);
    const waiting = setTimeout(() => this.part === part && this.status.busy("Making a preview"), 200);
    try {
      if (!ready) await new Promise((resume) => setTimeout(resume, 120)); // a drag passes many parts
      signal.throwIfAborted();
      this.video.poster = `/api/videos/${this.id}/frame?time_s=${shown}&side=854`;
      const blob = await (ready || this.fetchPart(part, signal));
      signal.throwIfAborted();
      this.setSource(URL.createObjectURL(blob));
      if (part + this.partLength < this.end) {
        this.next = { part: part + this.partLength, blob: this.fetchPart(part + this.partLength, signal) };
        this.next.blob.catch(() => {}); // it is reported if it comes to be played
      }
    } catch (error) {
      if (signal.aborted) return;
      this.part = null;
      if (error.status === 416 && part > 0) return this.endAt(part - 0.1), this.finish();
      this.setPlaying(false);
      this.status.fail(error, () => this.seek(this.time));
    } finally {
      clearTimeout(waiting);
    }
  }
}
