// Pins and vetoes. They live in two ordinary text widgets, as in "3, 10-12"; this only reads and edits those.
import { setWidget, widgetOf } from "./dom.js";

export function marked(node, name, length) {
  const frames = new Set();
  for (const [, first, last] of String(widgetOf(node, name)?.value ?? "").matchAll(/(\d+)(?:\s*[-–]\s*(\d+))?/g)) {
    for (let frame = +first; frame <= Math.min(last ?? first, length - 1); frame++) frames.add(frame);
  }
  return frames;
}

/** Frames as [first, last] runs. */
export function runs(frames) {
  const found = [];
  for (const frame of [...frames].sort((a, b) => a - b)) {
    if (found.at(-1)?.[1] === frame - 1) found.at(-1)[1] = frame;
    else found.push([frame, frame]);
  }
  return found;
}

/** Pin or veto a frame, or undo that. A frame cannot be both. */
export function toggle(node, name, frame, length) {
  const adding = !marked(node, name, length).has(frame);
  for (const each of ["pins", "vetoes"]) {
    const frames = marked(node, each, length);
    if (each === name && adding) frames.add(frame);
    else if (!frames.delete(frame)) continue;
    setWidget(node, each, runs(frames).map(([a, b]) => (a === b ? a : `${a}-${b}`)).join(", "));
  }
}
