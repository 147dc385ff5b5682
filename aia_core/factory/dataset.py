"""A data set for torch: the paper's quadruplet {I_r, V_r, I_g, V_g}, in both directions."""

import datetime
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from aia_core.errors import InputError
from aia_core.factory.index import SOURCES, read_index
from aia_core.factory.splits import SPLITS
from aia_core.factory.store import Store
from aia_core.media.clip import open_clip
from aia_core.media.photo import read_photo
from aia_core.ops.arrays import Bytes

DIRECTIONS = ("to_generated", "to_real")

_COLUMNS = [
    "pair",
    "verdict",
    "difficulty",
    "split",
    "expires",
    "start",
    "frames",
    "generated_video",
    "matte",
    *SOURCES,
]


class Sample(TypedDict):
    """Put `identity` (3, H, W) on `source` (T, 3, H, W) to get `target`. All are RGB bytes; `matte` is (T, 1, H, W).

    `to_generated` is (I_g, V_r) → V_g. `to_real` is (I_r, V_g) → V_r, whose target is real pixels.
    """

    pair: str
    direction: str
    verdict: str
    difficulty: float
    identity: Tensor
    source: Tensor
    target: Tensor
    matte: Tensor


class Quadruplets(Dataset[Sample]):
    """In the curriculum's order: accepted pairs from easy to hard, then flagged ones. Expired consent hides a pair.

    Args:
        split: train, validation or test; None for every pair.
        frames: The most frames to decode of each video, from its start.

    Attributes:
        certified: How many samples, at the start, come from accepted pairs.
    """

    def __init__(self, folder: str | os.PathLike[str], split: str | None = "train", frames: int | None = None) -> None:
        if split is not None and split not in SPLITS:
            raise InputError(f"split is {split!r}; use {' or '.join(SPLITS)}")
        self._root, self._frames, today = Path(folder), frames, datetime.date.today()
        rows = read_index(Store(self._root)).select(_COLUMNS).to_pylist()
        rows = [row for row in rows if split in (None, row["split"]) and (row["expires"] or today) >= today]
        self._rows = sorted(rows, key=lambda row: (row["verdict"] != "accepted", row["difficulty"]))
        self.certified = len(DIRECTIONS) * sum(row["verdict"] == "accepted" for row in rows)

    def __len__(self) -> int:
        return len(DIRECTIONS) * len(self._rows)

    def __getitem__(self, index: int) -> Sample:
        row, to_real = self._rows[index // len(DIRECTIONS)], index % len(DIRECTIONS)
        frames = min(row["frames"], self._frames or row["frames"])
        real, generated, matte = (
            _tensor(open_clip(self._root / row[column], start, frames).frames())
            for column, start in (("real_video", row["start"]), ("generated_video", 0), ("matte", 0))
        )
        return Sample(
            pair=row["pair"],
            direction=DIRECTIONS[to_real],
            verdict=row["verdict"],
            difficulty=row["difficulty"],
            identity=_tensor([read_photo(self._root / row["real_image" if to_real else "generated_image"])])[0],
            source=generated if to_real else real,
            target=real if to_real else generated,
            matte=matte[:, :1],
        )


def _tensor(pictures: Iterable[Bytes]) -> Tensor:
    return torch.from_numpy(np.stack(list(pictures))).permute(0, 3, 1, 2)
