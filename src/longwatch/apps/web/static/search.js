"use strict";

const GOOD_SCORE = 0.5;
const SOURCES = { picture: "seen", speech: "said", text: "written", event: "taught event" };

class Search {
  constructor() {
    Object.assign(this, { status: new Status(byId("search-status")), request: new Latest() });
    byId("search").onsubmit = (event) => {
      event.preventDefault();
      this.query = null; // the same words again are a new search
      address.go({ q: byId("query").value, like: null });
    };
    byId("close-results").onclick = () => {
      address.go({ q: null, like: null });
      byId("query").focus();
    };
  }

  open({ q, like }) {
    if (`${q} ${like}` === this.query) return;
    this.query = `${q} ${like}`;
    this.request.stop();
    byId("results").hidden = !(q || like);
    byId("query").value = q ?? "";
    byId("hits").replaceChildren();
    byId("results-title").textContent = q ? `Moments with “${q}”` : "Most alike first";
    if (like) byId("results").scrollIntoView({ block: "nearest" });
    this.search();
  }

  async search() {
    const { q, like } = address.place;
    if (!(q || like)) return;
    const [id, time_s, ...box] = (like ?? "").split(",");
    const path = q ? `search?${new URLSearchParams({ q })}`
      : `videos/${encodeURIComponent(id)}/like?${new URLSearchParams(box.length ? { time_s, box } : { time_s })}`;
    this.status.busy("Searching");
    try {
      const { hits, tracks = [], warnings } = await getJson(path, { signal: this.request.start() });
      const cardOf = (each) => (each.path ? trackCard(each, { dated: true, where: each.camera ?? nameOf(each) }) : hitCard(each));
      showCards(byId("hits"), [...tracks, ...hits.filter((hit) => hit.score >= GOOD_SCORE)], cardOf);
      const left = state.listing ? state.listing.total - state.listing.indexed : 0;
      const notes = [...warnings, ...(left ? [`Not searched, as not indexed: ${counted(left, "video")}.`] : [])];
      this.status.say(tracks.length ? "This goes by clothes and shape, so it does not tell who someone is." : "", notes);
    } catch (error) {
      this.status.fail(error, () => this.search());
    }
  }
}

function hitCard(hit) {
  const unix = hit.time && unixOf(hit.time);
  const when = (time) => (unix ? clock.time(unix + time - hit.time_s) : formatTime(time, 0));
  const node = card({
    changes: toMoment(hit.video_id, hit.time_s, hit.box),
    picture: ["text", "event"].includes(hit.source) ? `frame?time_s=${hit.time_s}&side=288` : `thumbnail?time_s=${hit.time_s}`,
    box: hit.box,
    heading: `${when(hit.start_s)}–${when(hit.end_s)} · ${SOURCES[hit.source]}`,
    lines: [nameOf(hit), unix && clock.date(unix)],
    like: [hit.time_s, ...(hit.box ?? [])],
    quote: hit.text,
    className: "hit",
  });
  node.firstChild.play = false; // a match may last only a moment
  return node;
}
