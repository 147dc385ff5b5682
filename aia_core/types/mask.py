"""What is in front of the face keeps its real pixels."""

from typing import Protocol

from aia_core.geometry.box import Box
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.assets import Asset


class Mask(Protocol):
    """A model that tells the face from what covers it."""

    @property
    def models(self) -> tuple[Asset, ...]: ...

    def visible(self, rgb: Bytes, mesh: Floats, box: Box) -> Bytes:
        """(height, width) over `box` of the frame `rgb`: 0 where something covers the face, and 255 everywhere else."""
