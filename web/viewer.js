// The preview under every node: what went wrong, the verdict, the frames, what to do next, and the saved files.
import { el, fill, widgetOf } from "./dom.js";
import { player, savedFiles } from "./files.js";
import { Frames } from "./frames.js";
import { Lineup } from "./lineup.js";
import { remedyList } from "./remedies.js";

const TIMELINE_HEIGHTS = { IdentityScore: 500, SpectralGate: 500, AIALoop: 560, SaveMint: 560, MintPair: 600, AddPerson: 560 };
const HEIGHTS = { ...TIMELINE_HEIGHTS, PoseExtract: 320, HeadSwapAHS: 420 };
const FOR_THE_API = / \(its SHA-256 is \w+\)$/;

export class Viewer {
  #result = {};
  #latest;
  #drawn = null;
  #file = null;
  #warned = "";

  constructor(node) {
    this.node = node;
    const part = (name) => (this[name] = el("div", { className: `aia-${name}` }));
    this.element = el("div", { className: "aia" }, ...["error", "warning", "words", "body"].map(part));
    part("media");
    const withTimeline = node.comfyClass in TIMELINE_HEIGHTS;
    const editable = Boolean(widgetOf(node, "pins"));
    this.frames = new Frames(node, { withTimeline, editable, warn: (words) => this.warn(words) });
    this.lineup = widgetOf(node, "person") && new Lineup(node, (words) => this.warn(words));
    this.width = withTimeline ? 460 : 300;

    const options = { serialize: false, hideOnZoom: false, getMinHeight: () => HEIGHTS[node.comfyClass] ?? 240 };
    node.addDOMWidget("preview", "aia", this.element, options).serialize = false;
    // Without this the graph would stop zooming whenever the pointer is over a preview.
    this.element.addEventListener("wheel", (event) => {
      const text = event.target.closest(".aia-words, .aia-error, .aia-remedies");
      if (text?.scrollHeight > text?.clientHeight) return;
      event.preventDefault();
      window.app.canvas.canvas.dispatchEvent(new WheelEvent("wheel", event));
    });
    this.#draw();
  }

  /** `result` is as `Results` keeps it, and `place` is where the node lies in the graph. */
  update(result, place) {
    if (result.view !== this.#latest && result.signature === result.now) this.#warned = "";
    this.#latest = result.view;
    [this.#result, this.place] = [result, place];
    this.lineup?.update(result, place);
    this.#draw();
  }

  warn(words) {
    this.#warned = words;
    this.#draw();
  }

  /** A loader's file, which is shown until a run has loaded it. */
  showFile(filename, sha256) {
    const shown = filename && !/^\(sample \w+\)$/.test(filename);
    this.#file = shown ? { filename, media: player({ filename, type: "input", sha256 }) } : null;
    this.#draw();
  }

  /** Words and a bar that stand in for everything else while a file is on its way. */
  showUpload(upload) {
    this.upload = upload;
    this.#draw();
  }

  #draw() {
    const { signature, now, old, stage, error, refusal } = this.#result;
    const edited = signature !== undefined && signature !== now;
    const view = edited && widgetOf(this.node, "file") ? null : this.#result.view; // It may be of another file.
    const failure = [refusal, error].find((each) => each && (each.signature ?? now) === now);
    this.error.textContent = this.upload?.error ?? failure?.words.replace(FOR_THE_API, "") ?? "";
    const reminder = view && edited && !stage ? "Run again to apply the change." : "";
    this.warning.textContent = this.upload ? "" : this.#warned || reminder;
    this.element.classList.toggle("aia-old", Boolean(view && old));
    this.element.classList.toggle("aia-edited", Boolean(view && edited));
    this.words.replaceChildren(...this.#words(view, stage, old || edited, error));
    if (view && view !== this.#drawn) this.#drawView(view);
    else if (view?.frames) this.frames.drawMarks();
    else if (!view) {
      fill(this.media, this.#file?.media);
      fill(this.body, this.upload?.bar, this.#file && this.media);
    }
    this.#drawn = view;
  }

  #words(view, stage, earlier, error) {
    if (this.upload) return this.upload.words ? [this.upload.words] : [];
    if (stage) return [el("b", {}, "Running."), ` ${stage}`];
    if (!view) return [this.#file?.filename ?? (error ? "" : "Run to see a preview.")];
    const { running, verdict, reasons, note, anchors, made, frames, kind, files } = view;
    const when = earlier ? [el("b", {}, "Earlier run: ")] : [];
    const placed = ` Anchors: ${anchors?.join(", ")}`;
    if (running) return [...when, el("b", {}, error || earlier ? "Not finished." : "Running."), placed];
    if (!verdict) return [...when, note ?? `${made.length} of ${frames} frames made.${placed}`];
    const title = el("b", { className: `aia-${verdict}` }, kind === "saved" ? verdict : `${verdict} so far`);
    const unsaved = kind === "saved" && !files.length ? ". Nothing was written." : "";
    const listed = verdict !== "accepted" && this.frames.timeline; // Under the timeline, each with its remedy.
    const each = view.verdicts?.length && ` (${view.verdicts.join(", ")})`;
    const lost = files?.length && view.losses?.join(". ");
    const losses = lost ? [el("div", { className: "aia-flagged" }, lost)] : [];
    return [...when, title, each || (listed ? "" : `: ${reasons.join("; ")}`), unsaved, ...losses];
  }

  #drawView(view) {
    const { frames } = this;
    const saved = view.files?.length ? savedFiles(view.files, view.token ?? Date.now()) : {};
    const advice = frames.timeline && !view.running && remedyList(view, this.place, (frame) => frames.hold(frame));
    fill(this.media, view.frames && frames.picture.element, saved.media);
    const people = view.people && this.lineup.element;
    const timeline = view.frames && frames.timeline?.element;
    fill(this.body, people, this.media, timeline, view.frames > 1 && frames.controls, advice, saved.links);
    if (view.frames) frames.show(view);
  }
}
