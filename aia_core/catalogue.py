"""Engines by name. One that is asked for and cannot be had is an error: nothing stands in for it."""

import torch

from aia_core.engines import Swapper, Synthesizer, Tracker
from aia_core.errors import InputError
from aia_core.faces.encoder import Encoder
from aia_core.faces.tracker import MeshTracker
from aia_core.referees.dlib_resnet import DlibEncoder
from aia_core.settings import check
from aia_core.swap.mesh import MeshSwapper
from aia_core.synth.warp import WarpSynthesizer


def tracker(encoder: str, device: str) -> Tracker:
    """The device named here is the one that all later pixel work on the track uses."""
    return MeshTracker(_encoder(encoder, device), device)


def encoder(name: str, device: str) -> Encoder:
    return _encoder(name, device)


def _encoder(name: str, device: str) -> Encoder:
    check(encoder=name)
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:  # A torch built without CUDA asserts.
        raise InputError(f"device {device!r} cannot be used ({str(error).splitlines()[0][:120]}); try cpu") from None
    return {"dlib": DlibEncoder}[name](device)


def swapper(name: str) -> Swapper:
    check(swapper=name)
    return {"mesh": MeshSwapper}[name]()


def synthesizer(name: str) -> Synthesizer:
    check(engine=name)
    return {"warp": WarpSynthesizer}[name]()
