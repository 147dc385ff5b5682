// How the pack's templates are listed and opened.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { around } from "./dom.js";
import { ourNodes } from "./graph.js";

const FIRST = "first_swap";

/** The server lists them in the disk's order. By name, the one to start with comes first. */
export function sortTemplates() {
  around(api, "getWorkflowTemplates", async (get) => {
    const packs = await get();
    Object.values(packs).find((names) => names.includes(FIRST))?.sort();
    return packs;
  });
}

/** The host fits a whole template in the window, where no text is drawn. Ours are saved on a view of their start. */
export function openReadably(graph) {
  const { ds } = app.canvas;
  const saved = graph?.extra?.ds;
  if (!ourNodes().length || !(ds.scale < saved?.scale)) return;
  Object.assign(ds, { scale: saved.scale, offset: [...saved.offset] });
  app.canvas.setDirty(true, true);
}
