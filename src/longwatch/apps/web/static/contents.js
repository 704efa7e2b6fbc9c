"use strict";

const BOX_LINGERS_S = 0.6;

/** A video's tracks or slides: as cards, as a lane of the timeline, and as a box on the picture. */
class Contents {
  constructor(timeline) {
    Object.assign(this, { timeline, status: new Status(byId("contents-status")), loading: new Latest() });
    this.close();
  }

  close() {
    this.loading.stop();
    this.status.say();
    this.show(null, { slides: [], tracks: [], happenings: [] });
    byId("contents-title").textContent = "";
  }

  /** Tracks show at once, and their labels follow, since those take a model. */
  async open(id) {
    const options = { signal: this.loading.start() };
    const load = (labels) => follow(`videos/${id}/contents?labels=${labels}`, options, (each) => this.status.update(each));
    try {
      let found = await load(false);
      this.show(id, found);
      if (!found.is_labelled) this.show(id, found = await load(true));
      this.status.say("", found.warnings);
    } catch (error) {
      this.status.fail(error, () => this.open(id));
    }
  }

  show(id, { slides, tracks, happenings }) {
    // A visit's times are those of one of its files, which may be another than this.
    const shiftOf = (track) => (track.start && clock.origin ? unixOf(track.start) - track.start_s - clock.origin : 0);
    this.tracks = tracks.map((track) => ({ ...track, shift: shiftOf(track) }));
    const firsts = [...Map.groupBy(slides, (slide) => slide.slide).values()].map((showings) => showings[0]);
    const toSlide = (slide) => toVideo(id, { t: slide.start_s });
    const slideCard = (slide) => card({
      changes: toSlide(slide),
      picture: `frame?time_s=${slide.time_s}&side=288`,
      heading: slide.title || `Slide ${slide.slide}`,
      lines: [clock.at(slide.start_s, 0)],
      like: [slide.time_s],
    });
    byId("contents-title").textContent =
      slides.length ? counted(firsts.length, "slide") : tracks.length ? summaryOf(tracks) : "No tracks";
    if (slides.length) showCards(byId("contents"), firsts, slideCard);
    else showCards(byId("contents"), [...happenings, ...tracks], (each) => (each.kind ? happeningCard(each) : trackCard(each, { id })));
    const span = (start_s, end_s, changes, colour) => ({ start_s, end_s, colour, choose: () => address.go(changes, true) });
    this.timeline.showLane([
      ...slides.map((slide) => span(slide.start_s, slide.end_s, toSlide(slide))),
      ...this.tracks.map((track) => span(track.start_s + track.shift, track.end_s + track.shift, toTrack(track, id))),
      ...happenings.map(({ time_s, box }) => span(time_s, time_s, toMoment(id, time_s, box), "--flag")),
    ]);
    if (id) this.outline(this.time);
  }

  /** Draw the box that the address names, where it is at this time. */
  outline(time) {
    this.time = time;
    const { track: chosen, box: fixed } = address.place, node = byId("outline"), video = byId("video");
    const track = this.tracks.find((each) => keyOf(each) === chosen), own = time - track?.shift;
    const [shownAt, ...edges] = (fixed ?? "").split(",").map(Number);
    let box = null;
    if (own >= track?.start_s - 0.05 && own <= track.end_s) box = boxAt(track.boxes, own);
    else if (edges.length === 4 && Math.abs(time - shownAt) <= BOX_LINGERS_S) box = edges;
    node.hidden = !(box && video.videoWidth);
    for (const each of byId("contents").querySelectorAll("a")) {
      each.ariaCurrent = chosen && each.changes.track === chosen ? "true" : null;
    }
    if (box) node.style.inset = insetOf(box);
    const scale = Math.min(video.clientWidth / video.videoWidth, video.clientHeight / video.videoHeight);
    if (!Number.isFinite(scale)) return;
    const width = scale * video.videoWidth, height = scale * video.videoHeight;
    Object.assign(byId("picture").style, {
      left: `${(video.clientWidth - width) / 2}px`, top: `${(video.clientHeight - height) / 2}px`, width: `${width}px`, height: `${height}px`,
    });
  }
}

/** From rows of a time and a box. */
function boxAt(rows, time) {
  const after = rows.find((row) => row[0] > time) ?? rows.at(-1);
  const before = rows.findLast((row) => row[0] <= time) ?? rows[0];
  const share = after[0] > before[0] ? (time - before[0]) / (after[0] - before[0]) : 0;
  return before.slice(1).map((edge, index) => edge + share * (after[index + 1] - edge));
}
