"""Clips of any size and length, made from one of the footage, so that only what is being compared differs."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import av
import cv2
import numpy as np

from aia_core.media.clip import open_clip
from aia_core.ops.arrays import Bytes

CLIP, FACE = "woman_hand_over_face", "woman_elderly_lilac_bob"
"""A pair that no speed work was profiled on."""

BODY = "upper_body_man_red_hair"
SIZES = {"350²": (350, 350), "1080p": (1920, 1080), "4K": (3840, 2160)}


def staged(source: Path, target: Path, size: str, count: int, zoom: float = 1.0) -> Path:
    """`source`, forward and back for `count` frames, in the middle of a wall of blurred colours."""
    frames = [
        cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC) for rgb in open_clip(source).frames()
    ]
    colours = np.random.default_rng(0).integers(60, 200, (9, 16, 3), np.uint8)
    wall = cv2.resize(colours, SIZES[size], interpolation=cv2.INTER_CUBIC)
    top, left = ((room - side) // 2 for room, side in zip(wall.shape[:2], frames[0].shape[:2], strict=True))

    def framed(rgb: Bytes) -> Bytes:
        wall[top : top + rgb.shape[0], left : left + rgb.shape[1]] = rgb
        return wall

    _write(target, map(framed, itertools.islice(itertools.cycle(frames + frames[-2:0:-1]), count)), *SIZES[size])
    return target


def _write(path: Path, frames: Iterable[Bytes], width: int, height: int) -> None:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 24, {"crf": "16", "preset": "ultrafast"}, width=width, height=height)
        for rgb in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        file.mux(stream.encode(None))
