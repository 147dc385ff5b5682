// The timeline: the score curves with their limits, and what happened at each frame.
import { el, svg } from "./dom.js";
import { runs } from "./marks.js";

const [LEFT, RIGHT, TOP, BOTTOM, GAP] = [38, 8, 14, 26, 10];
const KEY = {
  anchor: "anchor, guard",
  pin: "pin",
  veto: "veto",
  cut: "cut",
  untracked: "untracked",
  failing: "fails",
  worst: "worst",
};
const REST = 250; // Milliseconds for which the pointer must stay on a frame to hold it.
const PANELS = {
  identity: { title: "likeness to the photo (grey: to the clip's own face)", symbol: "τ" },
  expression: { title: "expression error", symbol: "limit" },
  spectral: { title: "skin detail, minted to real", symbol: "±ε", twoSided: true },
};

export class Timeline {
  /** The pointer shows each frame that it passes, holds one that it rests on, and shows the held one on leaving. */
  constructor({ onPass, onHold, onLeave, onClick }) {
    this.chart = svg("svg");
    const plot = el("div", { className: "aia-plot" }, this.chart);
    const key = Object.entries(KEY).map(([name, words]) => el("span", { className: `aia-key-${name}` }, words));
    this.element = el("div", { className: "aia-timeline" }, plot, el("div", { className: "aia-key" }, ...key));
    let resting, last;
    plot.onpointermove = (event) => {
      const frame = this.#frameAt(event);
      onPass(frame);
      if (last && last.frame === frame && Math.abs(event.clientY - last.y) < 4) return; // A hand is never quite still.
      last = { frame, y: event.clientY };
      clearTimeout(resting);
      resting = setTimeout(() => onHold(frame), REST);
    };
    plot.onpointerleave = () => {
      clearTimeout(resting);
      last = null;
      onLeave();
    };
    plot.onclick = (event) => onClick(this.#frameAt(event), event.shiftKey || event.altKey);
    new ResizeObserver(() => this.view && this.draw(this.view, this.marks)).observe(plot);
  }

  #x(frame) {
    return LEFT + (frame + 0.5) * this.step;
  }

  #frameAt({ clientX }) {
    const { left, width } = this.chart.getBoundingClientRect(); // On screen, so scaled by the graph's zoom.
    const frame = Math.floor((((clientX - left) / width) * this.width - LEFT) / this.step);
    return Math.min(Math.max(frame, 0), this.view.frames - 1);
  }

  draw(view, marks) {
    const { clientWidth: width, clientHeight: height } = this.chart.parentElement;
    Object.assign(this, { view, marks, width, step: (width - LEFT - RIGHT) / view.frames });
    if (width <= LEFT + RIGHT || height <= TOP + BOTTOM + GAP) return; // Collapsed, or not laid out yet.
    const floor = height - BOTTOM;
    const band = (kind, [first, last], y = TOP, height = floor - TOP) =>
      svg("rect", { class: kind, x: this.#x(first - 0.5), width: (last - first + 1) * this.step, y, height });
    const rule = (kind, frame) => svg("path", { class: kind, d: `M${this.#x(frame)} ${TOP}V${floor}` });
    const channels = Object.keys(PANELS).filter((channel) => view[channel]);
    const tall = (floor - TOP + GAP) / channels.length - GAP;
    const every = [1, 2, 5].flatMap((n) => [n, n * 10, n * 100, n * 1e3, n * 1e4]).sort((a, b) => a - b);
    const stride = every.find((frames) => frames * this.step > 34) ?? view.frames;
    const ticks = Array.from({ length: Math.ceil(view.frames / stride) }, (_, index) => index * stride);
    const remedies = view.remedies ?? [];
    [this.cursor, this.holder] = [rule("cursor", -0.5), rule("held", -0.5)];
    this.chart.replaceChildren(
      band("ground", [0, view.frames - 1]),
      ...runs(view.guarded).map((run) => band("guard", run)),
      ...runs(view.untracked).map((run) => band("untracked", run)),
      ...runs(marks.vetoes).map((run) => band("veto", run)),
      ...runs(new Set(remedies.flatMap(({ frames }) => frames))).map((run) => band("failing", run, floor + 2, 4)),
      ...remedies
        .filter(({ worst }) => worst !== null)
        .map(({ worst }) => svg("path", { class: "worst", d: `M${this.#x(worst)} ${floor - 6}l6 12h-12z` })),
      ...view.cuts.map((frame) => rule("cut", frame - 0.5)),
      ...view.anchors.map((frame) => rule("anchor", frame)),
      ...[...marks.pins].map((f) => svg("path", { class: "pin", d: `M${this.#x(f)} ${floor}V${TOP}l-5-10h10l-5 10` })),
      ...channels.flatMap((channel, index) => this.#panel(channel, TOP + index * (tall + GAP), tall)),
      ...ticks.map((frame) => svg("text", { x: this.#x(frame), y: height - 6, "text-anchor": "middle" }, frame)),
      this.cursor,
      this.holder,
    );
    this.point(this.frame, this.held);
  }

  point(frame = 0, held = 0) {
    Object.assign(this, { frame, held });
    this.cursor?.setAttribute("transform", `translate(${(frame + 0.5) * this.step})`);
    this.holder?.setAttribute("transform", `translate(${(held + 0.5) * this.step})`);
  }

  #panel(channel, top, tall) {
    const { scores, source = [], limit } = this.view[channel];
    const { title, symbol, twoSided } = PANELS[channel];
    const limits = twoSided ? [limit, -limit] : [limit];
    const values = [...scores, ...source, ...limits].filter((value) => value !== null);
    const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
    const y = (value) => top + 17 + ((tall - 21) * (most - value)) / (most - least || 1);
    // Each run opens with a step of no length, so that a lone frame shows as a dot.
    const trace = (curve) =>
      curve.map((v, f) => (v === null ? "" : `${curve[f - 1] == null ? "M" : "L"}${this.#x(f)} ${y(v)}h0`)).join("");
    const name = `${symbol} ${limit}`;
    const scale = (value) => svg("text", { x: LEFT - 4, y: y(value) + 3, "text-anchor": "end" }, value.toFixed(2));
    return [
      ...limits.map((value) => svg("path", { class: "limit", d: `M${LEFT} ${y(value)}H${this.width - RIGHT}` })),
      svg("path", { class: "curve source", d: trace(source) }),
      svg("path", { class: `curve ${channel}`, d: trace(scores) }),
      svg("text", { class: channel, x: LEFT + 6, y: top + 11 }, title),
      svg("text", { class: "limit", x: this.width - RIGHT - 6, y: y(limit) - 3, "text-anchor": "end" }, name),
      scale(least),
      scale(most),
    ];
  }
}
