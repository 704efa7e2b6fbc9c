"use strict";

/** A period of a library, such as a day or a night: its lanes, its tracks, and their digest. */
class Day {
  constructor() {
    Object.assign(this, { status: new Status(byId("day-status")), loading: new Latest() });
    Object.assign(this, { lanes: new Lanes(byId("lanes")), digest: new Digest() });
    for (const name of ["camera", "label"]) byId(name).onchange = () => address.go({ [name]: byId(name).value });
    byId("last-night").onclick = () => address.go(toPeriod({ when: "last night" }));
    byId("period").onsubmit = (event) => {
      event.preventDefault();
      address.go(toPeriod({ since: byId("since").value, until: byId("until").value }));
    };

    // Each key makes another date, such as one in the year 2. So a typed one counts when it is done.
    const date = byId("date"), apply = () => {
      this.isTyping = false;
      if (date.value >= "1971" && date.value !== this.period?.date) address.go(toPeriod({ day: date.value }));
    };
    date.onkeydown = ({ key }) => (key === "Enter" ? apply() : this.isTyping = true);
    date.onpointerdown = () => { this.isTyping = false; };
    date.onblur = () => this.isTyping && apply();
    date.onchange = () => (!this.isTyping || this.period?.dates.includes(date.value)) && this.settle(apply);
  }

  /** At once, unless another key may be on its way. */
  settle(apply) {
    clearTimeout(this.timer);
    if (this.isTyping) this.timer = setTimeout(() => this.isTyping && this.period?.dates.includes(byId("date").value) && apply(), 1000);
    else apply();
  }

  close() {
    this.loading.stop();
    this.query = null;
    byId("day").hidden = true;
    this.digest.show(null);
  }

  open(place) {
    byId("day").hidden = false;
    if (queryOf(place) === this.query) return;
    this.status.busy("Loading");
    this.load();
  }

  async load() {
    this.query = queryOf(address.place);
    try {
      const period = await getJson(`day?${this.query}`, { signal: this.loading.start() });
      const { date, since, until } = period;
      // "The latest" and "last night" move on, and a link or a page that was opened on them must not.
      if (address.place.when || (address.place.day === "latest" && date)) {
        address.note(toPeriod(date ? { day: date } : { since, until }));
        address.flush();
        this.query = queryOf(address.place);
      }
      if (JSON.stringify(period) !== JSON.stringify(this.period)) this.show(period);
      this.showFilters(period);
      this.showLacks(period);
      this.digest.show(period);
    } catch (error) {
      if (error.name === "AbortError") return;
      for (const id of ["lanes", "day-tracks", "day-happenings", "day-summary"]) byId(id).replaceChildren();
      this.digest.show(this.period = null);
      this.status.fail(error, () => this.load());
    }
  }

  showFilters({ date, since, until, dates, cameras, labels, period }) {
    const moment = (unix) => clock.format(unix, { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
    const title = date ? clock.format(period[0], { dateStyle: "full" }) : dates.length ? period.map(moment).join(" to ") : "No days";
    byId("day-title").textContent = title;
    document.title = `${date ?? title} · longwatch`;
    if (!this.isTyping) byId("date").value = date ?? "";
    if (!byId("period").contains(document.activeElement)) {
      [byId("since").value, byId("until").value] = [since, until].map((iso) => iso.slice(0, 16));
    }
    const shifted = (iso, days) => new Date(Date.parse(`${iso.slice(0, 19)}Z`) + days * 864e5).toISOString().slice(0, 19);
    const step = (days, day) => (date ? day && { day } : { since: shifted(since, days), until: shifted(until, days) });
    const neighbours = { earlier: step(-1, dates.findLast((each) => each < date)), later: step(1, dates.find((each) => each > date)) };
    for (const [id, other] of Object.entries(neighbours)) {
      Object.assign(byId(id), { disabled: !other, onclick: () => address.go(toPeriod(other)) });
    }
    for (const [name, choices] of [["camera", cameras], ["label", Object.keys(labels)]]) {
      const chosen = address.place[name] ?? "", values = [...new Set(["", ...choices, chosen])];
      const option = (value) => element("option", { value, selected: value === chosen }, value || `All ${name}s`);
      byId(name).replaceChildren(...values.map(option));
    }
  }

  showLacks({ lanes, warnings }) {
    const ids = lanes.flatMap(filesOf).filter((file) => MENDABLE.includes(file.kind)).map((file) => file.id);
    this.status.say("", warnings);
    const onclick = () => indexing.start(ids);
    if (ids.length) this.status.node.append(element("button", { type: "button", onclick }, `Index ${counted(ids.length, "file")} now`));
  }

  show(period) {
    this.period = period;
    this.lanes.show(period);
    const kinds = new Set(period.lanes.flatMap(filesOf).map((file) => file.kind));
    const lack = ["unindexed", "untracked", "broken"].find((kind) => kinds.has(kind));
    const nothing = state.listing?.can_index ? "Nothing was recorded" : "The library has nothing of this period";
    byId("day-summary").textContent = period.tracks.length ? summaryOf(period.tracks)
      : kinds.has("indexed") ? `No tracks in what was ${lack ? "indexed" : "recorded"}` : lack ? `Recorded, but ${KINDS[lack]}` : nothing;
    showCards(byId("day-happenings"), period.happenings, happeningCard);
    showCards(byId("day-tracks"), period.tracks, (track) => trackCard(track, { dated: !period.date, where: track.camera }));
  }
}
