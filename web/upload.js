// Upload, by button or by drop. The host's own would look for the samples in the input folder, and keep a file's name.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { el, setWidget, widgetOf } from "./dom.js";

export function addUpload(node, suffixes) {
  const suffixOf = (file) => suffixes.find((suffix) => file.name.toLowerCase().endsWith(suffix));
  const complain = (detail) => app.extensionManager.toast.add({ severity: "error", summary: "Upload failed", detail });

  async function upload(file) {
    if (!suffixOf(file)) return complain(`Use one of ${suffixes.join(" ")}`);
    // A file's name is often a person's, and would be saved in the workflow. The host numbers the ones that collide.
    const body = new FormData();
    body.append("image", file, (node.comfyClass === "LoadClip" ? "clip" : "photo") + suffixOf(file));
    const response = await api.fetchApi("/upload/image", { method: "POST", body });
    if (response.status === 413) return complain("The file is too large to upload. Copy it into the input folder.");
    if (!response.ok) return complain(response.statusText);
    const { name } = await response.json();
    const { values } = widgetOf(node, "file").options;
    if (!values.includes(name)) values.push(name);
    setWidget(node, "file", name);
  }

  const choose = () => {
    const input = el("input", { type: "file", accept: suffixes.join(), onchange: () => upload(input.files[0]) });
    input.click();
  };
  node.addWidget("button", "upload", null, choose, { serialize: false }).serialize = false;
  node.onDragOver = (event) => event.dataTransfer.types.includes("Files");
  node.onDragDrop = (event) => {
    const file = [...event.dataTransfer.files].find(suffixOf);
    if (file) upload(file);
    return Boolean(file);
  };
}
