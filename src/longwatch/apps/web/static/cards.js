"use strict";
// Pictures with a caption, which play when they are clicked.

const CARDS_AT_ONCE = 48, LEAD_S = 2;
const ARROWS = { left: "←", right: "→", up: "↑", down: "↓" };

/** A small picture of a fixed height, with its box if it has one. */
function thumbnail(box) {
  const image = element("img", { alt: "" });
  const outline = box && element("i", { className: "box" });
  if (box) outline.style.inset = insetOf(box);
  const node = element("span", { className: "slot" }, element("span", { className: "picture" }, image, outline));
  image.onerror = () => node.replaceChildren(element("span", { className: "faint" }, "No picture"));
  return { node, image };
}

const insetOf = (box) => [box[1], 1 - box[2], 1 - box[3], box[0]].map((edge) => `${100 * edge}%`).join(" ");

/** A hit's folder and file, since a recorder gives many files one name. */
const nameOf = ({ video }) => video.split(/[\\/]/).slice(-2).join("/");

/** `like` is the time, and perhaps the box, of what "More like this" looks for. */
function card({ changes, picture, box, heading, lines = [], quote, like, className = "" }) {
  const { node, image } = thumbnail(box);
  Object.assign(image, { loading: "lazy", src: `/api/videos/${changes.v}/${picture}` });
  const onclick = () => address.go({ q: null, like: [changes.v, ...like].join() });
  return element("li", {}, link(changes, { className: `tile ${className}`, play: true }, node,
    element("b", {}, heading),
    ...lines.filter(Boolean).map((line) => element("small", {}, line)),
    quote && element("q", {}, quote)),
  like && element("button", { type: "button", className: "like", onclick }, "More like this"));
}

/** The same in each file that it passes through. Its time may be before the start of its own. */
const keyOf = (track) => [track.best_s, ...track.box].join();
const toTrack = (track, id) => toVideo(track.video_id ?? id, { t: track.start_s, track: keyOf(track) });

/** With `dated`, it tells the day. It always does if it goes on into the next. */
function trackCard(track, { id, dated, where } = {}) {
  const [start, end] = track.start ? [unixOf(track.start), unixOf(track.end)] : [];
  const isDated = start && (dated || clock.day(start) !== clock.day(end));
  const when = start ? clock.time(start) : id ? clock.at(track.start_s, 0) : formatTime(track.start_s, 0);
  return card({
    changes: toTrack(track, id),
    picture: `crop?time_s=${track.best_s}&box=${track.box}`,
    heading: track.label ?? "something",
    lines: [
      `${isDated ? `${clock.day(start)}, ` : ""}${when} · ${lengthOf(track.end_s - track.start_s)}`,
      track.direction && `${ARROWS[track.direction]} went ${track.direction}`,
      track.zones?.length && `in ${[...new Set(track.zones.map((stay) => stay.name))].join(", ")}`,
      where,
    ],
    like: [track.best_s, ...track.box],
    className: "passer",
  });
}

const toMoment = (id, time, box) => toVideo(id, { t: time, box: box && [time, ...box].join() });

/** Something that was left or taken, a taught event, or an alert. */
function happeningCard({ kind, text, video_id, time_s, box, camera, unix_s }) {
  const when = unix_s ? `${clock.day(unix_s)}, ${clock.time(unix_s)}` : clock.at(time_s, 0);
  const heading = kind === "alert" ? `Alert: ${text}` : text;
  if (!video_id) return element("li", { className: "tile" }, element("b", {}, heading), element("small", {}, `${when} · no recording`));
  const changes = { ...toMoment(video_id, time_s, box), t: Math.max(time_s - LEAD_S, 0) };
  const like = [time_s, ...(box ?? [])];
  return card({ changes, picture: `frame?time_s=${time_s}&side=288`, box, heading, lines: [when, camera], like, className: "happening" });
}

/** Replace a node's children. Whichever link or button had the focus hands it to its like. */
function refill(node, children) {
  const placeOf = (each) => `${each.closest("li")?.querySelector("a")?.hash} ${each.tagName}`;
  const focused = node.contains(document.activeElement) && placeOf(document.activeElement);
  node.replaceChildren(...children);
  if (focused) [...node.querySelectorAll("a, button")].find((each) => placeOf(each) === focused)?.focus({ preventScroll: true });
}

/** Fill a list, a part at a time. */
function showCards(list, items, cardOf, count = Math.max(CARDS_AT_ONCE, list.children.length - 1)) {
  refill(list, items.slice(0, count).map((item) => cardOf(item)));
  if (items.length <= count) return;
  const onclick = () => {
    showCards(list, items, cardOf, count + CARDS_AT_ONCE);
    list.children[count].querySelector("a").focus();
  };
  list.append(element("li", {}, element("button", { type: "button", onclick }, `${number(items.length - count)} more`)));
}

/** "7 tracks: person 6, something 1". */
function summaryOf(tracks) {
  const kinds = [...Map.groupBy(tracks, (track) => track.label ?? "unlabelled")]
    .sort((one, other) => other[1].length - one[1].length)
    .map(([label, own]) => `${label} ${number(own.length)}`);
  return counted(tracks.length, "track") + (tracks.some((track) => track.label) ? `: ${kinds.join(", ")}` : "");
}

const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
