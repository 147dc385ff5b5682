// Ties a loader's consent to one file's hash, and withdraws it when the file changes. The server checks it again.
import { api } from "../../scripts/api.js";
import { after, isLive, widgetOf } from "./dom.js";
import { clipHash } from "./graph.js";
import { UNFINISHED } from "./upload.js";

const NOT_GIVEN = "not given";
const WIRES = ["IMAGE", "VIDEO"];

export class Consent {
  /** It has the hash of what last arrived on a wire, which only a run can tell. */
  #result = {};
  #asked = 0;

  constructor(node, viewer) {
    Object.assign(this, { node, viewer });
    after(widgetOf(node, "consent"), "callback", () => (this.binding = this.#bind()));
    if (widgetOf(node, "file")) after(widgetOf(node, "file"), "callback", () => this.#review());
    after(node, "onAdded", () => setTimeout(() => this.#review())); // By then a workflow has set its values and links.
    after(node, "onConnectionsChange", (side, slot, connected, link, input) => {
      if (!WIRES.includes(input?.type)) return;
      delete this.#result.arrived;
      setTimeout(() => this.#review());
    });
    // Hashing a large clip takes a moment, and a run that is queued meanwhile must wait for it.
    const hash = widgetOf(node, "consent_sha256");
    hash.serializeValue = () => Promise.resolve(this.binding).then(() => hash.value);
  }

  /** If the server has stopped a run for want of consent, and nothing was edited since, ask for it again. */
  update(result) {
    const { refused, arrived, now } = result;
    this.#result = result;
    delete result.refused;
    if (refused === now && arrived !== this.#value("consent_sha256")) this.#withdraw();
  }

  #value(name) {
    return widgetOf(this.node, name)?.value;
  }

  get #takesClip() {
    return this.node.inputs.some(({ type }) => type === "AIA_CLIP");
  }

  get #wired() {
    if (!widgetOf(this.node, "file")) return true;
    return this.node.inputs.some((input) => input.link != null && [...WIRES, "COMBO"].includes(input.type));
  }

  async #sha256() {
    if (this.#wired) return this.#takesClip ? clipHash(this.viewer.place) : this.#result.arrived;
    if (this.#value("file") === UNFINISHED) return null;
    const response = await api.fetchApi(`/aia/sha256?${new URLSearchParams({ file: this.#value("file") })}`);
    return (await response.json()).sha256;
  }

  async #bind() {
    const [file, given] = [this.#value("file"), this.#value("consent") !== NOT_GIVEN];
    this.#asked++;
    const sha256 = given ? await this.#sha256() : null;
    if (!isLive(this.node)) return;
    if (file !== this.#value("file")) return this.#withdraw();
    widgetOf(this.node, "consent_sha256").value = sha256 ?? "";
    if (!given) this.viewer.warn("Consent is needed before this can be used.");
    else if (sha256) this.viewer.warn("");
    else if (this.#takesClip) this.viewer.warn("Connect a LoadClip that has its consent, then choose this again.");
    else this.viewer.warn(this.#wired ? "Run once to see what arrives, then give consent." : "This file is missing.");
  }

  async #review() {
    if (!isLive(this.node)) return;
    this.viewer.showFile(null);
    if (this.#wired) return;
    const [asked, file] = [++this.#asked, this.#value("file")];
    const sha256 = await this.#sha256();
    if (!isLive(this.node)) return; // Its tab was left meanwhile.
    if (file === this.#value("file") && sha256) this.viewer.showFile(file, sha256);
    if (asked !== this.#asked) return; // The user has chosen again meanwhile.
    if (sha256 !== this.#value("consent_sha256")) this.#withdraw();
    if (!sha256 && file !== UNFINISHED) this.viewer.warn("This file is not on this machine. Upload it, or choose another.");
  }

  #withdraw() {
    const had = this.#value("consent_sha256") !== "";
    widgetOf(this.node, "consent").value = NOT_GIVEN;
    for (const name of ["sha256", ...(had ? ["reference", "expires"] : [])]) {
      widgetOf(this.node, `consent_${name}`).value = "";
    }
    this.viewer.warn(had ? "The consent was for another file. Give it again." : "Choose the basis of consent.");
    this.node.setDirtyCanvas(true);
  }
}
