"""One pair of a data set, read a few frames at a time."""

import itertools
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from aia_core.errors import InputError
from aia_core.factory.loading.crops import fitted, steady_squares, without_streaks
from aia_core.factory.store import Store, read_json
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.media.photo import read_photo
from aia_core.media.samples import alpha_of, flattened, rgb_of
from aia_core.media.sources import VideoFile, source_at
from aia_core.ops.arrays import Bytes
from aia_core.output.audit import margins
from aia_core.output.certificate import Certificate
from aia_core.output.seal import CERTIFICATE
from aia_core.types.track import runs

REAL, GENERATED, MATTE = slice(0, 3), slice(3, 6), slice(6, 7)
"""The planes of a frame, as `Pair.planes` stacks them."""


@dataclass(frozen=True)
class Pair:
    """`row` is the pair's row of the index."""

    store: Store
    row: Mapping[str, Any]

    @cached_property
    def certificate(self) -> Certificate:
        return read_json(self.store.pair(self.row["pair"]) / CERTIFICATE)

    @cached_property
    def runs(self) -> list[list[int]]:
        """The stretches in which the subject is tracked, with no cut inside."""
        crops = self.certificate["identity"]["crops"]
        return runs((frame for frame, crop in enumerate(crops) if crop), self.certificate["cuts"])

    @cached_property
    def squares(self) -> list[RotatedBox]:
        return steady_squares(self.certificate["identity"]["crops"], self.runs)

    @cached_property
    def valid(self) -> NDArray[np.bool_]:
        """The frames that passed. A reviewer who accepts a pair passes all that are swapped and nearer B than A."""
        identity = self.certificate["identity"]
        valid = np.array(identity["scores"], float) >= np.array(identity["source_scores"], float)
        if self.row["verdict"] != "accepted":
            valid &= margins(self.certificate) >= 0
        valid[self.certificate["untracked"]] = False
        return valid

    def reference(self, column: str) -> Bytes:
        """The picture in `real_image` or `generated_image`."""
        rgb = read_photo(self.store.root / self.row[column])
        return rgb if "-" in self.row[column] else without_streaks(rgb)  # Only format 1 names it by a bare hash.

    def pictures(self, frames: range) -> Iterator[tuple[Bytes, ...]]:
        """The real frame, the generated one and the matte, each (H, W, 3)."""
        starts = {"real_video": self.row["start"], "generated_video": 0, "matte": 0}
        with ExitStack() as stack:
            videos = [
                stack.enter_context(closing(self._frames(column, start + frames.start)))
                for column, start in starts.items()
            ]
            for frame in frames:
                if len(found := tuple(itertools.chain(*(itertools.islice(video, 1) for video in videos)))) < len(
                    videos
                ):
                    raise InputError(f"a video of pair {self.row['pair']} ends before frame {frame}; mint it again")
                yield found

    def planes(self, frames: range, size: int | None) -> Bytes:
        """(T, 7, H, W): steady face crops of that size, or whole frames."""
        height, width = (size, size) if size else (self.row["height"], self.row["width"])
        planes = np.empty((len(frames), MATTE.stop, height, width), np.uint8)
        for frame, own, (real, generated, matte) in zip(frames, planes, self.pictures(frames), strict=True):
            pictures = [real, generated, cv2.extractChannel(matte, 0)]
            if size:
                square = fitted(self.squares[frame], self.row["width"], self.row["height"])
                pictures = [square.cut(picture, size) for picture in pictures]
            for part, picture in zip((REAL, GENERATED, MATTE), pictures, strict=True):
                own[part] = cv2.split(picture)  # Several times as quick as numpy's transposed copy.
        return planes

    def _frames(self, column: str, start: int) -> Generator[Bytes, None, None]:
        """`open_clip` would first read the whole file, to count its frames and to hash it."""
        source, reformatter = source_at(self.store.root / self.row[column]), VideoReformatter()
        # Transparency is grey on both sides of a pair. Release 0.1.0 did that to pictures, and not to video.
        flat = self.certificate["inputs"]["clip"].get("alpha", not isinstance(source, VideoFile))
        for plate in source.plates(start):
            yield flattened(rgb_of(plate.picture, reformatter), alpha_of(plate.picture) if flat else None)
