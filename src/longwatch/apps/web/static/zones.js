"use strict";

/** A camera's zones, on its picture. The one that is being drawn is what the corners' field holds. */
class Zones {
  constructor(onChange) {
    Object.assign(this, { onChange, status: new Status(byId("zone-status")), request: new Latest(), zones: [] });
    byId("picture").onclick = ({ clientX, clientY }) => {
      const { left, top, width, height } = byId("picture").getBoundingClientRect();
      const corner = [(clientX - left) / width, (clientY - top) / height].map((share) => Number(clamp(share, 0, 1).toFixed(3)));
      byId("corners").value = `${byId("corners").value} ${corner}`.trim();
      this.draw();
    };
    byId("corners").oninput = () => this.draw();
    byId("cancel-zone").onclick = () => this.setDrawing(false);
    byId("zone").onsubmit = async (event) => {
      event.preventDefault();
      if (await this.load(sending("POST", { name: byId("zone-name").value, points: byId("corners").value }))) this.setDrawing(false);
    };
  }

  /** Only an indexed video has them. */
  open(id) {
    if (id === this.id) return;
    Object.assign(this, { id, zones: [] });
    byId("zones").hidden = !id;
    this.request.stop();
    this.setDrawing(false);
    if (id) this.load();
  }

  async load(options = {}, query = "") {
    try {
      this.zones = await getJson(`videos/${this.id}/zones${query}`, { ...options, signal: this.request.start() });
    } catch (error) {
      return this.status.fail(error);
    }
    this.status.say();
    this.draw();
    if (options.method) this.onChange();
    return true;
  }

  setDrawing(isDrawing) {
    const hadFocus = byId("zone").contains(document.activeElement);
    byId("zone").reset();
    byId("zone").hidden = !isDrawing;
    byId("picture").classList.toggle("drawing", isDrawing);
    this.status.say();
    this.draw();
    if (isDrawing) byId("zone-name").focus({ preventScroll: true });
    else if (hadFocus) byId("zone-list").lastChild.focus();
  }

  draw() {
    const typed = byId("corners").value.split(/\s+/).map((pair) => pair.split(",").map(Number));
    const drawn = { points: typed.filter((pair) => pair.length === 2 && pair.every(Number.isFinite)) };
    const shape = ({ points }) => {
      const node = document.createElementNS(byId("zone-shapes").namespaceURI, "polygon");
      node.setAttribute("points", points.join(" "));
      return node;
    };
    const at = (node, [x, y]) => {
      Object.assign(node.style, { left: `${100 * x}%`, top: `${100 * y}%` });
      return node;
    };
    const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    byId("zone-shapes").replaceChildren(...[...this.zones, drawn].map(shape));
    byId("zone-names").replaceChildren(...this.zones.map(({ name, points }) => at(element("span", {}, name), middle(points))),
      ...drawn.points.map((point) => at(element("i"), point)));
    const button = (text, ariaLabel, onclick) => element("button", { type: "button", ariaLabel, onclick }, text);
    const remove = ({ name }) => button(`${name} ×`, `Remove the zone ${name}`, () => this.load({ method: "DELETE" }, `?${new URLSearchParams({ name })}`));
    byId("zone-list").replaceChildren(...this.zones.map(remove), ...(byId("zone").hidden ? [button("Draw a zone", null, () => this.setDrawing(true))] : []));
  }
}
