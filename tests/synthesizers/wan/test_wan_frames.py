"""The right frames go to Wan, and come back to the right places."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aia_core import steps
from aia_core.geometry.align import SIXTY_EIGHT, five_points
from aia_core.render.skeleton import draw_pose
from aia_core.runtime.progress import silent
from aia_core.swappers.mesh import MeshSwapper
from aia_core.synthesizers.wan.passes import padded, passes
from aia_core.synthesizers.wan.synthesizer import WanSynthesizer
from aia_core.synthesizers.wan.view import views
from aia_core.types.patch import interleaved
from tests.synthesizers.wan.scripted import Echo, Flat


def levels(mint):
    """What each frame's face was painted with."""

    def level(patch):
        (value,) = np.unique(patch.rgb[patch.face == 255])
        return int(value)

    return [level(mint.patches[frame]) for frame in sorted(mint.patches)]


def numbered(still, identity, length, anchors=(), drift=0, **settings):
    mint, sampler = steps.anchor(still(length), identity, Flat()).with_anchors(anchors, silent), Echo(drift)
    return steps.synthesize(mint, WanSynthesizer(sampler, identity, crop=32, **settings)), sampler.controls


@pytest.mark.parametrize("length", [1, 2, 5, 80, 81, 82, 200])
def test_a_clip_of_any_length_comes_back_frame_for_frame(length, still, identity):
    mint, controls = numbered(still, identity, length)
    assert levels(mint) == list(range(length))
    assert all(len(control.video) % 4 == 1 and len(control.video) <= 81 for control in controls)
    assert mint.track.clip.reads == (length > 2)


@pytest.mark.parametrize("framing", ["head", "frame"])
@pytest.mark.parametrize("anchor", [4, 5, 6, 7])
def test_an_anchor_at_any_index_is_shown_kept_and_returned_untouched(anchor, framing, still, identity):
    mint, (control,) = numbered(still, identity, 11, [anchor], framing=framing)
    assert levels(mint) == list(range(11))
    assert all(mint.patches[frame] is patch for frame, patch in mint.anchors.items())
    assert control.video[:, 0, 0, 0].tolist() == [*range(11), 10, 10]
    assert np.flatnonzero(~control.masks.any((1, 2))).tolist() == [0, anchor, 10, 11, 12]
    assert (control.video[anchor] == anchor).all()


def test_a_span_made_again_leaves_every_other_frame_alone_and_is_padded_with_motion(still, identity):
    mint, controls = numbered(still, identity, 20, [5, 11])
    again = mint.with_synthesized(range(5, 12), silent)
    assert [frame for frame in range(20) if again.patches[frame] is not mint.patches[frame]] == [6, 7, 8, 9, 10]
    assert controls[-1].video[:, 0, 0, 0].tolist() == list(range(5, 14))
    assert levels(again) == list(range(20)) and mint.track.clip.reads == 1


def test_padding_stops_at_a_cut(still):
    assert padded(replace(still(20).track, shots=(0, 7)), 0, 5) == [0, 1, 2, 3, 4, 5, 6, 6, 6]


def test_a_colour_drift_is_taken_out_by_the_anchors(still, identity):
    assert levels(numbered(still, identity, 9, drift=30)[0]) == list(range(9))


@given(st.sets(st.integers(0, 60), min_size=1, max_size=9), st.sets(st.integers(0, 60)), st.integers(5, 70))
def test_passes_cover_each_frame_once_and_are_long_only_if_one_span_is(anchors, frames, longest):
    frames = sorted(frames - anchors)
    found = passes(anchors, frames, longest)
    assert [frame for first, last in found for frame in frames if first <= frame <= last] == frames
    for first, last in found:
        assert first in anchors or first == frames[0] < min(anchors)
        assert last in anchors or last == frames[-1] > max(anchors)
        assert last - first < longest or not anchors & set(range(first + 1, last))


class Defaced:
    """The clip with everything under the real face's mesh inverted."""

    def __init__(self, track):
        self.track = track

    def frames(self):
        for rgb, seen in zip(self.track.clip.frames(), self.track.observations.values(), strict=True):
            hull = cv2.convexHull(seen.mesh[:, :2].astype(np.int32))
            yield rgb ^ cv2.fillConvexPoly(np.zeros_like(rgb), hull, (255, 255, 255))


