"""What this installation can do, found by trying it, with the fix for whatever it cannot."""

import importlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from aia_core import registry
from aia_core.errors import cause_of
from aia_core.runtime import assets, fetch
from aia_core.runtime.libraries import FIXES

OK, ABSENT, PROBLEM = "ok", "absent", "problem"

_RUNTIMES = ("onnxruntime", "onnxruntime-gpu", "onnxruntime-directml", "onnxruntime-rocm", "onnxruntime-openvino")
_OPENCVS = ("opencv-contrib-python", "opencv-contrib-python-headless", "opencv-python", "opencv-python-headless")


@dataclass(frozen=True)
class Finding:
    """`absent` is for what only some engines need, or what is downloaded on first use."""

    state: str
    subject: str
    detail: str
    fix: str = ""


def findings() -> Iterator[Finding]:
    """Nothing is downloaded or changed, and a library that fails to import is a finding like any other."""
    yield (torch := _library("torch", PROBLEM, "install torch as pytorch.org describes for this machine"))
    yield (opencv := _opencv())
    yield _library("ai_edge_litert", PROBLEM, "pip install ai-edge-litert")
    if torch.state == OK:
        device, finding = _device()
        yield finding
        yield _runtime(device)
    yield from (_library(name, ABSENT, fix) for name, fix in FIXES.items() if name != "onnxruntime")
    yield Finding(OK, "model folders", ", ".join(str(folder) for folder in fetch.model_folders()))
    yield from map(_model, assets.ALL)
    if torch.state == opencv.state == OK:  # The engines, which declare these, import both.
        yield from map(_model, registry.optional_models())


def _library(name: str, if_missing: str, fix: str) -> Finding:
    try:
        return Finding(OK, name, getattr(importlib.import_module(name), "__version__", "installed"))
    except Exception as error:  # A half-overwritten native library fails in any way at all.
        if isinstance(error, ModuleNotFoundError) and error.name == name:
            return Finding(if_missing, name, "not installed", fix)
        return Finding(PROBLEM, name, f"fails to import: {cause_of(error)}", fix)


def _installed(names: tuple[str, ...]) -> dict[str, str]:
    versions = {}
    for name in names:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return versions


def _keep_one(names: list[str], kept: str) -> str:
    return f"pip uninstall -y {' '.join(names)}, then pip install {kept}" if names else f"pip install {kept}"


def _opencv() -> Finding:
    """Several builds can share cv2's folder in peace, as long as it imports and the richest has kept its modules."""
    builds = _installed(_OPENCVS)
    fix = _keep_one(list(builds), next(iter(builds), _OPENCVS[-1]))
    found = _library("cv2", PROBLEM, fix)
    if found.state != OK:
        return found
    import cv2

    if any("contrib" in name for name in builds) and not hasattr(getattr(cv2, "ximgproc", None), "guidedFilter"):
        return Finding(PROBLEM, "cv2", f"{' and '.join(builds)} have overwritten each other", fix)
    return Finding(OK, "cv2", f"{found.detail}, from {' and '.join(builds) or 'outside pip'}")


def _device() -> tuple[str, Finding]:
    import torch

    if torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").sum().item()
        except RuntimeError as error:
            return "cpu", Finding(PROBLEM, "device", str(error).splitlines()[0], "install a torch built for this card")
        card = torch.cuda.get_device_properties(0)
        return "cuda", Finding(OK, "device", f"cuda: {card.name}, {card.total_memory / 2**30:.0f} GB")
    if shutil.which("nvidia-smi"):
        fix = "update the NVIDIA driver" if torch.version.cuda else "install a CUDA build of torch from pytorch.org"
        return "cpu", Finding(PROBLEM, "device", "there is an NVIDIA driver, but torch can use only the CPU", fix)
    return "cpu", Finding(OK, "device", "cpu: enough for the warp engine; Wan needs a GPU in practice")


def _runtime(device: str) -> Finding:
    """A provider can be listed and still fail to start, so a session is opened to see which one it really gets."""
    builds = _installed(_RUNTIMES)
    fix = _keep_one(list(builds), "onnxruntime-gpu" if device == "cuda" else "onnxruntime")
    found = _library("onnxruntime", ABSENT, fix)
    if found.state != OK:
        return found
    from onnxruntime.datasets import get_example

    from aia_core.runtime import sessions

    provider = sessions.open_session(Path(get_example("sigmoid.onnx")), device).get_providers()[0]
    detail = f"{found.detail}, running on {provider}"
    if len(builds) > 1:
        return Finding(PROBLEM, "onnxruntime", f"{detail}; {' and '.join(builds)} overwrite each other", fix)
    if device == "cuda" and provider == sessions.CPU:
        fix = "install the onnxruntime-gpu made for torch's version of CUDA" if "onnxruntime-gpu" in builds else fix
        return Finding(PROBLEM, "onnxruntime", f"{detail}, although torch has a GPU", fix)
    return Finding(OK, "onnxruntime", detail)


def _model(asset: assets.Asset) -> Finding:
    file = fetch.locate(asset)
    if file is None:
        unasked = "used if present" if asset == assets.DWPOSE else "downloaded on first use"
        return Finding(ABSENT, asset.name, f"{asset.purpose}; {unasked}", (asset.folders and asset.url) or "")
    if not fetch.sound(asset, file):
        return Finding(PROBLEM, asset.name, f"{file} is damaged or is another file", "delete it")
    differs = asset.sha256 and fetch.digest(file) != asset.sha256
    return Finding(OK, asset.name, f"{file}{', which is not the export that is pinned' if differs else ''}")
