// Upload, by button or by drop. The host's own would look for the samples in the input folder, and keep a file's name.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { after, el, isLive, setWidget, widgetOf } from "./dom.js";

/** The loader's file until the upload ends well, so that no run can go ahead with the one before. */
export const UNFINISHED = "(upload not finished)";

/** `fetch` cannot tell how much it has sent. */
function send(request, file, name, onProgress) {
  return new Promise((resolve, reject) => {
    const body = new FormData();
    body.append("image", file, name);
    request.open("POST", api.apiURL("/upload/image"));
    request.setRequestHeader("Comfy-User", api.user);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = () => reject(new Error("the connection to ComfyUI was lost. Upload the file again."));
    request.onload = () => {
      if (request.response?.name) resolve(request.response.name);
      else if (request.status === 413) reject(new Error("the file is too large. Copy it into the input folder."));
      else reject(new Error(`ComfyUI answered ${request.status} ${request.statusText}.`));
    };
    request.send(body);
  });
}

export function addUpload(node, button, viewer, suffixes) {
  const suffixOf = (file) => suffixes.find((suffix) => file.name.toLowerCase().endsWith(suffix));
  const toast = (severity, summary, detail) => app.extensionManager.toast.add({ severity, summary, detail });
  const widget = widgetOf(node, "file");
  let request;

  async function upload(file) {
    if (!suffixOf(file)) return toast("error", "Upload failed", `Use one of ${suffixes.join(" ")}`);
    setWidget(node, "file", UNFINISHED);
    const bar = el("progress", { value: 0 });
    viewer.showUpload({ words: "Uploading…", bar });
    try {
      // A file's name is often a person's, and would be saved in the workflow. The host numbers the ones that collide.
      const anonymous = (node.comfyClass === "LoadClip" ? "clip" : "photo") + suffixOf(file);
      const name = await send((request = new XMLHttpRequest()), file, anonymous, (share) => (bar.value = share));
      if (!widget.options.values.includes(name)) widget.options.values.push(name);
      if (isLive(node)) setWidget(node, "file", name);
      else toast("info", "Upload finished", `Choose ${name} as the loader's file.`); // Its tab was left meanwhile.
    } catch ({ message }) {
      viewer.showUpload({ error: `The upload failed: ${message}` });
      toast("error", "Upload failed", message);
    }
  }

  after(widget, "callback", () => {
    request?.abort();
    viewer.showUpload(null);
  });
  button.serialize = false;
  button.callback = () => {
    const input = el("input", { type: "file", accept: suffixes.join(), onchange: () => upload(input.files[0]) });
    input.click();
  };
  node.onDragOver = (event) => event.dataTransfer.types.includes("Files");
  node.onDragDrop = ({ dataTransfer: { files } }) => {
    const file = [...files].find(suffixOf) ?? files[0];
    if (!file || file.name.endsWith(".json")) return false; // The host opens a workflow.
    upload(file);
    return true;
  };

  // The preview lies over the canvas, which therefore never hears of a drag there.
  const { element } = viewer;
  element.ondragover = (event) => {
    if (element.classList.toggle("aia-dropping", node.onDragOver(event))) event.preventDefault();
  };
  element.ondragleave = () => element.classList.remove("aia-dropping");
  element.ondrop = (event) => {
    element.ondragleave();
    if (!node.onDragDrop(event)) return;
    event.preventDefault();
    event.stopPropagation();
  };
}
