"use strict";

const GOOD_SCORE = 0.5;
const SOURCES = { picture: "seen", speech: "said", text: "written" };

class Search {
  constructor() {
    Object.assign(this, { status: new Status(byId("search-status")), request: new Latest() });
    byId("search").onsubmit = (event) => {
      event.preventDefault();
      this.query = null; // the same words again are a new search
      address.go({ q: byId("query").value });
    };
    byId("close-results").onclick = () => {
      address.go({ q: null });
      byId("query").focus();
    };
  }

  open({ q }) {
    if (q === this.query) return;
    this.query = q;
    this.request.stop();
    byId("results").hidden = !q;
    byId("query").value = q ?? "";
    if (q) this.search(q);
  }

  async search(q) {
    byId("results-title").textContent = `Moments with “${q}”`;
    byId("hits").replaceChildren();
    this.status.busy("Searching");
    try {
      const found = await getJson(`search?${new URLSearchParams({ q })}`, { signal: this.request.start() });
      showCards(byId("hits"), found.hits.filter((hit) => hit.score >= GOOD_SCORE), hitCard);
      const left = state.listing ? state.listing.total - state.listing.indexed : 0;
      this.status.say("", [...found.warnings, ...(left ? [`Not searched, as not indexed: ${counted(left, "video")}.`] : [])]);
    } catch (error) {
      this.status.fail(error, () => this.search(q));
    }
  }
}

function hitCard(hit) {
  const box = hit.box && [hit.time_s, ...hit.box].join();
  const node = card({
    changes: toVideo(hit.video_id, { t: hit.time_s, box }),
    picture: hit.source === "text" ? `frame?time_s=${hit.time_s}&side=288` : `thumbnail?time_s=${hit.time_s}`,
    box: hit.box,
    heading: `${formatTime(hit.start_s, 0)}–${formatTime(hit.end_s, 0)} · ${SOURCES[hit.source]}`,
    lines: [nameOf(hit), hit.time && `${hit.time.slice(0, 10)} ${timeOfDay(hit.time)}`],
    quote: hit.text,
    className: "hit",
  });
  node.firstChild.play = false; // a match may last only a moment
  return node;
}
