"use strict";

const MOST_LISTED = 200, FILTER_FROM = 12, POLL_MS = 400;

/** The list of videos, and their indexing. */
class Videos {
  constructor(onChange) {
    Object.assign(this, { onChange, all: [] });
    this.status = new Status(byId("videos-status"));
    this.indexing = new Status(byId("index-status"));
    byId("filter").oninput = () => this.render();
    byId("index").onclick = () => this.follow("POST");
    byId("cancel").onclick = () => this.follow("DELETE");
  }

  get(id) { return this.all.find((video) => video.id === id); }

  nameOf(item) { return this.get(item.video_id)?.name ?? item.video; }

  unsearched() {
    const count = this.all.filter((video) => !video.indexed).length;
    return count ? [`Not searched, as not indexed: ${number(count)} of the videos.`] : [];
  }

  async refresh() {
    if (!this.all.length) this.status.busy("Listing the videos");
    try {
      const { videos, can_index, index_is_kept, warnings } = await getJson("videos");
      Object.assign(this, { all: videos, kept: index_is_kept });
      byId("indexing").hidden = !can_index;
      byId("index").textContent = videos.some((video) => video.indexed) ? "Update the index" : "Index for search";
      this.status.say("", warnings);
      this.render();
      this.onChange();
    } catch (error) {
      this.status.fail(error, () => this.refresh());
    }
  }

  select(id) {
    this.selected = id;
    for (const link of byId("videos").querySelectorAll("a")) {
      link.ariaCurrent = link.hash === linkTo(id) ? "page" : null;
    }
  }

  render() {
    const wanted = byId("filter").value.toLowerCase();
    const shown = this.all.filter((video) => `${video.folder}/${video.name}`.toLowerCase().includes(wanted));
    const row = (video) => {
      const state = video.problem ? "changed or missing" : video.indexed ? formatTime(video.duration_s, 0) : "not indexed";
      return element("li", {}, element("a", { href: linkTo(video.id), title: video.name },
        element("span", {}, video.name), element("small", {}, [state, video.folder].filter(Boolean).join(" · "))));
    };
    const more = shown.length - MOST_LISTED;
    const note = more > 0 ? `${number(more)} more. Filter to find them.` : !shown.length && wanted && "No name matches.";
    byId("videos").replaceChildren(
      ...shown.slice(0, MOST_LISTED).map(row), ...(note ? [element("li", { className: "faint" }, note)] : []));
    byId("count").textContent = number(this.all.length);
    byId("filter").hidden = this.all.length < FILTER_FROM && !wanted;
    this.select(this.selected);
  }

  /** Indexing belongs to the server, so it goes on, and is found again, if the page is reloaded. */
  async follow(method = "GET") {
    const update = await getJson("index", { method }).catch((error) => ({ type: "error", error: error.message }));
    const running = ["waiting", "progress"].includes(update.type), was = !byId("cancel").hidden;
    const focused = byId("indexing").contains(document.activeElement);
    byId("index").hidden = running;
    byId("cancel").hidden = !running;
    if (focused) byId(running ? "cancel" : "index").focus();
    clearTimeout(this.timer);
    if (running) {
      this.indexing.update(update);
      this.timer = setTimeout(() => this.follow(), POLL_MS);
      return;
    }
    if (update.type === "result") this.report(update.result);
    else if (update.status === 499) this.indexing.say("Cancelled. Finished videos are kept.");
    else if (update.type === "error") this.indexing.fail(new Error(update.error));
    if (was || method === "POST") this.refresh();
  }

  report({ indexed, skipped, failed, warnings }) {
    const notes = [...failed.map((each) => each.error), ...warnings];
    const rest = notes.length > 5 ? [`And ${number(notes.length - 5)} more: see /api/index.`] : [];
    const counts = `Indexed ${number(indexed.length)}; ${number(skipped.length)} unchanged, ${number(failed.length)} failed.`;
    this.indexing.say(counts + (this.kept ? "" : " Start with --library to keep the index."), [...notes.slice(0, 5), ...rest]);
  }
}
