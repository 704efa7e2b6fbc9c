"use strict";

/** A digest is of some tracks. It shows whenever the period that is open has just those. */
class Digest {
  constructor() {
    Object.assign(this, { status: new Status(byId("digest-status")), request: new Latest() });
    byId("make-digest").onclick = () => this.make();
  }

  show(period) {
    this.period = period;
    this.wanted = period && JSON.stringify([period.period, period.tracks.map(keyOf)]);
    if (period && this.making !== this.wanted) this.request.stop();
    const made = this.made?.of === this.wanted && this.made;
    byId("make-digest").hidden = !period?.tracks.length;
    byId("make-digest").disabled = Boolean(this.making);
    byId("digest").hidden = !made;
    if (!made) byId("digest-video").pause();
    if (!this.making) this.status.say("", made ? made.warnings : []);
  }

  async make() {
    const { date, since } = this.period;
    this.making = this.wanted;
    byId("make-digest").disabled = true;
    let failure;
    try {
      const options = { method: "POST", signal: this.request.start() };
      const made = await follow(`digests?${queryOf(address.place)}`, options, (each) => this.status.update(each));
      this.made = { ...made, of: this.making };
      byId("digest-video").src = `/api/digests/${made.id}`;
      const download = `digest-${date ?? since.slice(0, 16).replace(":", "-")}.mp4`;
      Object.assign(byId("save-digest"), { href: byId("digest-video").src, download });
    } catch (error) {
      failure = error;
    }
    this.making = null;
    this.show(this.period);
    if (failure) this.status.fail(failure);
  }
}
