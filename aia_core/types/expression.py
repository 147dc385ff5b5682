"""What a face is doing, as Face Landmarker reads it."""

from dataclasses import dataclass

import numpy as np

from aia_core.ops.arrays import Floats

ACTIONS = {"smile": (44, 45), "jaw open": (25,), "blink": (9, 10), "brow up": (3,), "brow down": (1, 2)}
"""The five actions that a swap must keep, each as its places among the blendshapes."""


@dataclass(frozen=True, eq=False)
class Expression:
    """
    Attributes:
        blendshapes: (52,) in 0..1, in MediaPipe's order.
        irises: (2, 5, 2): for the picture's left eye and its right, the iris's centre and four points on its rim.
            They are in pixels, from the midpoint of that eye's corners.
    """

    blendshapes: Floats
    irises: Floats

    @property
    def actions(self) -> Floats:
        """(5,), in the order of `ACTIONS`."""
        return np.array([self.blendshapes[list(places)].mean() for places in ACTIONS.values()])
