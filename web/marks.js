// Pins and vetoes. They live in two ordinary text widgets, as in "3, 10-12"; this only reads and edits those.
import { setWidget, widgetOf } from "./dom.js";

const OTHER = { pins: "vetoes", vetoes: "pins" };

/** A widget's frames, however long the clip that is shown, and its words that are not frames. */
function read(node, name) {
  const [frames, others] = [new Set(), []];
  const words = String(widgetOf(node, name)?.value ?? "").replace(/\s*[-–]\s*/g, "-").split(/[\s,;]+/);
  for (const word of words.filter(Boolean)) {
    const [, first, last = first] = word.match(/^(\d{1,6})(?:-(\d{1,6}))?$/) ?? [];
    if (!(+first <= +last)) others.push(word);
    for (let frame = +first; frame <= +last; frame++) frames.add(frame);
  }
  return { frames, others };
}

export const marked = (node, name) => read(node, name).frames;

/** Frames as [first, last] runs. */
export function runs(frames) {
  const found = [];
  for (const frame of [...frames].sort((a, b) => a - b)) {
    if (found.at(-1)?.[1] === frame - 1) found.at(-1)[1] = frame;
    else found.push([frame, frame]);
  }
  return found;
}

/** Put a pin or a veto on a frame, or take it off. A frame cannot have both. */
export function mark(node, name, frame, on) {
  const { frames, others } = read(node, name);
  if (frames.has(frame) === on) return;
  if (on) mark(node, OTHER[name], frame, false);
  frames[on ? "add" : "delete"](frame);
  setWidget(node, name, [...runs(frames).map(([a, b]) => (a === b ? a : `${a}-${b}`)), ...others].join(", "));
}

/** Why a new pin or veto on this frame could do nothing, if it could not. */
export function objection({ untracked, fixed }, frame) {
  if (untracked.includes(frame)) return `The subject is not tracked in frame ${frame}.`;
  return fixed?.[frame] && `Frame ${frame} is always an anchor, because ${fixed[frame]}.`;
}
