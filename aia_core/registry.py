"""Every engine, by name. To add one, write its module and give it a line in a table here.

A module is imported only when one of its engines is built, so reading these tables costs nothing.
An engine that cannot be had is an error: nothing stands in for it.
"""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from aia_core.errors import InputError
from aia_core.runtime import assets

if TYPE_CHECKING:
    from aia_core.render.skeleton import Body
    from aia_core.runtime.progress import Progress
    from aia_core.settings import Settings
    from aia_core.types.encoder import Encoder
    from aia_core.types.engines import Swapper, Synthesizer, Tracker
    from aia_core.types.identity import Identity
    from aia_core.types.mint import Mint


@dataclass(frozen=True)
class Entry:
    """
    Attributes:
        module, builder: Where the function is that makes the engine. It takes the device, and a swapper's then the
            values of its `settings`. A synthesizer's takes the identity, all the settings and the device.
        settings: The fields of `Settings` that only this engine reads. They are part of the name of a data set's pair.
        regions: What a swapper replaces, or what a synthesizer can carry.
        models, libraries: The files that it downloads, and the optional libraries that it imports.
    """

    module: str
    builder: str = "build"
    settings: tuple[str, ...] = ()
    regions: tuple[str, ...] = ("face",)
    models: tuple[assets.Asset, ...] = ()
    libraries: tuple[str, ...] = ()

    def imported(self) -> ModuleType:
        return importlib.import_module(f"aia_core.{self.module}")

    def build(self, *arguments: object) -> Any:
        return getattr(self.imported(), self.builder)(*arguments)


_ORT = ("onnxruntime",)
_WAN = ("wan_model", "framing", "crop", "longest_pass", "steps", "cfg", "shift", "prompt", "negative")
_TRAINED = ("longest_pass", "steps", "shift", "pose_strength", "checkpoint")

SWAPPERS = {
    "fit": Entry("swappers.fit.swapper", settings=("fit_against",), models=(assets.DLIB_RESNET,)),
    "mesh": Entry("swappers.mesh"),
    "inswapper": Entry(
        "swappers.studio", "inswapper", models=(assets.INSWAPPER, assets.ARCFACE), libraries=(*_ORT, "onnx")
    ),
    "hyperswap": Entry("swappers.studio", "hyperswap", models=(assets.HYPERSWAP, assets.ARCFACE), libraries=_ORT),
    "head": Entry("swappers.head", regions=("head",)),
}
SYNTHESIZERS = {
    "warp": Entry("synthesizers.warp", regions=("face", "head")),
    "wan": Entry("synthesizers.wan.with_diffusers", settings=_WAN),
    "ivs": Entry("synthesizers.ivs.sampler", settings=_TRAINED, libraries=("diffusers", "accelerate", "peft")),
    "student": Entry("synthesizers.ivs.student", settings=_TRAINED),
}
ENCODERS = {
    "sface": Entry("encoders.sface", models=(assets.SFACE,)),
    "dlib": Entry("encoders.dlib_resnet", models=(assets.DLIB_RESNET,)),
    "arcface": Entry("encoders.studio", "arcface", models=(assets.ARCFACE,), libraries=_ORT),
    "auraface": Entry("encoders.studio", "auraface", models=(assets.AURAFACE,), libraries=_ORT),
}
DETECTORS = {
    "mediapipe": Entry("tracking.detect"),
    "scrfd": Entry("tracking.scrfd", models=(assets.SCRFD,), libraries=_ORT),
}
MASKS = {
    "occlusion": Entry("masks.segmentation", "occlusion", models=(assets.XSEG,), libraries=_ORT),
    "parsing": Entry("masks.segmentation", "parsing", models=(assets.BISENET,), libraries=_ORT),
}

DEFAULT_DETECTOR = "mediapipe"
RECOGNIZER = "sface"
"""The encoder that tells people apart, whichever one scores a mint."""
WITNESSES = ("sface", "dlib")
"""The embedded encoders, best first. One of them joins a verdict whose own encoders all drove the engine."""

_TRACKER, _BODY = Entry("tracking.tracker", "MeshTracker"), Entry("tracking.dwpose", models=(assets.DWPOSE,))
_TRIAL = Entry("output.trial", "saved_versions")


def usable(device: str) -> str:
    """The device as torch names it, once it has been seen to work. `auto` takes only CUDA or the CPU."""
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:  # A torch built without CUDA asserts.
        raise InputError(f"device {device!r} cannot be used ({str(error).splitlines()[0][:120]}); try cpu") from None
    return device


def tracker(name: str, device: str, finder: str = DEFAULT_DETECTOR, masks: Sequence[str] = ()) -> "Tracker":
    """With the encoder of that name. The device named here is the one that all later pixel work on the track uses."""
    entries = [_entry(DETECTORS, "finder", finder), *(_entry(MASKS, "masks", mask) for mask in masks)]
    device = usable(device)
    detector, *segmenters = (entry.build(device) for entry in entries)
    return _TRACKER.build(encoder(name, device), encoder(RECOGNIZER, device), device, detector, tuple(segmenters))


def encoder(name: str, device: str) -> "Encoder":
    return _entry(ENCODERS, "encoder", name).build(usable(device))


def certified_encoder(name: str, models: Iterable[str]) -> "Encoder":
    """The encoder of that name, on the weights that a certificate lists among its `models`."""
    if name == "sface" and assets.SFACE_FULL.name in models:
        return Entry("encoders.studio", "sface_full").build("cpu")
    return encoder(name, "cpu")


def swapper(name: str, device: str = "cpu", settings: "Settings | None" = None) -> "Swapper":
    entry = _entry(SWAPPERS, "swapper", name)
    return entry.build(usable(device), *(getattr(settings, own) for own in entry.settings if settings))


def synthesizer(name: str, identity: "Identity", settings: "Settings") -> "Synthesizer":
    return _entry(SYNTHESIZERS, "engine", name).build(identity, settings, usable(settings.device))


def body(device: str) -> "Body | None":
    return _BODY.build(usable(device))


def trial_save(mint: "Mint", frames: Sequence[int], progress: "Progress") -> "Iterable[Mint]":
    """The loop's view of the way out, which lies above it."""
    return _TRIAL.build(mint, frames, progress)


def optional_models() -> tuple[assets.Asset, ...]:
    """The files that engines download when they are asked for, beyond the embedded ones."""
    entries = [entry for table in (DETECTORS, ENCODERS, SWAPPERS, SYNTHESIZERS, MASKS) for entry in table.values()]
    declared = (asset for entry in (*entries, _BODY) for asset in entry.models)
    return tuple(asset for asset in dict.fromkeys(declared) if asset not in assets.ALL)


def check_pairing(swapper: str, engine: str) -> None:
    """Refuse a synthesizer that cannot carry what the swapper replaces."""
    (region,) = _entry(SWAPPERS, "swapper", swapper).regions
    able = [name for name, entry in SYNTHESIZERS.items() if region in entry.regions]
    if engine not in able:
        raise InputError(
            f"the {engine} engine makes only the face; use the {able[0]} engine with the {swapper} swapper"
        )


def _entry(table: Mapping[str, Entry], setting: str, name: str) -> Entry:
    if name not in table:
        raise InputError(f"{setting} is {name!r}; use {' or '.join(table)}")
    return table[name]
