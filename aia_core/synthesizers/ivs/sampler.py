"""The `ivs` synthesizer: the Wan engine's views, passes and pasting, around a trained checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from aia_core.ops.arrays import Bytes
from aia_core.runtime.assets import Asset
from aia_core.settings import Settings
from aia_core.synthesizers.ivs import flow
from aia_core.synthesizers.ivs.checkpoint import Checkpoint, open_checkpoint
from aia_core.synthesizers.wan.control import Control
from aia_core.synthesizers.wan.synthesizer import WanSynthesizer
from aia_core.types.identity import Identity


@dataclass(frozen=True)
class IvsSampler:
    """As in the paper, it sees the anchors and the pose, and neither the scene between them nor B's photo."""

    checkpoint: Checkpoint
    chosen: Settings
    device: str

    @property
    def models(self) -> tuple[Asset, ...]:
        return self.checkpoint.models

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self.chosen, name) for name in ("steps", "shift", "pose_strength")}

    def sample(self, control: Control, seed: int) -> Bytes:
        (net, codec), chosen = self.checkpoint.loaded(self.device), self.chosen
        video, poses = (torch.tensor(x, device=self.device).permute(0, 3, 1, 2) for x in (control.video, control.poses))
        given = flow.from_anchors(codec, video, poses, torch.tensor(~control.masks.any((1, 2)), device=self.device))
        latents = flow.sample(net, given, chosen.steps, chosen.shift, seed, chosen.pose_strength)
        return np.asarray(codec.decode(latents).permute(0, 2, 3, 1).cpu().numpy())


def ivs_synthesizer(checkpoint: Checkpoint, identity: Identity, settings: Settings, device: str) -> WanSynthesizer:
    """It is framed as it was trained, and joins spans only up to the length that it was trained on."""
    card, sampler = checkpoint.card, IvsSampler(checkpoint, settings, device)
    longest = min(settings.longest_pass, card.design.length)
    return WanSynthesizer(sampler, identity, None, card.view, card.design.crop, longest, settings.seed, "ivs")


def build(identity: Identity, settings: Settings, device: str) -> WanSynthesizer:
    checkpoint = open_checkpoint(Path(settings.checkpoint or "").expanduser(), "ivs", settings.backbone)
    return ivs_synthesizer(checkpoint, identity, settings, device)
