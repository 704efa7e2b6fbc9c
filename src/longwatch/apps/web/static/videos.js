"use strict";

const MOST_LISTED = 200, FILTER_FROM = 12, LIST_EVERY_MS = 2000, LONGEST_NAME = 56;

/** The list of videos, which follows the disk. */
class Videos {
  constructor() {
    Object.assign(this, { status: new Status(byId("videos-status")), request: new Latest() });
    byId("filter").oninput = () => this.refresh();
    byId("to-day").replaceChildren(link(toDay(), {}, "By day"));
    state.watch("listing", (listing) => this.render(listing));
  }

  async refresh() {
    clearTimeout(this.timer);
    if (!state.listing && !this.hasFailed) this.status.busy("Listing the videos");
    try {
      const query = new URLSearchParams({ q: byId("filter").value, limit: MOST_LISTED });
      if (!state.listing || !document.hidden) {
        const listing = await getJson(`videos?${query}`, { signal: this.request.start() });
        if (this.hasFailed || JSON.stringify(listing) !== JSON.stringify(state.listing)) state.set({ listing });
        this.hasFailed = false;
      }
    } catch (error) {
      if (error.name === "AbortError") return;
      if (this.hasFailed !== error.message) this.status.fail(error);
      this.hasFailed = error.message;
    }
    this.timer = setTimeout(() => this.refresh(), LIST_EVERY_MS);
  }

  select(id) {
    this.selected = id;
    for (const each of byId("videos").querySelectorAll("a")) each.ariaCurrent = each.changes.v === id ? "page" : null;
  }

  render({ videos, matching, total, has_days, changes, warnings }) {
    const names = shortened(videos.map((video) => video.name));
    const row = ({ id, name, folder, state: condition, indexed, duration_s, problem }, index) => {
      const about = problem ? condition : indexed ? lengthOf(duration_s) : "not indexed";
      const cause = condition === "broken" && problem.replace(/^.*?[\\/]/s, "").split(name).at(-1).trim();
      return element("li", {}, link(toVideo(id), { title: problem ?? name, className: problem ? "faulty" : "" },
        element("span", {}, names[index]),
        element("small", {}, [about, folder].filter(Boolean).join(" · ")),
        cause && element("small", {}, `It ${cause}`)));
    };
    const more = matching - videos.length;
    const note = more > 0 ? `${number(more)} more. Filter to find them.` : !matching && total > 0 && "No name matches.";
    refill(byId("videos"), [...videos.map(row), ...(note ? [element("li", { className: "faint" }, note)] : [])]);
    byId("count").textContent = number(total);
    byId("filter").hidden = total < FILTER_FROM && !byId("filter").value;
    byId("to-day").hidden = !has_days;
    this.select(this.selected);

    this.seen ??= changes.at(-1)?.number ?? 0; // what went before the page was opened is no news
    const news = changes.filter((change) => change.number > this.seen).map((change) => change.text);
    this.status.say("", [...news.slice(-3), ...(news.length > 3 ? ["Others have gone too."] : []), ...warnings]);
    if (!news.length) return;
    const onclick = () => {
      this.seen = changes.at(-1).number;
      this.render(state.listing);
    };
    this.status.node.append(element("button", { type: "button", onclick }, "Dismiss"));
  }
}

/** A long name keeps its start, its end, and the part where it differs from its neighbours. */
function shortened(names) {
  const shared = (name, other = "") => {
    let count = 0;
    while (count < name.length && name[count] === other[count]) count++;
    return count;
  };
  const short = names.map((name, index) => {
    if (name.length <= LONGEST_NAME) return name;
    const differs = Math.max(shared(name, names[index - 1]), shared(name, names[index + 1]));
    const from = clamp(differs - 8, 20, name.length - 34);
    const parts = [name.slice(0, 20), from > 20 && "…", name.slice(from, from + 20), from < name.length - 34 && "…", name.slice(-14)];
    return parts.filter(Boolean).join("").toWellFormed();
  });
  return short.map((name, index) => (short.indexOf(name) === short.lastIndexOf(name) ? name : names[index]));
}
