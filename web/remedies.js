// Under a flagged mint: each reason, its worst frame, what to do, and a button that does it where one can.
import { el, setWidget } from "./dom.js";
import { settingNode } from "./graph.js";
import { mark } from "./marks.js";

function changeButton({ label, setting, value }, place) {
  const node = settingNode(place, setting);
  const isMark = ["pins", "vetoes"].includes(setting);
  const onclick = () => (isMark ? mark(node, setting, value, true) : setWidget(node, setting, value));
  return node && el("button", { onclick, title: `Changes ${setting} on ${node.title}.` }, label);
}

export function remedyList({ remedies = [], remarks = [], others = [] }, place, goTo) {
  const rows = remedies.map(({ reason, worst, advice, changes }) => {
    const show = worst !== null && el("button", { onclick: () => goTo(worst) }, `Show ${worst}`);
    const buttons = [show, ...changes.map((change) => changeButton(change, place))];
    return el("li", {}, el("span", {}, `${reason}.`), " ", advice, ...buttons.filter(Boolean));
  });
  const theirs = others.map((reason) => el("li", {}, el("span", {}, reason), " Their AddPerson node has the remedy."));
  return el("ul", { className: "aia-remedies" }, ...remarks.map((remark) => el("li", {}, remark)), ...rows, ...theirs);
}
