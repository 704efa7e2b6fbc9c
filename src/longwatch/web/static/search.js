"use strict";

const GOOD_SCORE = 0.5;

function setUpSearch(videos) {
  const status = new Status(byId("search-status")), searching = new Latest();

  function card(hit) {
    const { node, image } = thumbnail(hit.box), name = videos.nameOf(hit);
    image.loading = "lazy";
    image.src = `/api/videos/${hit.video_id}/thumbnail?time_s=${hit.time_s}`;
    const className = hit.score < GOOD_SCORE ? "hit weak" : "hit";
    return element("li", {}, element("a", { className, href: linkTo(hit.video_id, hit.time_s), title: name },
      node,
      element("b", {}, `${formatTime(hit.start_s, 0)}–${formatTime(hit.end_s, 0)}`,
        element("span", { className: "faint" }, ` · ${hit.score.toFixed(2)}`)),
      element("small", {}, name),
      hit.text && element("q", {}, hit.text)));
  }

  async function search(query) {
    byId("results").hidden = false;
    byId("results-title").textContent = `Moments with “${query}”`;
    byId("hits").replaceChildren();
    status.busy("Searching");
    try {
      const found = await getJson(`search?${new URLSearchParams({ q: query })}`, { signal: searching.start() });
      const hits = found.hits.filter((hit) => hit.score >= GOOD_SCORE);
      if (hits.some((hit) => !videos.get(hit.video_id))) await videos.refresh();
      byId("hits").replaceChildren(...hits.map(card));
      status.say("", [...found.warnings, ...videos.unsearched()]);
    } catch (error) {
      status.fail(error, () => search(query));
    }
  }

  byId("search").onsubmit = (event) => {
    event.preventDefault();
    search(byId("query").value);
  };
  byId("close-results").onclick = () => {
    searching.stop();
    byId("results").hidden = true;
    byId("query").focus();
  };
}
