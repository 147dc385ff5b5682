from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest

from aia_core import gate, registry, steps
from aia_core.media.writer import write_png
from tests.synthesizers.wan import tiny


@pytest.fixture(scope="session")
def tiny_wan(tmp_path_factory):
    return tiny.write_pipeline(tmp_path_factory.mktemp("wan"))


@dataclass
class Numbered:
    """A clip in which every pixel of a frame is the frame's number."""

    length: int
    size: tuple[int, int]
    sha256: str
    reads: int = 0

    def frames(self):
        self.reads += 1
        return (np.full((*self.size[::-1], 3), frame, np.uint8) for frame in range(self.length))


@pytest.fixture(scope="session")
def still(tracked, consent, tmp_path_factory):
    """Makes a tracked `Numbered` clip of any length, with one small face that never moves."""
    folder = tmp_path_factory.mktemp("still")
    write_png(folder / "0.png", cv2.resize(next(tracked.track.clip.frames()), (112, 112), interpolation=cv2.INTER_AREA))
    one = steps.track(gate.load_clip(folder, consent), registry.tracker("dlib", "cpu"))

    def of(length):
        clip = Numbered(length, one.track.size, one.track.clip.sha256)
        observations = dict.fromkeys(range(length), one.track.observations[0])
        return replace(one, track=replace(one.track, clip=clip, length=length, observations=observations))

    return of
