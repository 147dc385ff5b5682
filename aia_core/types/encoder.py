"""What the tracker and the identity referee need from a face encoder."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import cv2
import numpy as np
from torch import Tensor

from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.assets import Asset


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def tau(self) -> float:
        """The calibrated default for τ. Cosines of different encoders are not comparable."""

    @property
    def same_person(self) -> float:
        """The cosine above which two real faces in one clip are taken for one person."""

    @property
    def pose_allowance(self) -> float:
        """How much less than `same_person` a profile and a frontal photo of one person may agree."""

    @property
    def models(self) -> tuple[Asset, ...]: ...

    @property
    def size(self) -> int:
        """The side of a chip, in pixels."""

    def crop_box(self, mesh: Floats) -> RotatedBox:
        """The aligned crop that this encoder was trained on."""

    def embed(self, chips: Sequence[Bytes]) -> Floats:
        """(N, D) unit vectors."""


def chip_at(encoder: Encoder, rgb: Bytes, square: RotatedBox) -> Bytes:
    return square.cut(rgb, encoder.size, cv2.BORDER_REPLICATE)


def chip(encoder: Encoder, rgb: Bytes, mesh: Floats) -> Bytes:
    return chip_at(encoder, rgb, encoder.crop_box(mesh))


def mean_embedding(embeddings: Floats | Sequence[Floats]) -> Floats:
    mean = np.mean(embeddings, axis=0)
    return np.asarray(mean / np.linalg.norm(mean))


@runtime_checkable
class Differentiable(Encoder, Protocol):
    """An encoder that a face can be fitted against."""

    def features(self, chips: Tensor) -> Tensor:
        """(N, D) for (N, 3, size, size) RGB in 0..255. The fit raises their dot product with the photo's."""
