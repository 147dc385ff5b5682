"""The factory's quadruplets as a student sees them: aligned crops of each segment, in both directions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from aia_core.errors import InputError
from aia_core.factory.dataset import DIRECTIONS, Quadruplets, Sample
from aia_core.factory.store import Store, read_json
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.certificate import Certificate
from aia_core.output.embeddings import read_people
from aia_core.output.seal import CERTIFICATE
from aia_core.provenance import screen
from aia_core.runtime.progress import Progress, counted
from aia_core.runtime.spill import Spilled
from aia_core.synthesizers.ivs.student import student_crop
from aia_core.tracking.portrait import faces_in
from aia_core.training.video_task import Example
from aia_core.training.windows import SHORTEST, filled, window
from aia_core.types.encoder import Encoder
from aia_core.types.mint import frames_of

_SCREEN_RATE = 24.0  # A sample does not say how fast it plays. This screens every 24th frame, and every cut.


@dataclass(frozen=True)
class Segment:
    """Whatever comes in twos is for B and then for A, as the targets of `DIRECTIONS` are.

    Attributes:
        frames: Each is (2, 3, S, S), and so is `photos`.
        embeddings: (2, D).
        variance: Of the mint's identity scores.
    """

    frames: Sequence[Spilled]
    photos: Spilled
    embeddings: Floats
    accepted: bool
    variance: float
    consent: Sequence[dict[str, str | None]]


@dataclass(frozen=True)
class StudentPairs:
    """Segment n gives examples 2n, toward the generated video, and 2n + 1, toward the real one."""

    segments: Sequence[Segment]
    length: int

    def __len__(self) -> int:
        return len(DIRECTIONS) * len(self.segments)

    def example(self, index: int, random: np.random.Generator) -> Example:
        number, side = divmod(index, len(DIRECTIONS))
        segment = self.segments[number]
        frames = segment.frames[window(len(segment.frames), self.length, random)]
        both = filled(torch.from_numpy(np.stack([frame.read() for frame in frames])), self.length)
        return {
            "source": both[:, 1 - side],
            "target": both[:, side],
            "photo": torch.tensor(segment.photos.read()[side]),
            "embedding": torch.tensor(segment.embeddings[side]).float(),
            "length": len(frames),
            "seed": random.integers(2**62),
        }


def segments_in(
    folder: Path, split: str | None, encoder: Encoder, crop: int, progress: Progress, say: Callable[[str], object]
) -> list[Segment]:
    """From easy to hard. A pair whose consent has expired is left out, and one that the screen refuses stops all."""
    whole, opening, segments = Quadruplets(folder, split), Quadruplets(folder, split, frames=1), list[Segment]()
    pairs = range(0, len(whole), len(DIRECTIONS))
    for index in counted(pairs, "Reading pairs", len(pairs), progress):
        sample = whole[index]
        certificate = read_json(Store(folder).pair(sample["pair"]) / CERTIFICATE)
        try:
            photos = [_photo(one, encoder, crop) for one in (sample, opening[index + 1])]
        except InputError as error:
            say(f"left out: {error}")
            continue
        people = read_people(Store(folder).pair(sample["pair"]), certificate)
        embeddings = np.stack([person.embeddings[encoder.name] for person in (people.b, people.a)])
        segments += _segments(sample, certificate, Spilled(np.stack(photos)), embeddings, crop)
    return segments


def _photo(sample: Sample, encoder: Encoder, crop: int) -> Bytes:
    rgb, about = _picture(sample["identity"]), f"a photo of pair {sample['pair']}"
    screen.check_picture(rgb, about)
    if not (faces := faces_in(rgb)):
        raise InputError(f"no face was found in {about}")
    return student_crop(rgb, encoder.crop_box(faces[0].mesh), crop)


def _segments(
    sample: Sample, certificate: Certificate, photos: Spilled, embeddings: Floats, crop: int
) -> Iterator[Segment]:
    identity, consent, videos = certificate["identity"], certificate["consent"], (sample["target"], sample["source"])
    for video in videos:
        screen.check_frames(map(_picture, video), _SCREEN_RATE, f"pair {sample['pair']}")

    def both(frame: int) -> Spilled:
        square = RotatedBox(*identity["crops"][frame])
        return Spilled(np.stack([student_crop(_picture(video[frame]), square, crop) for video in videos]))

    for frames in map(frames_of, certificate["segments"]):
        if len(frames) >= SHORTEST:
            yield Segment(
                [both(frame) for frame in frames],
                photos,
                embeddings,
                sample["verdict"] == "accepted",
                float(np.var([identity["scores"][frame] for frame in frames])),
                [consent["clip"], *consent["faces"]],
            )


def _picture(planes: Tensor) -> Bytes:
    return np.ascontiguousarray(planes.permute(1, 2, 0).numpy())
