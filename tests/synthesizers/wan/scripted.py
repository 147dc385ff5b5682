"""Engines whose output says which frame it was made for."""

from dataclasses import dataclass, field

import numpy as np

from aia_core.runtime.spill import Spilled
from aia_core.types.engines import Swapper
from aia_core.types.patch import Patch


class Flat(Swapper):
    """A swapper that paints the whole box with the frame's number."""

    name, models = "flat", ()

    def swap(self, track, identity, frame):
        seen = track.observations[frame]
        masks = np.full((3, seen.box.height, seen.box.width), 255, np.uint8)
        return Patch(frame, seen.box, seen.mesh, Spilled(np.full_like(masks, frame)), Spilled(masks))


@dataclass
class Echo:
    """A sampler that fills each frame with the level that it finds in that frame's corner, plus a drift."""

    drift: int = 0
    controls: list = field(default_factory=list)
    models: tuple = ()
    settings: dict = field(default_factory=dict)

    def sample(self, control, seed):
        self.controls.append(control)
        return np.broadcast_to(control.video[:, :1, :1] + np.uint8(self.drift), control.video.shape)
