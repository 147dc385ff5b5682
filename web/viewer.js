// The preview under every node: words, a frame, a timeline where there are scores, and a slider.
import { api } from "../../scripts/api.js";
import { after, el, setWidget, widgetOf } from "./dom.js";
import { marked, toggle } from "./marks.js";
import { Picture } from "./picture.js";
import { Timeline } from "./timeline.js";

const WITH_TIMELINE = ["IdentityScore", "SpectralGate", "AIALoop"];
const HEIGHTS = { IdentityScore: 430, SpectralGate: 430, AIALoop: 500, PoseExtract: 300, SaveMint: 120, HeadSwapAHS: 200 };

const fileAddress = (file) => api.apiURL(`/view?${new URLSearchParams(file)}`);

export class Viewer {
  constructor(node) {
    this.node = node;
    this.warning = el("div", { className: "aia-warning" });
    this.words = el("div", { className: "aia-words" }, "Run to see a preview.");
    this.body = el("div", { className: "aia-body" });
    this.picture = new Picture();
    this.slider = el("input", { type: "range", ariaLabel: "frame", oninput: () => this.#scrub(+this.slider.value) });
    this.readout = el("span", { className: "aia-readout" });
    this.controls = el("div", { className: "aia-controls" }, this.slider, this.readout);
    this.editable = Boolean(widgetOf(node, "pins"));
    if (WITH_TIMELINE.includes(node.comfyClass)) this.#addTimeline();
    this.width = this.timeline ? 460 : 300;

    this.element = el("div", { className: "aia" }, this.warning, this.words, this.body);
    const height = HEIGHTS[node.comfyClass] ?? 240;
    const options = { serialize: false, hideOnZoom: false, getMinHeight: () => height };
    if (node.comfyClass === "SaveMint") options.getMaxHeight = () => height; // Its video gets the rest.
    node.addDOMWidget("preview", "aia", this.element, options).serialize = false;
    // Without this the graph would stop zooming whenever the pointer is over a preview.
    this.element.addEventListener("wheel", (event) => {
      if (this.words.contains(event.target) && this.words.scrollHeight > this.words.clientHeight) return;
      event.preventDefault();
      window.app.canvas.canvas.dispatchEvent(new WheelEvent("wheel", event));
    });
  }

  #addTimeline() {
    const scrub = (frame) => frame !== this.frame && this.#scrub(frame);
    this.timeline = new Timeline(scrub, (frame, veto) => this.#mark(veto ? "vetoes" : "pins", frame));
    if (!this.editable) return;
    this.timeline.element.title = "Click to pin an anchor. Shift-click to veto a frame.";
    for (const [name, words] of Object.entries({ pins: "Pin", vetoes: "Veto" })) {
      this.controls.append(el("button", { onclick: () => this.#mark(name, this.frame) }, words));
      after(widgetOf(this.node, name), "callback", () => this.view && this.#drawTimeline());
    }
  }

  warn(words) {
    this.warning.textContent = words;
  }

  /** A loader's file, before any run. The browser plays what it can of it. */
  showFile(filename, sha256) {
    this.view = null;
    this.words.textContent = "Run to see a preview.";
    this.body.replaceChildren();
    if (!filename || /^\(sample \w+\)$/.test(filename)) return;
    const still = /\.(png|jpe?g|webp|gif|bmp|tiff?)( \[\w+\])?$/i.test(filename);
    const media = el(still ? "img" : "video", { className: "aia-file", controls: true, muted: true, loop: true });
    media.onerror = () => media.remove();
    media.src = fileAddress({ filename, type: "input", sha256 });
    this.words.textContent = filename;
    this.body.append(media);
  }

  show(view) {
    if (view.token && view.token === this.view?.token) return;
    const sameClip = view.frames === this.view?.frames && this.scrubbed;
    this.view = view;
    this.warn("");
    this.#say(view);
    if (view.kind === "note") return;
    if (view.kind === "saved") return this.#showSaved(view);
    this.slider.max = view.frames - 1;
    const parts = [view.people && this.#lineup(view.people), this.picture.element, this.timeline?.element];
    this.body.replaceChildren(...parts.filter(Boolean), ...(view.frames > 1 ? [this.controls] : []));
    this.#drawTimeline();
    this.#showFrame(sameClip ? this.frame : (view.focus ?? view.made?.[view.made.length >> 1] ?? 0));
  }

  stopped() {
    if (this.view?.running) this.words.replaceChildren(el("b", {}, "Stopped"), " before the loop ended.");
  }

  #say({ running, verdict, reasons, note, anchors, made, frames, kind }) {
    const say = (className, title, rest) => this.words.replaceChildren(el("b", { className }, title), " ", rest);
    if (running) say("", "Running.", `Anchors so far: ${anchors.join(", ")}`);
    else if (verdict) say(`aia-${verdict}`, verdict + (kind === "saved" ? ":" : " so far:"), reasons.join("; "));
    else this.words.textContent = note ?? `${made.length} of ${frames} frames made. Anchors: ${anchors.join(", ")}`;
  }

  #showSaved({ files = [] }) {
    if (!files.length) this.warn("Nothing was written.");
    const links = files.map((file) => el("a", { href: fileAddress(file), target: "_blank" }, file.filename));
    this.body.replaceChildren(el("div", { className: "aia-links" }, files[0]?.subfolder ?? "", ...links));
    // The host shows the video. It would go on showing the last one after a run that has none.
    if (!files.length || widgetOf(this.node, "format").value !== "mp4") this.node.videoContainer?.replaceChildren();
  }

  #lineup(people) {
    const faces = people.map(({ picture, chosen }, index) => {
      const onclick = () => {
        setWidget(this.node, "person", index + 1);
        faces.forEach((face, other) => (face.ariaPressed = other === index));
        this.warn(chosen ? "" : `Run again to follow person ${index + 1}.`);
      };
      return el("button", { ariaPressed: chosen, onclick }, el("img", { src: picture }), el("span", {}, index + 1));
    });
    return el("div", { className: "aia-lineup" }, ...faces);
  }

  #drawTimeline() {
    const [pins, vetoes] = ["pins", "vetoes"].map((name) => marked(this.node, name, this.view.frames));
    this.timeline?.draw(this.view, { pins, vetoes });
  }

  #mark(name, frame) {
    this.#scrub(frame);
    if (!this.editable) return;
    const refused = name === "pins" && this.view.untracked.includes(frame);
    if (!refused) toggle(this.node, name, frame, this.view.frames);
    this.warn(refused ? `The subject is not tracked in frame ${frame}.` : "Run again to apply the change.");
  }

  #scrub(frame) {
    this.scrubbed = true;
    this.#showFrame(frame);
  }

  #showFrame(frame) {
    const { token, made, identity, spectral } = this.view;
    this.slider.value = this.frame = frame;
    const scores = [identity?.scores[frame]?.toFixed(3), spectral?.scores[frame]?.toFixed(2)];
    this.readout.textContent = [frame, ...(this.timeline ? scores : [])].filter((part) => part != null).join(" · ");
    this.timeline?.point(frame);
    this.picture.show(token, frame, Boolean(made?.includes(frame)));
  }
}
