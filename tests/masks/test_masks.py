import cv2
import numpy as np
import pytest
from footage import changed_pixels, sample_frames, tracked_frames

from aia_core.errors import InputError
from aia_core.geometry import landmarks
from aia_core.masks.mattes import with_masks
from aia_core.swappers.mesh import MeshSwapper
from aia_core.tracking.tracker import _in_plain_view


@pytest.mark.parametrize("colour", [(25, 25, 30), (40, 90, 200)])
def test_an_object_in_front_of_the_cheek_keeps_its_pixels(tmp_path, tracked, identity, colour):
    frames, covered = [frame.copy() for frame in sample_frames()[:4]], np.zeros((350, 350), np.uint8)
    x, y = tracked.track.observations[2].mesh[425, :2].astype(int).tolist()
    frames[2][cv2.line(covered, (x, y), (x + 40, y + 90), 1, 30) > 0] = colour
    track = tracked_frames(tmp_path, frames).track
    changed = changed_pixels(track, MeshSwapper().swap(track, identity, 2))
    assert changed[covered > 0].mean() < 0.05 and changed.sum() > 8000


def test_a_s_shape_is_not_taken_from_frames_in_which_the_face_is_covered(tracked):
    mask = np.zeros((350, 350), np.uint8)
    mask[:, :170] = 255
    covered = with_masks(tracked.track, [mask * (frame > 2) for frame in range(16)], paint=False).observations
    assert np.array_equal(_in_plain_view(list(covered.values())), [covered[frame].mesh for frame in range(3)])


def test_the_frames_of_glasses_stay(tmp_path, tracked, identity):
    mesh, rims = tracked.track.observations[0].mesh, np.zeros((350, 350), np.uint8)
    left, right = (mesh[list(lower), :2].mean(0).astype(int) for _, lower in landmarks.OPENINGS[:2])
    for eye in (left, right):
        cv2.ellipse(rims, eye.tolist(), (27, 22), 0, 0, 180, 1, 2)
    along = (right - left) / np.linalg.norm(right - left)
    cv2.line(rims, *((mesh[168, :2] + side * 12 * along).astype(int).tolist() for side in (-1, 1)), 1, 2)
    track = tracked_frames(tmp_path, [np.where(rims[..., None], np.uint8(50), sample_frames()[0])]).track
    changed = changed_pixels(track, MeshSwapper().swap(track, identity, 0))
    assert changed[rims > 0].mean() < 0.25 and changed.sum() > 8000


def test_a_mask_cuts_from_the_matte_and_adds_to_it(tracked, identity):
    mask = np.zeros((350, 350), np.uint8)
    mask[:, :170] = 255
    cut = with_masks(tracked.track, [mask], paint=False)
    assert not changed_pixels(cut, MeshSwapper().swap(cut, identity, 5))[:, :170].any()
    restored = with_masks(cut, [mask] * 16, paint=True)
    assert changed_pixels(restored, MeshSwapper().swap(restored, identity, 5))[:, :170].sum() > 3000
    with pytest.raises(InputError, match="2 masks for 16 frames"):
        with_masks(cut, [mask] * 2, paint=True)
