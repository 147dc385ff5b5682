"""The pass rule. A margin is how far inside its limit a score lies, and a frame fails where any is below 0.

The referees apply it to single frames, and the audit and a data set's difficulty to a certificate's arrays.
"""

from typing import TypeVar

import numpy as np

from aia_core.ops.arrays import Floats

Scores = TypeVar("Scores", float, Floats)


def identity_margin(to_b: Scores, to_a: Scores, tau: float) -> Floats:
    """A frame must reach τ, and be nearer B than A."""
    return to_b - np.maximum(tau, to_a)


def spectral_margin(h: Scores, epsilon: float) -> Scores:
    return epsilon - abs(h)


def middle_band_margin(ratio: Scores, floor: float) -> Scores:
    """One-sided: B may well have stronger features than A."""
    return ratio - floor


def ceiling_margin(score: Scores, limit: float) -> Scores:
    """For the pulse and the expression, where less is better."""
    return limit - score
