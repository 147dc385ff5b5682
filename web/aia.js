// Attaches the pack's widgets to its nodes, and hands them what the server sends.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { Consent } from "./consent.js";
import { after, el } from "./dom.js";
import { addUpload } from "./upload.js";
import { Viewer } from "./viewer.js";

const parts = new WeakMap();

/** A node inside a subgraph runs under an id such as "12:3". */
function partsOf(id) {
  let node;
  for (const step of String(id).split(":")) node = (node?.subgraph ?? app.rootGraph).getNodeById(step);
  return parts.get(node);
}

/** The canvas renderer ignores the schema's `advanced`, and leaves a gap where a widget is tucked away. */
function tuckAway(node) {
  for (const widget of node.widgets) widget.advanced = widget.options?.advanced;
  node.getLayoutWidgets = () => node.widgets.filter((w) => !w.hidden && (node.showAdvanced || !w.advanced));
}

app.registerExtension({
  name: "aia",

  setup() {
    document.head.append(el("link", { rel: "stylesheet", href: new URL("aia.css", import.meta.url).href }));
    api.addEventListener("aia.view", ({ detail }) => partsOf(detail.node)?.viewer.show(detail.view));
    api.addEventListener("aia.consent", ({ detail }) => partsOf(detail.node)?.consent?.refused(detail.sha256));
    for (const event of ["execution_interrupted", "execution_error"]) {
      api.addEventListener(event, ({ detail }) => partsOf(detail.node_id)?.viewer.stopped());
    }
  },

  // The editor restores a workflow's outputs this way when its tab is opened again.
  onNodeOutputsUpdated(outputs) {
    for (const [id, output] of Object.entries(outputs)) if (output?.aia) partsOf(id)?.viewer.show(output.aia[0]);
  },

  nodeCreated(node) {
    const definition = node.constructor.nodeData;
    if (definition?.category !== "AIA") return;
    const suffixes = definition.input.required.file?.[1].aia_upload;
    if (suffixes) addUpload(node, suffixes);
    const viewer = new Viewer(node);
    parts.set(node, { viewer, consent: definition.input.required.consent && new Consent(node, viewer) });
    after(node, "onExecuted", (output) => output?.aia && viewer.show(output.aia[0]));
    tuckAway(node);
    node.setSize([Math.max(node.size[0], viewer.width), node.computeSize()[1]]);
  },
});
