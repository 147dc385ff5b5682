// One frame of a preview, with a wipe between real and minted where it has both.
import { api } from "../../scripts/api.js";
import { el } from "./dom.js";

export class Picture {
  #wanted = null;
  #loading = false;

  constructor() {
    this.real = el("img", { className: "aia-real", alt: "", draggable: false });
    this.minted = el("img", { className: "aia-minted", alt: "", draggable: false });
    this.notice = el("div", { className: "aia-notice" });
    const tags = el("div", { className: "aia-tags" }, el("span", {}, "real"), el("span", {}, "AI-generated"));
    const wipe = el("div", { className: "aia-wipe" }, this.minted, el("div", { className: "aia-edge" }), tags);
    this.element = el("div", { className: "aia-picture" }, this.real, wipe, this.notice);
    this.element.onpointermove = ({ clientX }) => {
      const { left, width } = this.element.getBoundingClientRect();
      this.element.style.setProperty("--wipe", `${(100 * (clientX - left)) / width}%`);
    };
  }

  /** Only the latest frame asked for is fetched next, so fast scrubbing builds no queue. */
  async show(token, frame, minted) {
    this.#wanted = { token, frame, minted };
    if (this.#loading) return;
    this.#loading = true;
    while (this.#wanted) {
      const wanted = this.#wanted;
      this.#wanted = null;
      const notice = await this.#load(wanted).then(() => "", (error) => error.message);
      this.notice.textContent = this.#wanted ? "" : notice; // A running loop has often replaced what was asked for.
    }
    this.#loading = false;
  }

  async #load({ token, frame, minted }) {
    const sides = minted ? ["real", "minted"] : ["real"];
    const blobs = await Promise.all(
      sides.map(async (side) => {
        const response = await api.fetchApi(`/aia/view/${encodeURIComponent(token)}/${side}/${Number(frame)}`);
        if (response.status === 204) throw new Error("Run again to see the frames.");
        if (!response.ok) throw new Error(await response.text());
        return response.blob();
      }),
    );
    sides.forEach((side, index) => {
      URL.revokeObjectURL(this[side].src);
      this[side].src = URL.createObjectURL(blobs[index]);
    });
    this.element.classList.toggle("aia-both", minted);
    this.element.dataset.frame = frame;
  }
}
