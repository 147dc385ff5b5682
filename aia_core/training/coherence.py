"""Identity-Coherence re-weighting (section 2.1): the loss counts for more where a sample looks least like the photo."""

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.rotated_box import RotatedBox
from aia_core.synthesizers.ivs.codec import in_fours
from aia_core.synthesizers.ivs.student import WIDER
from aia_core.types.encoder import Encoder, chip_at

_LEAST = 0.05  # A cosine can reach 0, and one such frame must not take the whole loss.


def similarities(video: Tensor, embedding: Tensor, encoder: Encoder) -> Tensor:
    """(T,) cosines, for a student's crops (T, 3, S, S)."""
    side = video.shape[-1]
    middle, pictures = RotatedBox(side / 2, side / 2, side / WIDER), video.permute(0, 2, 3, 1).cpu().numpy()
    chips = [chip_at(encoder, np.ascontiguousarray(picture), middle) for picture in pictures]
    return torch.tensor(encoder.embed(chips)).to(embedding) @ embedding


def chunk_weights(cosines: Tensor) -> Tensor:
    """For each latent, the mean inverse similarity of its frames. They average 1, so the learning rate holds."""
    weights = in_fours(1 / cosines.clamp_min(_LEAST)).mean(1)
    return weights / weights.mean()
