// Attaches the pack's widgets to its nodes, and keeps them in step with the workflow that is open.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { applyTextReplacements } from "../../scripts/utils.js";
import { Consent } from "./consent.js";
import { after, around, el, widgetOf } from "./dom.js";
import { activeWorkflow, isOurs, ourNodes } from "./graph.js";
import { listMissing } from "./missing.js";
import { Results } from "./results.js";
import { openReadably, sortTemplates } from "./templates.js";
import { addUpload } from "./upload.js";
import { Viewer } from "./viewer.js";

const parts = new WeakMap();
const leaving = new Set(); // For each graph that is loading, the tab that was open before it.

/** Draw one node's result in the open workflow, or every node's. */
function show(only) {
  if ([...leaving].some(({ tab }) => tab === activeWorkflow())) return; // The graph is already another tab's.
  for (const place of ourNodes()) {
    if (!place.shown || (only !== undefined && place.id !== only)) continue;
    const { viewer, consent } = parts.get(place.node);
    const result = results.of(place);
    consent?.update(result);
    viewer.update(result, place);
  }
}

const results = new Results(show);

/** The canvas renderer ignores the schema's `advanced`, and leaves a gap where a widget is tucked away. */
function tuckAway(node) {
  for (const widget of node.widgets) widget.advanced = widget.options?.advanced;
  node.getLayoutWidgets = () => node.widgets.filter((w) => !w.hidden && (node.showAdvanced || !w.advanced));
}

app.registerExtension({
  name: "aia",

  init() {
    document.head.append(el("link", { rel: "stylesheet", href: new URL("aia.css", import.meta.url).href }));
    results.listen(listMissing);
    sortTemplates();
    api.addEventListener("graphChanged", () => show());
    // Opening a workflow, switching tabs and undoing all come this way. The host's own hook fires before the tab changes.
    around(app, "loadGraphData", async (load, graph, clean, restoreView, workflow, options) => {
      const turn = { tab: activeWorkflow() };
      leaving.add(turn);
      try {
        return await load();
      } finally {
        leaving.delete(turn);
        if (options?.openSource === "template") openReadably(graph);
        if (clean !== false) listMissing();
        show();
      }
    });
  },

  onNodeOutputsUpdated(outputs) {
    results.restore(outputs);
  },

  loadedGraphNode(node) {
    if (node.properties.aia_note) node.widgets[0].element?.classList.add("aia-note"); // Larger than the host's type.
  },

  nodeCreated(node) {
    if (!isOurs(node)) return;
    const inputs = node.constructor.nodeData.input.required;
    const suffixes = inputs.file?.[1].aia_upload;
    const button = suffixes && node.addWidget("button", "upload", null, () => {}, { serialize: false });
    const viewer = new Viewer(node);
    if (button) addUpload(node, button, viewer, suffixes);
    parts.set(node, { viewer, consent: inputs.consent && new Consent(node, viewer) });
    for (const widget of node.widgets) after(widget, "callback", () => show());
    after(node, "onAdded", () => queueMicrotask(show));
    for (const widget of [widgetOf(node, "folder"), widgetOf(node, "save_as")].filter(Boolean)) {
      widget.serializeValue = () => widget.value.replace(/%[^%.]+\.[^%.]+%/g, (form) => applyTextReplacements(app, form));
    }
    // The viewer shows the node's files. The host would show them again, and go on doing so after a run that has none.
    Object.assign(node, { hideOutputImages: true, onDrawBackground() {} });
    tuckAway(node);
    node.setSize([Math.max(node.size[0], viewer.width), node.computeSize()[1]]);
  },
});
