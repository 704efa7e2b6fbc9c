"use strict";
// The address holds the video and the time, so every link into the player is an ordinary one.

const viewer = new Viewer();
const videos = new Videos(() => {
  byId("welcome").hidden = videos.all.length > 0;
  byId("asking").hidden = !videos.all.length;
  if (!viewer.video) navigate();
});
const narrow = matchMedia("(max-width: 720px)");

function navigate() {
  const place = new URLSearchParams(location.hash.slice(1)), time = Number(place.get("t")) || 0;
  const video = place.has("v") ? videos.get(place.get("v")) : videos.all[0];
  if (!video) return videos.status.say("", place.has("v") ? ["The link is to a video that is not here."] : []);
  if (video.id !== viewer.video?.id) viewer.open(video, time);
  else if (place.has("t")) viewer.player.seek(time);
  videos.select(video.id);
  if (narrow.matches) byId("shelf").open = false;
  if (place.has("t")) byId("screen").scrollIntoView({ block: "nearest" });
}

addEventListener("hashchange", navigate);
addEventListener("click", (event) => {
  if (event.target.closest("a")?.href === location.href) navigate(); // the same link again
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select")) return;
  if (event.key === "/") byId("query").focus();
  else if (event.key === " " && !event.target.closest("button, summary")) viewer.player.toggle();
  else return;
  event.preventDefault();
});
setUpSearch(videos);
setUpAsking(videos, viewer);
videos.refresh().then(() => videos.follow());
