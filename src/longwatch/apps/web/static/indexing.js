"use strict";

const POLL_MS = 400, RETRY_MS = 1500, MOST_NOTES = 5, MOST_AT_ONCE = 8000;

/** Indexing belongs to the server, so it goes on, and is found again, if the page is reloaded. */
class Indexing {
  constructor(onEnd) {
    Object.assign(this, { onEnd, status: new Status(byId("index-status")), request: new Latest() });
    byId("index").onclick = () => this.start();
    byId("cancel").onclick = () => this.follow("DELETE");
    state.watch("listing", ({ can_index, indexed }) => {
      byId("indexing").hidden = !can_index;
      byId("index").textContent = indexed ? "Update the index" : "Index for search";
    });
  }

  /** Everything, or only the videos with these ids. */
  start(videos = []) {
    if (this.isRunning) return;
    this.videos = videos.slice(0, MOST_AT_ONCE);
    this.follow("POST");
  }

  async follow(method = "GET") {
    clearTimeout(this.timer);
    const wasRunning = this.isRunning || method === "POST";
    if (method === "POST") this.setRunning(true);
    let update;
    try {
      const options = method === "POST" ? sending(method, { videos: this.videos }) : { method };
      update = await getJson("index", { ...options, signal: this.request.start() });
    } catch (error) {
      if (error.name === "AbortError") return;
      if (method === "POST" && error.status && error.status !== 409) update = { type: "error", error: error.message };
      else return this.retry(error, method);
    }
    this.setRunning(["waiting", "progress"].includes(update.type));
    if (this.isRunning) {
      this.status.update(update);
      this.timer = setTimeout(() => this.follow(), POLL_MS);
      return;
    }
    if (update.type === "result") this.report(update.result);
    else if (update.status === 499) this.status.say("Cancelled. Finished videos are kept.");
    else if (update.type === "error") this.status.fail(new Error(update.error));
    else this.status.say(wasRunning ? "The server was restarted. Index again to go on." : "");
    if (wasRunning) this.onEnd();
  }

  /** A request that fails says nothing about the job. */
  retry(error, method) {
    if (this.isRunning) this.status.busy(`${error.message} Trying again`);
    this.timer = setTimeout(() => this.follow(error.status === 409 ? "GET" : method), RETRY_MS);
  }

  setRunning(isRunning) {
    this.isRunning = isRunning;
    if (!isRunning && document.activeElement === byId("cancel")) byId("index").focus();
    byId("index").ariaDisabled = isRunning;
    byId("cancel").hidden = !isRunning;
  }

  report({ indexed, skipped, failed, warnings }) {
    const notes = [...failed.map((each) => each.error), ...warnings], more = notes.length - MOST_NOTES;
    const counts = `Indexed ${number(indexed.length)}; ${number(skipped.length)} unchanged, ${number(failed.length)} failed.`;
    const advice = state.listing?.index_is_kept === false ? " Start with --library to keep the index." : "";
    this.status.say(counts + advice, [...notes.slice(0, MOST_NOTES), ...(more > 0 ? [`And ${number(more)} more: see /api/index.`] : [])]);
  }
}
