"""The mesh swapper, on real weights."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import plate, sample_frames, tracked_frames
from PIL import Image

from aia_core import gate
from aia_core.geometry import landmarks
from aia_core.swappers.mesh import MeshSwapper


def test_a_closed_eyelid_is_not_painted_with_the_photo_s_open_one(tracked, identity):
    seen, lid = tracked.track.observations[0], 27
    shut = seen.mesh.copy()
    for upper, lower in landmarks.OPENINGS[:2]:
        shut[list(upper)] += 0.9 * (shut[list(lower)] - shut[list(upper)])
    opacities = []
    for mesh in (seen.mesh, shut):
        patch = MeshSwapper().swap(replace(tracked.track, observations={0: replace(seen, mesh=mesh)}), identity, 0)
        x, y = patch.box.local(patch.mesh)[lid, :2].astype(int)
        opacities.append(patch.face[y, x])
    assert opacities[0] > 200 and opacities[1] < 50


def test_the_new_face_takes_the_light_of_the_plate(tmp_path, identity):
    shade = np.where(np.arange(350) < 165, 0.45, 1.0)[:, None] * (1, 0.9, 0.7)
    track = tracked_frames(tmp_path, [(sample_frames()[0] * shade).astype(np.uint8)]).track
    patch = MeshSwapper().swap(track, identity, 0)
    for vertex in (205, 425):
        x, y = patch.box.local(patch.mesh)[vertex, :2].astype(int)
        minted, real = (rgb[y - 6 : y + 6, x - 6 : x + 6].mean((0, 1)) for rgb in (patch.rgb, plate(track, 0)))
        assert minted == pytest.approx(real, rel=0.2)


def test_of_several_photos_the_one_nearest_in_pose_counts_most(tracked, identity, tmp_path, consent):
    Image.fromarray(sample_frames()[0]).save(tmp_path / "same.png")
    Image.fromarray(sample_frames()[0][:, ::-1]).save(tmp_path / "mirrored.png")
    same, mirrored = (gate.load_identity([tmp_path / name], consent).portraits for name in ("same.png", "mirrored.png"))
    near, far, both = (
        MeshSwapper().swap(tracked.track, replace(identity, portraits=portraits), 0).rgb.astype(int)
        for portraits in (same, mirrored, mirrored + same)
    )
    assert 0 < np.abs(both - near).mean() < np.abs(both - far).mean()


def test_a_black_and_white_clip_stays_black_and_white(tmp_path, identity):
    grey = cv2.cvtColor(sample_frames()[0], cv2.COLOR_RGB2GRAY)
    track = tracked_frames(tmp_path, [np.dstack([grey] * 3)]).track
    assert np.ptp(MeshSwapper().swap(track, identity, 0).rgb, axis=2).max() <= 1
