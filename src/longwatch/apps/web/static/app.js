"use strict";
// Each view is given the place in the address, and changes only if its own part of that has.

const SEEK_STEP_S = 5;
const videos = new Videos(), viewer = new Viewer(), day = new Day(), search = new Search(), asking = new Asking();
const indexing = new Indexing(() => videos.refresh().then(() => {
  search.search();
  if (state.video) viewer.contents.open(viewer.id);
}));
const narrow = matchMedia("(max-width: 720px)");

function navigate(play) {
  const { place } = address;
  if (!place.v && !hasPeriod(place) && openHome()) return;
  if (place.v) viewer.open(place, play);
  else viewer.close();
  if (hasPeriod(place) && !place.v) day.open(place);
  else day.close();
  search.open(place);
  asking.open(place);
  videos.select(place.v);
  if (narrow.matches && (place.v || hasPeriod(place))) byId("shelf").open = false;
  if (play) byId("screen").scrollIntoView({ block: "nearest" });
}

/** A recorder's library opens on its latest day, and anything else on its first sound video. */
function openHome() {
  const { opens_on_day, videos: listed = [] } = state.listing ?? {};
  const first = listed.find((video) => !video.problem) ?? listed[0];
  if (opens_on_day || first) address.replace(opens_on_day ? toDay() : toVideo(first.id));
  return Boolean(opens_on_day || first);
}

let revision = null;
state.watch("listing", (listing) => {
  const isNew = revision !== null && revision !== listing.revision, { v } = address.place;
  const moved = listing.changes.findLast((change) => change.id === v)?.now;
  revision = listing.revision;
  byId("welcome").hidden = listing.total > 0;
  byId("asking").hidden = !listing.total;
  document.body.classList.toggle("indexed", listing.indexed > 0);
  if (!address.onChange) return;
  if (!v && !hasPeriod(address.place)) openHome();
  else if (isNew && moved) address.replace({ v: moved }, viewer.player.playing);
  else if (isNew && v) viewer.check();
  else if (isNew) day.load();
});

addEventListener("keydown", (event) => {
  const isTaken = event.defaultPrevented || event.target.closest("input:not([type=range]), select, video[controls]");
  if (event.ctrlKey || event.metaKey || event.altKey || isTaken) return;
  const step = { ArrowLeft: -SEEK_STEP_S, ArrowRight: SEEK_STEP_S }[event.key];
  if (event.key === "/") byId("query").focus();
  else if (!viewer.id) return;
  else if (step) viewer.player.step(step);
  else if (event.key === " " && !event.target.closest("button, summary")) viewer.player.toggle();
  else return;
  event.preventDefault();
});
videos.refresh().then(() => { // the list comes first, since it tells the time zone
  address.follow(navigate);
  indexing.follow();
});
