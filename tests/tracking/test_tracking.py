import cv2
import numpy as np
import pytest
from footage import backdrop, pasted, sample_frames, sample_portrait, scaled, tracked_frames
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from aia_core import registry
from aia_core.errors import InputError
from aia_core.geometry import topology
from aia_core.geometry.mesh import face_centre
from aia_core.geometry.pose import pose_of
from aia_core.tracking.portrait import read_portrait
from aia_core.tracking.smoothing import smooth_meshes
from aia_core.types.track import Track


def centres(track):
    return {frame: face_centre(seen.mesh) for frame, seen in track.observations.items()}


def head(frame=0, side=150):
    return scaled(sample_frames()[frame][10:270, 40:300], side)


def test_the_mesh_follows_a_fast_reversal_without_lag(tmp_path):
    path = [20, 20, 20, 45, 70, 95, 70, 45, 20, 20]
    track = tracked_frames(tmp_path, [pasted(backdrop(320, 240), head(side=200), x, 20) for x in path]).track
    found = np.array([centre[0] for centre in centres(track).values()])
    assert np.ptp(found - path) < 2.5


def test_a_repeated_frame_repeats_its_mesh(tmp_path):
    seen = tracked_frames(tmp_path, [sample_frames()[frame] for frame in (0, 2, 2, 4, 6)]).track.observations
    assert np.array_equal(seen[1].mesh, seen[2].mesh) and not np.array_equal(seen[2].mesh, seen[3].mesh)


def test_a_small_face_in_a_large_frame_is_found(tmp_path):
    track = tracked_frames(tmp_path, [pasted(backdrop(1280, 720), head(i, 80), 1000, 130) for i in range(3)]).track
    assert len(track.observations) == 3
    assert all(seen.size < 60 for seen in track.observations.values())
    assert centres(track)[0] == pytest.approx((1040, 170), abs=10)


def test_cuts_split_segments_and_empty_shots_pass_through(tmp_path):
    shots = [*sample_frames()[:5], *[backdrop(350, 350)] * 3, *(frame[:, ::-1] for frame in sample_frames()[5:9])]
    track = tracked_frames(tmp_path, shots).track
    assert track.shots == (0, 5, 8)
    assert track.segments(81) == ((0, 4), (8, 11))
    assert not track.missed


def test_a_subject_who_is_lost_in_view_is_reported_and_found_again(tmp_path):
    frames = [pasted(backdrop(480, 320), head(i), 160, 80) for i in range(16)]
    for frame in frames[5:9]:
        frame[95:210, 185:290] = cv2.blur(frame[95:210, 185:290], (90, 90))
    track = tracked_frames(tmp_path, frames).track
    assert sorted(track.observations) == [*range(5), *range(9, 16)]
    assert track.missed == {5, 6, 7, 8}


def test_a_subject_who_walks_out_is_absent_not_lost(tmp_path):
    track = tracked_frames(tmp_path, [pasted(backdrop(480, 320), head(), 220 + 18 * i, 80) for i in range(24)]).track
    assert set(range(8)) <= track.observations.keys()
    assert not (track.missed | track.observations.keys()) & set(range(18, 24))


@pytest.mark.parametrize("subject", ["left", "right"])
def test_two_people_who_cross_are_never_confused(tmp_path, subject):
    other, steps = scaled(sample_portrait(), 130), range(23)
    paths = {"left": [10 + 15 * i for i in steps], "right": [350 - 15 * i for i in steps]}
    frames = [
        pasted(pasted(backdrop(500, 200), head(i), paths["left"][i], 20), other, paths["right"][i], 30) for i in steps
    ]
    track = tracked_frames(tmp_path, frames, subject).track
    offsets = [centre[0] - paths[subject][frame] for frame, centre in centres(track).items()]
    assert {0, 4, 18, 22} <= track.observations.keys() and np.ptp(offsets) < 16
    assert track.observations.keys() | track.missed == set(steps)
    assert (11 in track.observations) == (subject == "right")


