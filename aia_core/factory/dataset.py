"""A data set for torch: the paper's quadruplet {I_r, V_r, I_g, V_g}, in both directions."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from aia_core.errors import InputError
from aia_core.factory.loading.cache import cache_bytes, cached_planes
from aia_core.factory.loading.crops import centre_square
from aia_core.factory.loading.pair import GENERATED, MATTE, REAL, Pair
from aia_core.factory.loading.service import UNKNOWN_FRAME, served_pairs
from aia_core.factory.people.splits import SPLITS
from aia_core.factory.store import Store
from aia_core.ops.arrays import Bytes
from aia_core.tracking.view import POSES

DIRECTIONS = ("to_generated", "to_real")

Choice = str | Collection[str] | None

_GAP = 8  # A frame this near the window is nearly one of its frames, so it is I_r only if there is no other.


class Sample(TypedDict):
    """Put `identity` (3, H, W) on `source` (T, 3, H, W) to get `target`. All are RGB bytes; `matte` is (T, 1, H, W).

    `to_generated` is (I_g, V_r) → V_g. `to_real` is (I_r, V_g) → V_r, whose target is real pixels.
    `valid` (T,) is false for a frame that failed, still shows A, has no subject, or only fills up a short window.
    `start` is the window's first frame in the pair. `identity_in_window` is true where a clip has no other view of A.
    """

    pair: str
    direction: str
    verdict: str
    difficulty: float
    start: int
    identity: Tensor
    identity_in_window: bool
    source: Tensor
    target: Tensor
    matte: Tensor
    valid: Tensor


class Quadruplets(Dataset[Sample]):
    """The pairs in service, in the curriculum's order: accepted ones from easy to hard, then flagged ones.

    Args:
        split: train, validation or test; None for every pair.
        frames: With `size`, the length of every sample. Without, the most frames to decode, from the pair's start.
        size: The side of steady face crops, from a random window of one shot. None gives whole frames.
        verdict, pose, direction: One value or several, to keep only those samples.
        min_score: The least `identity_min` to keep.
        seed: With the epoch, it fixes each sample's window.
        cache_gb: The most disk that crops may take, in the data set's `cache/`.

    Attributes:
        certified: How many samples, at the start, come from accepted pairs.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        split: str | None = "train",
        frames: int | None = None,
        size: int | None = None,
        *,
        verdict: Choice = None,
        pose: Choice = None,
        direction: Choice = None,
        min_score: float | None = None,
        seed: int = 0,
        cache_gb: float = 20.0,
    ) -> None:
        for name, value, least in (("frames", frames, 1), ("size", size, 1), ("seed", seed, 0)):
            if value is not None and (not isinstance(value, int | np.integer) or value < least):
                raise InputError(f"{name} is {value!r}; it must be a whole number, {least} or more")
        if size and not frames:
            raise InputError("samples of one size need one length too; give frames, as in frames=33")
        self._store, self._frames, self._size, self._seed = Store(Path(folder).resolve()), frames, size, seed
        self._directions = _chosen("direction", direction, DIRECTIONS)
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # So that persistent workers see it change.
        rows = served_pairs(self._store)
        filters = {"split": (split, SPLITS), "verdict": (verdict, ("accepted", "flagged")), "pose": (pose, POSES)}
        for name, (choice, known) in filters.items():
            if choice is not None:
                rows = rows.filter(pc.is_in(rows[name], pa.array(_chosen(name, choice, known), pa.string())))
        if min_score is not None:
            rows = rows.filter(pc.field("identity_min") >= min_score)
        # An Arrow table, because workers would each come to copy a list of Python objects.
        self._rows = rows.sort_by([("verdict", "ascending"), ("difficulty", "ascending")])
        self.certified = len(self._directions) * self._rows["verdict"].to_pylist().count("accepted")
        self._cached = _worth_caching(self._rows, size or 0, cache_gb)

    def set_epoch(self, epoch: int) -> None:
        """Draw other windows. Call it before each pass, as for a `DistributedSampler`."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        return len(self._directions) * len(self._rows)

    def __getitem__(self, index: int) -> Sample:
        number, side = divmod(range(len(self))[index], len(self._directions))
        pair, direction = Pair(self._store, self._rows.slice(number, 1).to_pylist()[0]), self._directions[side]
        to_real = DIRECTIONS.index(direction)
        window = self._window(
            pair, np.random.default_rng([self._seed, int(self._epoch), int(pair.row["pair"], 16), to_real])
        )
        planes, valid = self._planes(pair, number, window, self._size), pair.valid[window.start : window.stop]
        if self._size and self._frames and (short := self._frames - len(window)):
            planes, valid = np.concatenate([planes, planes[[-1] * short]]), np.pad(valid, (0, short))
        real, generated, matte = (torch.from_numpy(planes[:, part].copy()) for part in (REAL, GENERATED, MATTE))
        identity, inside = (
            self._real_image(pair, number, window) if to_real else (self._image(pair, "generated_image"), False)
        )
        return Sample(
            pair=pair.row["pair"],
            direction=direction,
            verdict=pair.row["verdict"],
            difficulty=pair.row["difficulty"],
            start=window.start,
            identity=torch.tensor(identity),
            identity_in_window=inside,
            source=generated if to_real else real,
            target=real if to_real else generated,
            matte=matte,
            valid=torch.tensor(valid),
        )

    def _window(self, pair: Pair, random: np.random.Generator) -> range:
        length = min(self._frames or pair.row["frames"], pair.row["frames"])
        if not self._size:
            return range(length)
        windows = [
            range(first, min(first + length, run[-1] + 1))
            for run in pair.runs
            for first in run[: max(1, len(run) - length + 1)]
        ]
        # Each is as likely as it has valid frames, so that few samples are all mask.
        passed = np.concatenate([[0], np.cumsum(pair.valid if pair.valid.any() else np.ones_like(pair.valid))])
        weights = np.array([passed[window.stop] - passed[window.start] for window in windows])
        return windows[random.choice(len(windows), p=weights / weights.sum())]

    def _planes(self, pair: Pair, number: int, frames: range, size: int | None) -> Bytes:
        return cached_planes(pair, frames, size) if size and self._cached[number] else pair.planes(frames, size)

    def _image(self, pair: Pair, column: str) -> Bytes:
        rgb = pair.reference(column)
        return np.ascontiguousarray((centre_square(rgb, self._size) if self._size else rgb).transpose(2, 0, 1))

    def _real_image(self, pair: Pair, number: int, window: range) -> tuple[Bytes, bool]:
        """I_r, and whether it had to be a frame of the window."""

        def gap(frame: int) -> int:
            return min(_GAP, max(0, window.start - frame, frame - window[-1]))

        stored, scores = pair.row["real_image_frame"], pair.certificate["identity"]["scores"]
        stored_gap = 0 if stored in (None, UNKNOWN_FRAME) else gap(stored - pair.row["start"])
        # The swap scores best where the face is clear and frontal, which is what a reference needs too.
        other = max((frame for run in pair.runs for frame in run), key=lambda frame: (gap(frame), scores[frame]))
        if stored_gap >= gap(other):
            return self._image(pair, "real_image"), not stored_gap
        size = self._size or round(pair.squares[other].side)
        return self._planes(pair, number, range(other, other + 1), size)[0, REAL], False


def _chosen(name: str, choice: Choice, known: Collection[str]) -> list[str]:
    wanted = known if choice is None else [choice] if isinstance(choice, str) else choice
    if unknown := [value for value in wanted if value not in known]:
        raise InputError(f"{name} is {unknown[0]!r}; use {' or '.join(known)}")
    return [value for value in known if value in wanted]


def _worth_caching(rows: pa.Table, size: int, gigabytes: float) -> NDArray[np.bool_]:
    """For each row, whether it fits in the cache. Those with the largest frames, the slowest to decode, go first."""
    order = np.argsort(-rows["width"].to_numpy().astype(float) * rows["height"].to_numpy(), kind="stable")
    fits = np.zeros(len(rows), bool)
    fits[order] = cache_bytes(1, size) * np.cumsum(rows["frames"].to_numpy()[order], dtype=float) <= 1e9 * gigabytes
    return fits & (size > 0)
