// One list of all that the open workflow lacks: the files of the host's loaders, the pack's models, and libraries.
import { api } from "../../scripts/api.js";
import { el } from "./dom.js";
import { allNodes, isActive, isOurs, valuesOf } from "./graph.js";

const panel = el("aside", { className: "aia-missing", ariaLabel: "Missing files" });
let asked = 0;

/** A loader in a template names its file's address and folder. */
function hostFiles(node) {
  const absent = ({ name }) => node.widgets?.some((w) => w.value === name && w.options.values?.includes?.(name) === false);
  return (node.properties.models ?? []).filter(absent).map((model) => ({ ...model, folder: `models/${model.directory}` }));
}

function row({ name, url, folder, downloads, licence }) {
  const link = /^https:\/\//.test(url) ? el("a", { href: url, target: "_blank", rel: "noreferrer" }, name) : name;
  const cells = [link, folder, downloads ? "downloaded when you run" : "download it yourself", licence ?? ""];
  return el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
}

async function ask(nodes) {
  const body = JSON.stringify(nodes.map((node) => ({ class_type: node.comfyClass, inputs: valuesOf(node) })));
  return (await api.fetchApi("/aia/missing", { method: "POST", body })).json();
}

export async function listMissing() {
  const [nodes, turn] = [allNodes().filter(isActive).map(({ node }) => node), ++asked];
  panel.remove();
  if (!nodes.some(isOurs)) return;
  const theirs = nodes.flatMap(hostFiles);
  const { models, libraries } = await ask(nodes.filter(isOurs));
  const files = [...theirs, ...models];
  // The small embedded models arrive with the first run, and are not worth an interruption by themselves.
  if (turn !== asked || (files.every(({ embedded, downloads }) => embedded && downloads) && !libraries.length)) return;
  const titles = el("tr", {}, ...["File", "Folder", "How", "Licence"].map((title) => el("th", {}, title)));
  panel.replaceChildren(
    el("header", {}, el("b", {}, "This workflow needs"), el("button", { onclick: () => panel.remove() }, "Close")),
    ...(files.length ? [el("table", {}, titles, ...files.map(row))] : []),
    ...libraries.map((sentence) => el("p", {}, `${sentence}. Use ComfyUI's own Python, and restart it.`)),
  );
  document.body.append(panel);
}