@pytest.fixture(scope="module")
def anchored(tracked, identity):
    return steps.anchor(tracked, identity, MeshSwapper())


@pytest.mark.parametrize("framing", ["head", "frame"])
def test_the_real_face_never_reaches_the_model(framing, anchored, identity):
    track, wan = anchored.track, WanSynthesizer(Echo(), identity, framing=framing, crop=96)
    real, defaced = (wan.control(t, anchored.anchors, range(16)) for t in (track, replace(track, clip=Defaced(track))))
    assert np.array_equal(real.video, defaced.video)
    assert 0.1 < real.masks[1].mean() / 255 < 0.7


def test_what_wan_draws_lands_on_the_pixels_that_it_was_cut_from(anchored, identity):
    track = anchored.track
    framed = views(track, "head", 480)

    class Truth(Echo):
        def sample(self, control, seed):
            return np.stack([framed[frame].cut(rgb) for frame, rgb in enumerate(track.clip.frames())])

    real = {
        frame: replace(
            patch.showing(interleaved(track.observations[frame].plate.read())), mesh=track.observations[frame].mesh
        )
        for frame, patch in anchored.anchors.items()
    }
    (patch,) = WanSynthesizer(Truth(), identity).synthesize(track, real, [7])
    plate, face = interleaved(track.observations[7].plate.read()).astype(int), patch.face == 255
    errors = {
        (x, y): np.abs(np.roll(plate, (y, x), (0, 1)) - patch.rgb)[face].mean() for x in (-1, 0, 1) for y in (-1, 0, 1)
    }
    assert errors.pop((0, 0)) < min(1.5, min(errors.values()) / 2)
    assert (patch.rgb == plate)[patch.matte == 0].all()


def test_the_crop_ignores_jitter_and_keeps_a_sudden_move_in_view(still):
    track = replace(still(60).track, size=(900, 500))
    seen, random = track.observations[0], np.random.default_rng(0)

    def moved(steps_x):
        meshes = [seen.mesh + np.array([200 + x, 200, 0]) for x in steps_x]
        return replace(track, observations={frame: replace(seen, mesh=mesh) for frame, mesh in enumerate(meshes)})

    jittery = views(moved(random.normal(0, 2, 60)), "head", 64)
    assert np.abs(np.diff([view.square.x for view in jittery.values()])).max() < 0.3
    jumping = moved([0] * 30 + [150] * 30)
    for frame, view in views(jumping, "head", 64).items():
        inside = (jumping.observations[frame].mesh[:, :2] - view.corner) * view.scale
        assert inside.min() > 0 and inside.max() < 64


def test_the_full_frame_is_wans_own_size_and_covers_the_frame(still):
    view = views(replace(still(1).track, size=(1664, 960)), "frame", 480)[0]
    assert (view.size, view.scale, view.corner.tolist()) == ((832, 480), 0.5, [0, 0])


def test_the_pose_has_vaces_dots_and_colours(tracked):
    mesh, body = tracked.track.observations[0].mesh, np.full((18, 2), np.nan)
    body[1], body[2] = (150, 330), (50, 330)
    picture = draw_pose(mesh, body, np.zeros(2), 2.5, (1024, 1024))

    def at(points):
        return picture[tuple((np.asarray(points) * 2.5).astype(int).T[::-1])].tolist()

    assert at(mesh[SIXTY_EIGHT, :2]) == [[255, 255, 255]] * 68
    assert at([body[1], body[2], (100, 330), (5, 5)]) == [[0, 85, 255], [0, 170, 255], [0, 0, 153], [0, 0, 0]]
    assert picture[tuple((five_points(mesh)[0] * 2.5).astype(int)[::-1])].tolist() == [255, 0, 170]


def test_the_pose_has_the_new_faces_shape(anchored, identity):
    track, wan = anchored.track, WanSynthesizer(Echo(), identity)
    wider = {
        frame: replace(patch, mesh=(patch.mesh - patch.mesh.mean(0)) * (1.1, 1, 1) + patch.mesh.mean(0), offsets=None)
        for frame, patch in anchored.anchors.items()
    }

    def width(anchors):
        control = wan.control(track, anchors, [7])
        return np.ptp(np.flatnonzero(((control.video[0].min(2) > 200) & (control.masks[0] > 0)).any(0)))

    assert width(wider) / width(anchored.anchors) == pytest.approx(1.1, abs=0.02)
