// A view's frames: the picture, a timeline where there are scores, a slider, and the buttons that pin and veto.
import { el } from "./dom.js";
import { mark, marked, objection } from "./marks.js";
import { Picture } from "./picture.js";
import { Timeline } from "./timeline.js";

const SCORES = { identity: ["likeness", 3], expression: ["expression error", 2], spectral: ["skin detail", 2] };
const BUTTONS = { pins: ["Pin", "Unpin"], vetoes: ["Veto", "Unveto"] };

/** The slider and the buttons go by the `held` frame, so the pointer can cross the timeline on its way to them. */
export class Frames {
  constructor(node, { withTimeline, editable, warn }) {
    Object.assign(this, { node, editable, warn, picture: new Picture(), buttons: {} });
    this.slider = el("input", { type: "range", ariaLabel: "frame", oninput: () => this.hold(+this.slider.value) });
    this.readout = el("div", { className: "aia-readout" });
    for (const name of editable ? Object.keys(BUTTONS) : []) {
      this.buttons[name] = el("button", { onclick: () => this.#toggle(name, this.held) });
    }
    const row = el("div", { className: "aia-controls" }, this.slider, ...Object.values(this.buttons));
    this.controls = el("div", {}, this.readout, row);
    if (!withTimeline) return;
    this.timeline = new Timeline({
      onPass: (frame) => frame !== this.frame && this.#showFrame(frame),
      onHold: (frame) => this.hold(frame),
      onLeave: () => this.#showFrame(this.held),
      onClick: (frame, veto) => (editable ? this.#toggle(veto ? "vetoes" : "pins", frame) : this.hold(frame)),
    });
    if (editable) this.timeline.element.title = "Click to pin an anchor. Shift-click to veto a frame.";
  }

  /** A new view opens on the frame that the user held, unless it has a worst frame to show or is of another clip. */
  show(view) {
    const failed = view.remedies?.length && !view.running;
    const keep = this.chosen && view.frames === this.view?.frames && !failed;
    this.view = view;
    this.slider.max = view.frames - 1;
    if (!keep) this.held = view.focus ?? view.made?.[view.made.length >> 1] ?? 0;
    this.#showFrame(this.held);
    this.drawMarks();
  }

  hold(frame) {
    Object.assign(this, { held: frame, chosen: true });
    this.#showFrame(frame);
    this.#labelButtons();
  }

  drawMarks() {
    const shown = (name) => [...marked(this.node, name)].filter((frame) => frame < this.view.frames);
    this.timeline?.draw(this.view, { pins: shown("pins"), vetoes: shown("vetoes") });
    this.#labelButtons();
  }

  #labelButtons() {
    for (const [name, button] of Object.entries(this.buttons)) {
      button.textContent = `${BUTTONS[name][+marked(this.node, name).has(this.held)]} ${this.held}`;
    }
  }

  #toggle(name, frame) {
    this.hold(frame);
    const adding = !marked(this.node, name).has(frame);
    const why = adding && objection(this.view, frame);
    if (!why) mark(this.node, name, frame, adding);
    this.warn(why || "");
  }

  #showFrame(frame) {
    const { token, made, kind } = this.view;
    this.frame = frame;
    this.slider.value = this.held;
    const scores = Object.entries(this.timeline ? SCORES : {}).flatMap(([channel, [words, places]]) => {
      const score = this.view[channel]?.scores[frame];
      return score == null ? [] : [`${words} ${score.toFixed(places)}`];
    });
    this.readout.textContent = [kind === "identity" ? `photo ${frame + 1}` : `frame ${frame}`, ...scores].join(" · ");
    this.timeline?.point(frame, this.held);
    this.picture.show(token, frame, Boolean(made?.includes(frame)));
  }
}
