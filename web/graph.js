// The open workflow's nodes. A place is a node with the subgraph nodes that it lies in, and the id that it runs under.
import { app } from "../../scripts/app.js";
import { widgetOf } from "./dom.js";

export const activeWorkflow = () => app.extensionManager?.workflow?.activeWorkflow;
export const isOurs = (node) => Boolean(node.constructor.nodeData?.category?.startsWith("AIA/"));
export const isActive = ({ node, within }) => [node, ...within].every(({ mode }) => mode === LiteGraph.ALWAYS);

const placeOf = (node, within) => ({ node, within, id: [...within, node].map(({ id }) => id).join(":") });

export function allNodes(graph = app.rootGraph, within = []) {
  return graph.nodes.flatMap((node) =>
    node.subgraph ? allNodes(node.subgraph, [...within, node]) : [placeOf(node, within)],
  );
}

/** Two uses of one subgraph share its nodes. Only the first is `shown`. */
export function ourNodes() {
  const places = allNodes().filter(({ node }) => isOurs(node));
  return places.map((place) => ({ ...place, shown: places.find(({ node }) => node === place.node) === place }));
}

/** A place and all that feeds it, nearest first. A subgraph counts whole. The input `except` is not followed. */
function upstream(start, except) {
  const found = new Map([[start.id, start]]);
  for (const { node, within } of found.values()) {
    const sources = (node.inputs ?? []).flatMap(({ name, link }) => {
      const wire = name === except ? null : node.graph?.getLink(link);
      if (wire?.originIsIoNode) return [placeOf(within.at(-1), within.slice(0, -1))];
      const source = wire && node.graph.getNodeById(wire.origin_id);
      if (!source) return [];
      return [placeOf(source, within), ...(source.subgraph ? allNodes(source.subgraph, [...within, source]) : [])];
    });
    for (const source of sources) if (!found.has(source.id)) found.set(source.id, source);
  }
  return [...found.values()];
}

/** The values that a run would send. Hidden widgets are left out: Painter, for one, sets its own after a run. */
export function valuesOf(node) {
  const sent = (node.widgets ?? []).filter((w) => w.serialize !== false && w.options?.serialize !== false);
  return Object.fromEntries(sent.filter((w) => !w.options?.hidden).map((w) => [w.name, w.value]));
}

/** Text that changes whenever an edit would change this node's result. */
export function signature(place) {
  const wires = (node) => (node.inputs ?? []).map(({ link }) => node.graph?.getLink(link)?.origin_slot);
  const values = (node) => ({ ...valuesOf(node), person_pick: undefined }); // It only follows `person`.
  return JSON.stringify(upstream(place).map(({ id, node }) => [id, node.mode, wires(node), values(node)]));
}

/** The node whose widget of this name decides the result at a place, leaving aside other people's swaps. */
export function settingNode(place, name) {
  const decides = (each) => isOurs(each.node) && isActive(each) && widgetOf(each.node, name);
  return upstream(place, "others").find(decides)?.node;
}

/** The hash of the clip that reaches a place, as its LoadClip knows it. Empty until that has consent. */
export function clipHash(place) {
  const loader = place && settingNode(place, "frames");
  return loader ? widgetOf(loader, "consent_sha256").value : "";
}