def test_a_cut_to_another_person_is_not_followed_and_a_photo_chooses_between_them(tmp_path, sample_face):
    frames = [*sample_frames()[:6], *[scaled(sample_portrait(), 350)] * 2]
    assert sorted(tracked_frames(tmp_path, frames).track.observations) == [*range(6)]
    assert sorted(tracked_frames(tmp_path, frames, sample_face).track.observations) == [6, 7]


def test_no_face_is_reported_in_hair_shoulders_or_noise(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)
    frames = [scaled(sample_frames()[0][240:], 200), scaled(sample_frames()[0][:, :100], 200), noise, noise * 0]
    with pytest.raises(InputError, match="no face was found in any frame"):
        tracked_frames(tmp_path, frames)


def test_a_photo_needs_one_clearly_largest_face(tmp_path):
    for name, side in (("tie", 200), ("clear", 90)):
        picture = pasted(pasted(backdrop(440, 220), head(side=200), 0, 10), head(side=side), 230, 10)
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    assert np.ptp(read_portrait(tmp_path / "clear.png").mesh[:, 1]) > 100
    with pytest.raises(InputError, match="2 faces"):
        read_portrait(tmp_path / "tie.png")


def test_a_photo_cropped_tight_to_the_face_is_the_same_identity(tmp_path, identity):
    portrait = identity.portraits[0]
    (left, top), (right, bottom) = portrait.mesh[:, :2].min(0).astype(int), portrait.mesh[:, :2].max(0).astype(int)
    Image.fromarray(portrait.rgb[top:bottom, left:right]).save(tmp_path / "tight.png")
    tight = type(identity)([read_portrait(tmp_path / "tight.png")], [])
    dlib = registry.encoder("dlib", "cpu")
    assert tight.embedding(dlib) @ identity.embedding(dlib) > 0.98


@given(st.sets(st.integers(0, 200), min_size=1), st.sets(st.integers(1, 200), max_size=4), st.integers(2, 90))
def test_segments_cover_the_tracked_frames_and_cross_no_cut(frames, cuts, window):
    track = type("Frames", (), {"observations": frames, "shots": cuts})
    segments = Track.segments(track, window)
    assert {frame for first, last in segments for frame in range(first, last + 1)} == frames
    assert all(last - first < window and not cuts & set(range(first + 1, last + 1)) for first, last in segments)


@given(st.floats(-60, 60), st.floats(20, 400))
def test_the_pose_of_a_turned_mean_face_is_its_turn(yaw, scale):
    rotation = cv2.Rodrigues(np.radians([0, yaw, 0.0]))[0]
    pose = pose_of(topology.mean_shape() @ rotation * scale + 50)
    assert pose.angles == pytest.approx((yaw, 0, 0), abs=1e-6)
    assert pose.scale == pytest.approx(scale)


def test_steadying_removes_jitter_and_leaves_motion():
    moving = topology.mean_shape() * 200 + (7.0 * np.abs(np.arange(21) - 10)).reshape(-1, 1, 1)
    jitter = np.random.default_rng(0).normal(0, 0.3, moving.shape)
    assert np.abs(smooth_meshes(moving) - moving).max() < 0.2
    assert (smooth_meshes(moving + jitter) - moving)[1:-1].std() < 0.75 * jitter.std()


@pytest.mark.parametrize("degrees", [-50, 50])
def test_a_tilted_head_is_tracked_with_its_roll(tmp_path, tracked, degrees):
    turn = cv2.getRotationMatrix2D((175, 175), -degrees, 1)
    seen = tracked_frames(
        tmp_path, [cv2.warpAffine(rgb, turn, (350, 350)) for rgb in sample_frames()[:3]]
    ).track.observations
    rolls = [seen[frame].pose.angles[2] - tracked.track.observations[frame].pose.angles[2] for frame in range(3)]
    assert rolls == pytest.approx([degrees] * 3, abs=3)
