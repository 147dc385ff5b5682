"""Inference: sections 3.3 and 8.4."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from aia_core.head.ahs.attention import refer
from aia_core.head.canvas import boxed, references, squared, unsquared
from aia_core.head.cutout import Cutout
from aia_core.runtime.progress import Progress, counted
from aia_core.settings import HeadSettings

if TYPE_CHECKING:
    from aia_core.head.ahs.model import AHS

_ROOM = 0.6  # Face heights by which the first stage's box is wider than the old head.


class Painter:
    """Draws one head. Pictures are (1, 3, H, W) in 0..1 and masks (1, 1, H, W), over the target's view."""

    def __init__(self, model: "AHS", head: Cutout, normal: Tensor, chosen: HeadSettings, progress: Progress) -> None:
        self.model, self.normal, self.chosen, self.progress = model, normal, chosen, progress
        self.told, self.untold = model.conditions(*references(head, chosen.resolution), [""]), model.unconditioned(1)

    @torch.no_grad()
    def paint(self, picture: Tensor, mask: Tensor, strength: float, stage: str) -> Tensor:
        """Below a `strength` of 1, it starts from what the picture has under the mask."""
        model, chosen, scheduler = self.model, self.chosen, self.model.scheduler
        views = [squared(view, chosen.resolution) for view in (picture, mask, self.normal)]
        scene, start = model.scene(*views), model.encode(views[0])
        noise = torch.randn(start.shape, generator=torch.Generator().manual_seed(chosen.seed)).to(start)
        scheduler.set_timesteps(chosen.steps, model.device)
        times = scheduler.timesteps[-math.ceil(chosen.steps * strength) :]
        latents = noise if strength == 1 else scheduler.add_noise(start, noise, times[:1])
        try:
            for time in counted(times, stage, len(times), self.progress):
                guess = model.noise_in(latents, time, scene, self.told)
                if chosen.cfg > 1:
                    guess = torch.lerp(model.noise_in(latents, time, scene, self.untold), guess, chosen.cfg)
                latents = scheduler.step(guess, time, latents).prev_sample
        finally:
            refer(model.s_net, {})  # Or H-Net's features would hold the device's memory.
        return torch.lerp(picture, unsquared(model.decode(latents).to(picture), *picture.shape[2:]), mask)


def two_stages(
    painter: Painter, target: Tensor, old: Tensor, size: float, find: Callable[[Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """The picture and its mask. `old` is the target's head and neck, and `find` gives those of any picture.

    The first stage has a wide box, so that the hair can take any shape. The second draws only where the old head was
    or the new one came out, so that the clothes and the scene stay real.
    """
    first = painter.paint(target, boxed(old, _ROOM * size), 1.0, "Drawing the head")
    mask = torch.maximum(old, find(first))
    return painter.paint(target, mask, 1.0, "Drawing it again, within its outline"), mask
