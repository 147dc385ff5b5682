"""What VACE is given for one pass, built once for every sampler, and what a sampler must do with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.render.skeleton import draw_pose
from aia_core.runtime.assets import Asset
from aia_core.runtime.fetch import digest
from aia_core.synthesizers.wan.scenes import Scene
from aia_core.synthesizers.wan.view import View
from aia_core.types.patch import Patch
from aia_core.types.portrait import Portrait
from aia_core.types.track import Track


@dataclass(frozen=True)
class Control:
    """
    Attributes:
        video: (T, H, W, 3) RGB, with T = 4n + 1 and sides that are multiples of 16.
        masks: (T, H, W): 255 where Wan draws, guided by the pose in `video`, and 0 where it keeps `video`.
        reference: (H, W, 3): B's photo on white. It has the video's size, so that no sampler crops or pads it.
        poses: (T, H, W, 3): every frame's whole pose picture, an anchor's too.
    """

    video: Bytes
    masks: Bytes
    reference: Bytes
    poses: Bytes


class Sampler(Protocol):
    @property
    def models(self) -> tuple[Asset, ...]: ...

    @property
    def settings(self) -> Mapping[str, Any]:
        """For the certificate."""

    def sample(self, control: Control, seed: int) -> Bytes:
        """Frames of the same shape as `control.video`."""


def checkpoint(name: str, file: Path, purpose: str = "Wan VACE") -> Asset:
    """One of a sampler's files, which are the user's choice, for the certificate."""
    return Asset(name, purpose, "as published with the file; Apache-2.0 for Wan-AI's own", digest(file))


def control_for(
    track: Track,
    scenes: Mapping[int, Scene],
    anchors: Mapping[int, Patch],
    meshes: Mapping[int, Floats],
    frames: Sequence[int],
    photo: Portrait,
) -> Control:
    """An anchor is shown whole. In any other frame the pose of its mesh takes the place of the face."""
    video = np.stack([scenes[frame].picture.read() for frame in frames])
    masks, poses = np.zeros(video.shape[:3], np.uint8), np.zeros_like(video)
    for frame, picture, mask, pose in zip(frames, video, masks, poses, strict=True):
        view = scenes[frame].view
        pose[:] = draw_pose(meshes[frame], scenes[frame].body, view.corner, view.scale, view.size)
        hole = view.hole(track.observations[frame], track.size)
        if anchor := anchors.get(frame):
            picture[hole] = view.cut(anchor.rgb, (anchor.box.x, anchor.box.y))[hole]
        else:
            picture[hole], mask[hole] = pose[hole], 255
    return Control(video, masks, _reference(photo, scenes[frames[0]].view.size), poses)


def _reference(photo: Portrait, size: tuple[int, int]) -> Bytes:
    height, width = photo.inside.shape
    on_white = np.pad(photo.rgb | ~photo.inside[..., None], ((16, 16), (16, 16), (0, 0)), constant_values=255)
    square = RotatedBox(width / 2, height / 2, max(width, height) * max(size) / min(size))
    return np.ascontiguousarray(View(square, size).cut(on_white, (-16, -16)))
