"use strict";

const READING_MS = 4000; // after someone scrolls the transcript, it stays put for this long

/** A talk's chapters and transcript, which follow the player. */
class Talk {
  constructor() {
    Object.assign(this, { status: new Status(byId("talk-status")), request: new Latest(), scrolled: -Infinity });
    for (const type of ["wheel", "touchmove"]) {
      byId("transcript").addEventListener(type, () => { this.scrolled = performance.now(); }, { passive: true });
    }
    this.close();
  }

  close() {
    this.request.stop();
    this.status.say();
    this.show(null, { lines: [], chapters: [] });
  }

  async open(id, transcribe = false) {
    try {
      const options = { signal: this.request.start() };
      const talk = await follow(`videos/${id}/talk?transcribe=${transcribe}`, options, (each) => each.stage && this.status.update(each));
      this.show(id, talk);
      this.status.say("", talk.warnings);
      const onclick = () => this.open(id, true);
      if (talk.can_transcribe) this.status.node.append(element("button", { type: "button", onclick }, "Transcribe what is said"));
    } catch (error) {
      this.status.fail(error, () => this.open(id, transcribe));
    }
  }

  show(id, { lines, chapters }) {
    const row = ({ start_s, title, text }) => element("li", {}, link(toVideo(id, { t: start_s }), { play: true },
      element("small", { className: "faint" }, clock.at(start_s, 0)), element("span", {}, title ?? text)));
    this.lists = [[byId("chapters"), chapters], [byId("transcript"), lines]].map(([list, items]) => {
      refill(list, items.map(row));
      return { list, starts: items.map((item) => ({ time_s: item.start_s })), current: -1 };
    });
    byId("talk").hidden = !lines.length;
    this.moveTo(this.time ?? 0);
  }

  moveTo(time) {
    this.time = time;
    for (const each of this.lists) {
      const index = frameAt(each.starts, time), { list } = each, row = list.children[index];
      if (index === each.current) continue;
      list.children[each.current]?.removeAttribute("aria-current");
      each.current = index;
      if (!row) continue;
      row.ariaCurrent = "true";
      if (performance.now() - this.scrolled > READING_MS) list.scrollTop = row.offsetTop - list.clientHeight / 3;
    }
  }
}
