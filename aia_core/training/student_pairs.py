"""The factory's quadruplets as a student sees them: aligned crops of each segment, in both directions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from aia_core.errors import InputError
from aia_core.factory.dataset import DIRECTIONS, Quadruplets, Sample
from aia_core.factory.entries import consent_records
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
        valid: Which generated frames may be targets.
        photo_is_a_frame: Whether A's photo was cut from the pair's own frames, and so may be in a window.
    """

    frames: Sequence[Spilled]
    photos: Spilled
    embeddings: Floats
    accepted: bool
    variance: float
    consent: Sequence[dict[str, str | None]]
    pair: str
    valid: Tensor
    photo_is_a_frame: bool


@dataclass(frozen=True)
class StudentPairs:
    """Segment n gives examples 2n, toward the generated video, and 2n + 1, toward the real one.

    With `every_frame`, generated frames that failed are targets too.
    """

    segments: Sequence[Segment]
    length: int
    every_frame: bool = False

    def __len__(self) -> int:
        return len(DIRECTIONS) * len(self.segments)

    def example(self, index: int, random: np.random.Generator) -> Example:
        number, side = divmod(index, len(DIRECTIONS))
        segment = self.segments[number]
        chosen = window(len(segment.frames), self.length, random)
        frames, photo = segment.frames[chosen], segment.photos.read()[side]
        if side and segment.photo_is_a_frame and len(frames) < len(segment.frames):
            photo = segment.frames[0 if chosen.start > len(segment.frames) - chosen.stop else -1].read()[side]
        both = filled(torch.from_numpy(np.stack([frame.read() for frame in frames])), self.length)
        return {
            "source": both[:, 1 - side],
            "target": both[:, side],
            "photo": torch.tensor(photo),
            "valid": filled(segment.valid[chosen] | (bool(side) or self.every_frame), self.length),
            "embedding": torch.tensor(segment.embeddings[side]).float(),
            "length": len(frames),
            "seed": random.integers(2**62),
        }


def segments_in(
    folder: Path, split: str | None, encoder: Encoder, crop: int, progress: Progress, say: Callable[[str], object]
) -> list[Segment]:
    """The pairs in service, from easy to hard. One that the screen refuses stops all."""
    whole, store, segments = Quadruplets(folder, split), Store(folder), list[Segment]()
    pairs = range(0, len(whole), len(DIRECTIONS))
    for index in counted(pairs, "Reading pairs", len(pairs), progress):
        sample, back = whole[index], whole[index + 1]
        certificate = read_json(store.pair(sample["pair"]) / CERTIFICATE)
        try:
            photos = [_photo(one, encoder, crop) for one in (sample, back)]
        except InputError as error:
            say(f"left out: {error}")
            continue
        people = read_people(store.pair(sample["pair"]), certificate)
        embeddings = np.stack([person.embeddings[encoder.name] for person in (people.b, people.a)])
        consent = consent_records(certificate, read_json(store.record(sample["pair"])))
        segments += _segments(back, certificate, consent, Spilled(np.stack(photos)), embeddings, crop)
    return segments


def _photo(sample: Sample, encoder: Encoder, crop: int) -> Bytes:
    rgb, about = _picture(sample["identity"]), f"a photo of pair {sample['pair']}"
    screen.check_picture(rgb, about)
    if not (faces := faces_in(rgb)):
        raise InputError(f"no face was found in {about}")
    return student_crop(rgb, encoder.crop_box(faces[0].mesh), crop)


def _segments(
    sample: Sample,
    certificate: Certificate,
    consent: list[dict[str, str | None]],
    photos: Spilled,
    embeddings: Floats,
    crop: int,
) -> Iterator[Segment]:
    """`sample` is the pair's toward the real video."""
    identity, videos = certificate["identity"], (sample["source"], sample["target"])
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
                consent,
                sample["pair"],
                sample["valid"][list(frames)],
                sample["identity_in_window"],
            )


def _picture(planes: Tensor) -> Bytes:
    return np.ascontiguousarray(planes.permute(1, 2, 0).numpy())
