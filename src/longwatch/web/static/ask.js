"use strict";

function setUpAsking(videos, viewer) {
  const asking = new Latest();

  /** What was located, and every frame that the model saw, as links into the player. */
  function evidence(answer, video) {
    const link = (id, time) => element("a", { href: linkTo(id, time) }, formatTime(time));
    const line = (label, links) =>
      element("p", { className: "times" }, element("span", { className: "faint" }, label), ...links);
    const located = answer.events.map(({ text, time_s, evidence: hit }) =>
      line(hit ? text : `${text}: not found`, hit ? [link(video ?? hit.video_id, time_s)] : []));
    const seen = [...Map.groupBy(answer.evidence, (frame) => video ?? frame.video_id)].map(([id, frames]) =>
      line(video ? "Looked at" : videos.nameOf(frames[0]), frames.map((frame) => link(id, frame.time_s))));
    return [...located, ...seen];
  }

  function setBusy(busy) {
    const focused = [byId("send"), byId("stop")].includes(document.activeElement);
    byId("send").hidden = busy;
    byId("stop").hidden = !busy;
    if (focused) byId("question").focus();
  }

  async function ask(question, video) {
    const text = element("p", { className: "text" });
    const status = new Status(element("div", { className: "status", role: "status" }));
    const card = element("article", { className: "answer card", ariaLive: "polite", ariaBusy: true },
      element("h3", {}, question), text, status.node);
    byId("ask-hint").hidden = true;
    byId("answers").prepend(card);
    status.busy("Asking");
    setBusy(true);
    try {
      const body = JSON.stringify({ question, video });
      const options = { method: "POST", headers: { "Content-Type": "application/json" }, body, signal: asking.start() };
      const answer = await follow("ask", options, (update) => {
        if (update.type !== "text") return status.update(update);
        status.say();
        text.textContent += update.text;
      });
      text.textContent = answer.answer || "The model gave no answer.";
      text.after(...evidence(answer, video));
      const fixed = number(answer.at_1_fps.visual_tokens);
      status.say(`${number(answer.visual_tokens)} visual tokens; 1 fps would use ${fixed}.`, answer.warnings);
    } catch (error) {
      status.say("Stopped.");
      status.fail(error, () => {
        if (byId("send").hidden) return;
        card.remove();
        ask(question, video);
      });
    }
    card.ariaBusy = false;
    setBusy(false);
  }

  byId("ask").onsubmit = (event) => {
    event.preventDefault();
    if (byId("send").hidden) return;
    ask(byId("question").value, byId("scope").value === "video" ? viewer.video?.id : undefined);
    byId("question").value = "";
  };
  byId("stop").onclick = () => asking.stop();
}
