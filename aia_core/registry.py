"""Engines by name. One that is asked for and cannot be had is an error, raised here: nothing stands in for it."""

from collections.abc import Sequence
from pathlib import Path

import torch

from aia_core.encoders.dlib_resnet import DlibEncoder
from aia_core.encoders.studio import arcface, auraface, sface
from aia_core.errors import InputError
from aia_core.masks.segmentation import OcclusionMask, ParsingMask
from aia_core.render.skeleton import Body
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch, locate
from aia_core.runtime.sessions import Net, net
from aia_core.settings import DEFAULTS, TRAINED, Settings, check
from aia_core.swappers.head import HeadSwapper
from aia_core.swappers.mesh import MeshSwapper
from aia_core.swappers.studio import hyperswap, inswapper
from aia_core.synthesizers.ivs.checkpoint import open_checkpoint
from aia_core.synthesizers.ivs.sampler import ivs_synthesizer
from aia_core.synthesizers.ivs.student import Student
from aia_core.synthesizers.wan.synthesizer import WanSynthesizer
from aia_core.synthesizers.wan.with_diffusers import diffusers_sampler
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.tracking.detect import TiledDetector
from aia_core.tracking.dwpose import DWPose
from aia_core.tracking.scrfd import ScrfdDetector
from aia_core.tracking.tracker import MeshTracker
from aia_core.types.encoder import Encoder
from aia_core.types.engines import Swapper, Synthesizer, Tracker
from aia_core.types.identity import Identity


def usable(device: str) -> str:
    """The device as torch names it, once it has been seen to work."""
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:  # A torch built without CUDA asserts.
        raise InputError(f"device {device!r} cannot be used ({str(error).splitlines()[0][:120]}); try cpu") from None
    return device


def tracker(name: str, device: str, finder: str = DEFAULTS.finder, masks: Sequence[str] = DEFAULTS.masks) -> Tracker:
    """With the encoder of that name. The device named here is the one that all later pixel work on the track uses."""
    check(finder=finder, masks=tuple(masks))
    device = usable(device)
    return MeshTracker(
        encoder(name, device),
        device,
        ScrfdDetector(net(assets.SCRFD, device)) if finder == "scrfd" else TiledDetector(),
        tuple(_mask(mask, device) for mask in masks),
    )


def _mask(name: str, device: str) -> OcclusionMask | ParsingMask:
    return OcclusionMask(net(assets.XSEG, device)) if name == "occlusion" else ParsingMask(net(assets.BISENET, device))


def encoder(name: str, device: str) -> Encoder:
    check(encoder=name)
    if name == "dlib":
        fetch(assets.DLIB_RESNET)
        return DlibEncoder(usable(device))
    return {"arcface": arcface, "auraface": auraface, "sface": sface}[name](usable(device))


def swapper(name: str, device: str = DEFAULTS.device) -> Swapper:
    check(swapper=name)
    if name == "mesh":
        return MeshSwapper()
    if name == "head":
        return HeadSwapper()
    return {"inswapper": inswapper, "hyperswap": hyperswap}[name](encoder("arcface", device), usable(device))


def body(device: str) -> Body | None:
    """DWPose, if its file is on this machine. The face does not depend on it, so it is never downloaded unasked."""
    return DWPose(net(assets.DWPOSE, usable(device))) if locate(assets.DWPOSE) else None


def parser(choice: str, device: str) -> Net | None:
    """BiSeNet, for a head swap's masks. `auto` never downloads it."""
    check(parser=choice)
    wanted = choice == "on" or (choice == "auto" and locate(assets.BISENET))
    return net(assets.BISENET, usable(device)) if wanted else None


def synthesizer(name: str, identity: Identity | None = None, settings: Settings = DEFAULTS) -> Synthesizer:
    """All but `warp` are made for one person, so they need the identity."""
    check(engine=name)
    if name == "warp":
        return WarpSynthesizer()
    if identity is None:
        raise InputError(f"the {name} engine needs the identity")
    device = usable(settings.device)
    if name in TRAINED:
        trained = open_checkpoint(Path(settings.checkpoint or "").expanduser(), name, settings.backbone)
        if name == "ivs":
            return ivs_synthesizer(trained, identity, settings, device)
        return Student(trained, identity, settings, device)
    sampler = diffusers_sampler(settings, device)
    return WanSynthesizer(
        sampler, identity, body(settings.device), settings.framing, settings.crop, settings.longest_pass, settings.seed
    )


def anchoring(swapper: Swapper, synthesizer: Synthesizer) -> Swapper:
    """What makes the anchors. A student's mint is its own work throughout."""
    return synthesizer if isinstance(synthesizer, Student) else swapper
