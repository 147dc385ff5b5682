"""What a face looks like, apart from its pose, its expression and its light."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Appearance:
    """Each part is multiplied by its evidence, which is its last channel, so that weighted sums blend well.

    Attributes:
        albedo: (1, 4, S, S) in UV space: the colour relative to the light.
        iris: (1, 4, 1): the irises' colour relative to the whites.
        pattern: (1, 4, 16, 16): the pupil and the rings, relative to that colour.
    """

    albedo: Tensor
    iris: Tensor
    pattern: Tensor


def blend(appearances: Sequence[Appearance], weights: Sequence[float]) -> Appearance:
    """The weights sum to 1."""
    total, so_far = appearances[0], weights[0]
    for other, weight in zip(appearances[1:], weights[1:], strict=True):
        so_far += weight
        total = Appearance(*(part.lerp(vars(other)[name], weight / so_far) for name, part in vars(total).items()))
    return total
