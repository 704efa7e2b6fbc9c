"use strict";

const story = JSON.parse(byId("story").textContent);
const figures = [...byId("frames").children];
const timeline = new Timeline(byId("timeline"), (time) => select(time).scrollIntoView({ block: "nearest" }));

function select(time) {
  const figure = figures[Math.max(frameAt(story.frames, time), 0)];
  document.querySelector(".current")?.classList.remove("current");
  figure.classList.add("current");
  timeline.moveTo(time);
  return figure;
}

byId("frames").onclick = (event) => {
  const frame = story.frames[figures.indexOf(event.target.closest("figure"))];
  if (frame) select(frame.time_s);
};
showFigures(byId("figures"), story);
timeline.show(story);
timeline.moveTo(story.start_s);
