"use strict";
// Talking to the server, and showing how that is going.

const LOST = "The server cannot be reached. Is longwatch serve still running?";

/** The response, or an error that is fit to show. */
async function request(path, options = {}) {
  const response = await fetch(`/api/${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(LOST);
  });
  if (response.ok) return response;
  if (response.status === 401) location.reload(); // which asks for the new token, and then comes back here
  const body = await response.json().catch(() => ({}));
  throw Object.assign(new Error(body.error ?? `The server failed (${response.status}).`), { status: response.status });
}

const getJson = async (path, options) => (await request(path, options)).json();

const sending = (method, body) => ({ method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** A job's result. `onUpdate` is given what comes before it. */
async function follow(path, options, onUpdate) {
  const reader = (await request(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    options.signal.throwIfAborted();
    if (done) throw new Error(LOST);
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const update of lines.map((line) => JSON.parse(line))) {
      if (update.type === "result") return update.result;
      if (update.type === "error") throw new Error(update.error);
      onUpdate(update);
    }
  }
}

/** One request at a time: a new one abandons the last, which also stops its work on the server. */
class Latest {
  start() {
    this.stop();
    return (this.controller = new AbortController()).signal;
  }

  stop() { this.controller?.abort(); }
}

class Status {
  constructor(node) { this.node = node; }

  busy(stage, done, total) {
    if (!this.node.querySelector("progress")) {
      this.node.replaceChildren(element("p"), element("progress", { ariaLabel: "Progress" }));
    }
    const [label, bar] = this.node.children;
    if (label.textContent !== `${stage}…`) label.textContent = `${stage}…`;
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  }

  update({ stage, done, total }) { this.busy(stage ?? "Waiting for its turn", done, total); }

  say(text, notes = []) {
    const lines = notes.map((note) => element("p", { className: "note" }, note));
    this.node.replaceChildren(...(text ? [element("p", {}, text)] : []), ...lines);
  }

  fail(error, retry) {
    if (error.name === "AbortError") return;
    this.node.replaceChildren(element("p", { className: "error" }, error.message));
    if (retry) this.node.append(element("button", { type: "button", onclick: retry }, "Try again"));
  }
}
