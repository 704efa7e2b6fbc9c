"use strict";

const SLOT_WIDTH = 152;
const SETTLE_MS = 100; // pictures are fetched only where scrolling stops

/** The key frames in a row. Only those in sight exist, so thousands cost no more than ten. */
class Strip {
  constructor(onSeek) {
    Object.assign(this, { root: byId("strip"), onSeek, nodes: new Map() });
    this.row = this.root.firstElementChild;
    this.root.onscroll = () => this.render();
    this.show(null, []);
    new ResizeObserver(() => this.render()).observe(this.root);
  }

  show(id, frames) {
    Object.assign(this, { id, frames, current: -1 });
    this.nodes.clear();
    this.row.replaceChildren();
    this.row.style.width = `${frames.length * SLOT_WIDTH}px`;
    this.root.hidden = !frames.length;
    this.root.scrollLeft = 0;
    this.render();
  }

  moveTo(time) {
    const index = frameAt(this.frames, time), { scrollLeft, clientWidth } = this.root;
    if (index === this.current) return;
    this.current = index;
    const left = index * SLOT_WIDTH;
    if (left < scrollLeft || left + SLOT_WIDTH > scrollLeft + clientWidth) {
      this.root.scrollLeft = left - (clientWidth - SLOT_WIDTH) / 2;
    }
    this.render();
  }

  render() {
    const { scrollLeft, clientWidth } = this.root;
    const first = Math.max(Math.floor(scrollLeft / SLOT_WIDTH) - 1, 0);
    const last = Math.min(Math.ceil((scrollLeft + clientWidth) / SLOT_WIDTH), this.frames.length - 1);
    for (const [index, node] of this.nodes) {
      if (index < first || index > last) {
        node.remove();
        this.nodes.delete(index);
      }
    }
    for (let index = first; index <= last; index++) {
      if (!this.nodes.has(index)) this.nodes.set(index, this.row.appendChild(this.figure(index)));
      this.nodes.get(index).classList.toggle("current", index === this.current);
    }
  }

  figure(index) {
    const { time_s, box, reason } = this.frames[index], { node, image } = thumbnail(box);
    const source = `/api/videos/${this.id}/frame?time_s=${time_s}&side=288`;
    const figure = element("figure", { className: "frame", onclick: () => this.onSeek(time_s) }, node,
      element("figcaption", {}, element("b", {}, clock.at(time_s)), element("span", {}, ` ${reason}`)));
    figure.style.left = `${index * SLOT_WIDTH + 2}px`;
    setTimeout(() => { if (figure.isConnected) image.src = source; }, SETTLE_MS);
    return figure;
  }
}
