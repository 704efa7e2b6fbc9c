"use strict";

const MARKS_A_LANE = 720; // tracks that are closer than a lane can show share a mark
const JOIN_S = 2.5, REACH_PIXELS = 4;
const KINDS = {
  mark: "track", happening: "left, taken or alert", indexed: "recorded", unindexed: "not indexed yet",
  untracked: "indexed without tracks", broken: "broken", gap: "not recorded", future: "still to come",
};
const MENDABLE = ["unindexed", "untracked"];

const filesOf = (lane) => lane.files.map(([start, end, origin, id, kind]) => ({ start, end, origin, id, kind }));

/** A lane for each camera over one axis. A click plays that moment, or indexes what is not yet. */
class Lanes {
  constructor(root) { this.root = root; }

  show(period) {
    this.period = period;
    const byCamera = Map.groupBy([...period.going_on, ...period.tracks], (track) => track.camera);
    const lanes = period.lanes.flatMap((lane) => this.lane(lane, byCamera.get(lane.camera) ?? []));
    const ticks = period.ticks.map(([time, text]) => this.placed(element("span", {}, text), time));
    const grid = element("div", { className: "lanes" }, ...lanes,
      element("small", { className: "faint zone" }, period.zone), element("div", { className: "hours" }, ...ticks));
    const isUsed = (kind) => kind === "gap" || grid.querySelector(`.${kind}`);
    // Files that the server was not given may exist, so it cannot say that nothing was recorded.
    const names = { ...KINDS, gap: state.listing?.can_index ? KINDS.gap : "not in the library" };
    const key = Object.keys(KINDS).filter(isUsed).map((kind) => element("span", {}, element("i", { className: kind }), names[kind]));
    this.cursor = element("i", { className: "cursor", hidden: true });
    grid.querySelector(".lane")?.append(this.cursor);
    this.root.replaceChildren(grid, element("p", { className: "key faint" }, ...key));
  }

  moveTo(unix) {
    if (!this.cursor) return;
    this.cursor.hidden = false;
    this.cursor.style.left = `${100 * this.share(unix)}%`;
  }

  share(time) {
    const [start, end] = this.period.period;
    return clamp((time - start) / (end - start), 0, 1);
  }

  placed(node, from, to = from) {
    Object.assign(node.style, { left: `${100 * this.share(from)}%`, width: `${100 * (this.share(to) - this.share(from))}%` });
    return node;
  }

  lane(lane, tracks) {
    const { period: [start, end], now_s, happenings } = this.period, stretches = stretchesOf(filesOf(lane));
    const title = ({ kind, files }) => `${counted(files.length, "file")}: ${KINDS[kind]}${MENDABLE.includes(kind) ? ". Click to index." : ""}`;
    const groups = Map.groupBy(tracks, (track) => Math.floor(this.share(unixOf(track.start)) * MARKS_A_LANE));
    const mark = ([first, ...rest]) => {
      const text = `${clock.time(unixOf(first.start))} ${first.label ?? "something"}${rest.length ? `, and ${rest.length} more` : ""}`;
      const node = link(toTrack(first), { className: "mark", title: text, play: true, tabIndex: -1 });
      return this.placed(node, unixOf(first.start), unixOf((rest.at(-1) ?? first).end));
    };
    const flag = ({ text, video_id, time_s, box, unix_s }) => {
      const properties = { className: "happening", title: `${clock.time(unix_s)} ${text}`, play: true, tabIndex: -1 };
      return this.placed(video_id ? link(toMoment(video_id, time_s, box), properties) : element("b", properties), unix_s);
    };
    const seconds = lane.recorded.reduce((sum, [from, to]) => sum + to - from, 0);
    const coverage = seconds > 0.999 * (end - start) ? "all of it recorded" : seconds ? `${lengthOf(seconds)} recorded` : "nothing recorded";
    return [
      element("span", { className: "camera" }, lane.camera, element("small", {}, coverage)),
      element("div", { className: "lane", onclick: (event) => this.click(event, stretches) },
        now_s && this.placed(element("i", { className: "future" }), now_s, end),
        ...stretches.map((each) => this.placed(element("i", { className: each.kind, title: title(each), stretch: each }), each.start, each.end)),
        ...[...groups.values()].map(mark),
        ...happenings.filter((each) => each.camera === lane.camera).map(flag)),
    ];
  }

  click(event, stretches) {
    if (event.target.closest("a")) return;
    const { left, width } = event.currentTarget.getBoundingClientRect(), [start, end] = this.period.period;
    const time = start + (event.clientX - left) / width * (end - start);
    const away = (each) => Math.max(each.start - time, time - each.end);
    const nearest = (spans) => spans.toSorted((one, other) => away(one) - away(other))[0];
    const stretch = event.target.stretch ?? nearest(stretches.filter((each) => away(each) < REACH_PIXELS / width * (end - start)));
    if (!stretch) return;
    if (MENDABLE.includes(stretch.kind)) return indexing.start(stretch.files.map((file) => file.id));
    const file = nearest(stretch.files);
    address.go(toVideo(file.id, { t: (clamp(time, file.start, Math.max(file.end - 1, file.start)) - file.origin).toFixed(1) }));
  }
}

/** Files of one kind that follow each other. */
function stretchesOf(files) {
  const stretches = [];
  for (const file of files) {
    const last = stretches.at(-1);
    if (last?.kind !== file.kind || file.start - last.end > JOIN_S) stretches.push({ ...file, files: [] });
    stretches.at(-1).end = Math.max(stretches.at(-1).end, file.end);
    stretches.at(-1).files.push(file);
  }
  return stretches;
}
