// Files in ComfyUI's folders, shown or linked.
import { api } from "../../scripts/api.js";
import { el } from "./dom.js";

const address = (file) => api.apiURL(`/view?${new URLSearchParams(file)}`);

/** The browser plays what it can of a file. */
export function player(file) {
  const still = /\.(png|jpe?g|webp|gif|bmp|tiff?)( \[\w+\])?$/i.test(file.filename);
  const media = el(still ? "img" : "video", { className: "aia-file", controls: true, muted: true, loop: true });
  media.onerror = () => media.remove();
  media.src = address(file);
  return media;
}

/** A freed name is used again, so `version` keeps the browser from showing the file that had it before. */
export function savedFiles(files, version) {
  const fresh = files.map((file) => ({ ...file, version }));
  const links = fresh.map((file) => el("a", { href: address(file), target: "_blank" }, file.filename));
  const result = fresh.find(({ filename }) => !["report.png", "certificate.json"].includes(filename));
  return {
    links: el("div", { className: "aia-links" }, `output/${files[0].subfolder}`.replace(/\/\.$/, ""), ...links),
    media: result && player(result),
  };
}
