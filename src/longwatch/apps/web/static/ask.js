"use strict";

const REMEMBERED_TURNS = 6, REMEMBERED_CHARS = 4000, MOST_EVIDENCE = 12;
const CLIP_MARGIN_S = 2, LONGEST_CLIP_S = 120;
const BASES = {
  tracks: "From tracks.",
  search: "From moments that were checked one by one.",
  speech: "From what is said.",
  text: "From the text on the screen.",
  event: "From the events that a classifier was taught.",
  model: "The model's own words, which are not checked.",
};

/** The conversation about the open video, or about all of them. */
class Asking {
  constructor() {
    this.request = new Latest();
    this.pending = null; // the card of the question that is being answered, and its subject
    byId("ask").onsubmit = (event) => {
      event.preventDefault();
      if (this.pending || !byId("question").value.trim()) return;
      this.ask(byId("question").value);
      byId("question").value = "";
    };
    byId("scope").onchange = () => address.go({ scope: byId("scope").value === "library" ? "library" : null });
    byId("forget").onclick = () => state.setTurns(this.subject, []);
    state.watch("unsaved", () => this.render());
  }

  open({ v, scope }) {
    const subject = scope === "library" || !v ? "library" : v;
    byId("scope").value = subject === "library" ? "library" : "video";
    byId("scope").options[0].disabled = !v;
    if (subject !== this.subject) this.render(this.subject = subject);
  }

  render() {
    const turns = state.turnsAbout(this.subject), own = this.pending?.subject === this.subject;
    const cards = turns.filter((turn) => turn.id !== this.pending?.id).map((turn) => this.card(turn)).reverse();
    // A question about another video stays in sight until it ends, so that it can be stopped.
    refill(byId("answers"), [...(this.pending ? [this.pending.node] : []), ...cards]);
    byId("ask-hint").hidden = turns.length > 0;
    byId("forget").hidden = !turns.length || own;
    byId("send").ariaDisabled = Boolean(this.pending);
  }

  card({ id, question, answer, error }) {
    const status = new Status(element("div", { className: "status" }));
    const node = element("article", { className: "answer card" }, element("h3", {}, question));
    if (!answer) {
      const retry = () => {
        if (this.pending) return;
        state.setTurns(this.subject, state.turnsAbout(this.subject).filter((turn) => turn.id !== id));
        this.ask(question);
      };
      status.fail(new Error(error), retry);
      node.append(status.node);
      return node;
    }
    const verdict = !answer.sure ? "unsure" : answer.found === false ? "no" : "finding";
    const badge = { unsure: "Not sure", no: "No" }[verdict];
    const heading = verdict === "no" ? "The nearest, which did not pass:" : verdict === "unsure" && "Look for yourself:";
    status.say(BASES[answer.basis], answer.warnings);
    node.classList.add(verdict);
    node.append(...[
      badge && element("span", { className: "badge" }, badge),
      element("p", { className: "text" }, answer.text || "The model gave no answer."),
      answer.understood && element("small", { className: "faint understood" }, `Understood as ${answer.understood}`),
      answer.confidence && element("small", { className: "faint confidence" }, `Confidence: ${Math.floor(100 * answer.confidence)}%`),
      answer.cards.length && heading && element("small", { className: "faint" }, heading),
      element("ul", { className: "tiles" }, ...answer.cards.map((each) => card(each))),
      answer.more > 0 && element("small", { className: "faint" }, `And ${counted(answer.more, "more moment")}.`),
      answer.clip && element("a", { href: `/api/videos/${answer.clip}`, download: "", className: "save" }, "Save the clip"),
      status.node,
    ].filter(Boolean));
    return node;
  }

  async ask(question) {
    const { subject } = this, video = subject === "library" ? undefined : subject;
    const history = state.turnsAbout(subject).filter((turn) => turn.answer).slice(-REMEMBERED_TURNS)
      .map((turn) => ({ question: turn.question.slice(0, REMEMBERED_CHARS), answer: turn.answer.text.slice(0, REMEMBERED_CHARS) }));
    const text = element("p", { className: "text" });
    const status = new Status(element("div", { className: "status", role: "status" }));
    const stop = element("button", { type: "button", onclick: () => this.request.stop() }, "Stop");
    const node = element("article", { className: "answer card", ariaBusy: true }, element("h3", {}, question), text, status.node, stop);
    const turn = { id: `${Date.now()}-${Math.random()}`, question };
    const keep = (outcome) =>
      state.setTurns(subject, [...state.turnsAbout(subject).filter((each) => each.id !== turn.id), { ...turn, ...outcome }]);
    this.pending = { id: turn.id, subject, node };
    keep({ error: "Stopped." }); // which is what a reload would make of it
    status.busy("Asking");
    let outcome;
    try {
      const options = { ...sending("POST", { question, video, history }), signal: this.request.start() };
      const answer = await follow("ask", options, (update) => {
        if (update.type !== "text") return status.update(update);
        status.say();
        text.textContent += update.text;
      });
      outcome = { answer: condensed(answer, video) };
    } catch (error) {
      outcome = { error: error.name === "AbortError" ? "Stopped." : error.message };
    }
    if (node.contains(document.activeElement)) byId("question").focus();
    this.pending = null;
    keep(outcome);
  }
}

/** What is shown and kept of an answer. Its evidence becomes the arguments of `card`. */
function condensed({ answer, understood, confidence, found, sure, basis, warnings, evidence, hits, tracks }, video) {
  const cards = evidence.map((frame) => {
    const id = frame.video_id ?? video, isHere = (each) => (each.video_id ?? video) === id;
    const hit = hits.find((each) => isHere(each) && each.time_s === frame.time_s);
    const track = hit && tracks.find((each) => isHere(each) && each.start_s <= hit.time_s && hit.time_s <= each.end_s
      && Math.abs(each.start_s - hit.start_s) < 0.01);
    const moment = hit?.source === "text" ? toVideo(id, { t: hit.start_s }) : toMoment(id, frame.time_s, frame.box);
    return {
      changes: { ...moment, track: track && keyOf(track) },
      picture: `frame?time_s=${frame.time_s}&side=288`,
      box: frame.box,
      heading: frame.time ? clock.time(unixOf(frame.time), 1) : formatTime(frame.time_s),
      lines: [frame.time && clock.date(unixOf(frame.time)), !video && nameOf(frame)],
      like: track ? [track.best_s, ...track.box] : [frame.time_s, ...(frame.box ?? [])],
    };
  });
  const step = Math.max(cards.length / MOST_EVIDENCE, 1);
  const shown = Array.from({ length: Math.min(cards.length, MOST_EVIDENCE) }, (_, n) => cards[Math.floor(n * step)]);
  const clip = found !== false && hits.length > 0 && clipOf(hits[0], video);
  return { text: answer, understood, confidence, found, sure, basis, warnings, clip, cards: shown, more: cards.length - shown.length };
}

function clipOf({ video_id, time_s, start_s, end_s }, video) {
  const start = Math.max(start_s - CLIP_MARGIN_S, time_s - LONGEST_CLIP_S / 2);
  return `${video_id ?? video}/clip?start_s=${start.toFixed(2)}&end_s=${Math.min(end_s + CLIP_MARGIN_S, start + LONGEST_CLIP_S).toFixed(2)}`;
}
