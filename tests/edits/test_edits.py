"""What an artist brings to a mint: frames on a wire, a choice of subject, a painted anchor, another tool's swap."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from footage import by_dlib, sample_portrait, scaled

from aia_core import gate, registry, steps
from aia_core.edits import incoming
from aia_core.edits.imported import mint_from_frames
from aia_core.edits.painted import set_anchor
from aia_core.edits.scene import shows_same_scene
from aia_core.errors import InputError, RefusedError
from aia_core.media.clip import open_clip
from aia_core.output import preview
from aia_core.output.editor.timeline import timeline
from aia_core.output.editor.views import to_paint_on
from aia_core.provenance import screen
from aia_core.runtime.progress import silent
from aia_core.types.mint import Policy

CHEEK = 50  # A vertex of the mesh.


def stored(folder, frames, name="clip.mov"):
    incoming.write_lossless(folder / name, frames, Fraction(30))
    return open_clip(folder / name)


def with_blue_spot(mint, frame):
    picture = to_paint_on(mint, frame)[1]
    centre = mint.patches[frame].mesh[CHEEK, :2].round().astype(int).tolist()
    return cv2.circle(picture, centre, 9, (40, 60, 230), cv2.FILLED)


def is_blue(patch):
    x, y, _ = patch.box.local(patch.mesh)[CHEEK].round().astype(int)
    red, _, blue = patch.rgb[y, x].astype(int)
    return blue > red + 20


@pytest.fixture(scope="module")
def real(tracked):
    return list(tracked.track.clip.frames())


@pytest.fixture(scope="module")
def three_anchors(minted):
    """The shared mint with anchors at 0, 8 and 15 only, whatever the loop chose for it."""
    ends = replace(minted, anchors={frame: minted.anchors[frame] for frame in (0, 15)})
    return steps.synthesize(ends.with_anchors([8], silent), minted.synthesizer)


def test_frames_and_sound_are_stored_exactly_and_the_same_way_twice(tmp_path):
    frames = list(np.random.default_rng(0).integers(0, 256, (3, 35, 51, 3), np.uint8))
    sound = incoming.Sound(np.stack([np.sin(np.arange(4410) / 9), np.zeros(4410)]) / 2, 44100)
    for name in ("a.mov", "b.mov"):
        incoming.write_lossless(tmp_path / name, frames, Fraction(30000, 1001), sound)
    clip = open_clip(tmp_path / "a.mov")
    assert np.array_equal(list(clip.frames()), frames)
    assert clip.facts.rate == Fraction(30000, 1001)
    assert clip.sha256 == open_clip(tmp_path / "b.mov").sha256
    with av.open(tmp_path / "a.mov") as file:
        heard = np.concatenate([block.to_ndarray()[0] for block in file.decode(audio=0)]).reshape(-1, 2).T
    assert heard / 2**15 == pytest.approx(sound.samples, abs=1e-4)


def test_a_trim_inside_a_trim():
    assert incoming.trimmed(None, 2, None) == (2, None)
    assert incoming.trimmed(range(10, 20), 2, None) == (12, 8)
    assert incoming.trimmed(range(10, 20), 8, 5) == (18, 2)
    with pytest.raises(InputError, match="trimmed to 10 frames"):
        incoming.trimmed(range(10, 20), 10)


def test_a_painted_anchor_shows_beside_it_is_scored_and_leaves_other_spans_alone(three_anchors):
    mint = set_anchor(three_anchors, 4, with_blue_spot(three_anchors, 4))
    assert sorted(mint.anchors) == [0, 4, 8, 15]
    assert [is_blue(mint.patches[frame]) for frame in (0, 3, 4, 5, 8)] == [False, True, True, True, False]
    assert all(mint.patches[frame] is three_anchors.patches[frame] for frame in range(8, 16))
    assert mint.scores["identity"][4].value != three_anchors.scores["identity"][4].value
    assert 4 not in three_anchors.anchors


def test_a_carried_keyframe_reaches_every_frame_and_the_loops_own_anchors(three_anchors):
    twice_the_size = cv2.resize(with_blue_spot(three_anchors, 4), None, fx=2, fy=2)
    mint = steps.close_loop(set_anchor(three_anchors, 4, twice_the_size, carry=True), Policy(budget=5, pins=(12,)))
    assert 12 in mint.anchors
    assert all(is_blue(patch) for patch in mint.patches.values())


def test_the_real_frame_as_an_anchor_fails(three_anchors, real):
    assert np.array_equal(to_paint_on(three_anchors, 4)[0], real[4])
    assert "closer to the clip's own face" in set_anchor(three_anchors, 4, real[4]).scores["identity"][4].fault


@pytest.mark.parametrize(
    ("frame", "spoil", "words"),
    [(16, np.copy, "frames 0 to 15"), (4, np.zeros_like, "has no face"), (4, lambda rgb: rgb[:200], "whole frame")],
)
def test_a_picture_that_cannot_be_an_anchor_says_why(minted, real, frame, spoil, words):
    with pytest.raises(InputError, match=words):
        set_anchor(minted, frame, spoil(real[4]))


def test_an_imported_swap_scores_as_it_did_and_brings_nothing_but_the_face(minted, tracked, identity, real, tmp_path):
    frames = [rgb.copy() for rgb, _ in preview.frames(minted)]
    for frame in frames:
        frame[-8:, :8] = 0, 255, 0
    mint = steps.score_identity(mint_from_frames(by_dlib(tracked), identity, stored(tmp_path, frames)))
    minted = steps.score_identity(by_dlib(minted))
    for frame, (rgb, matte) in enumerate(preview.frames(mint)):
        assert mint.scores["identity"][frame].value == pytest.approx(minted.scores["identity"][frame].value, abs=0.01)
        assert np.array_equal(rgb[matte == 0], real[frame][matte == 0])
        assert not matte[-8:, :8].any()


def test_a_swap_of_the_whole_file_is_trimmed_like_the_clip_and_any_other_length_is_refused(
    real, identity, consent, tmp_path
):
    whole = stored(tmp_path, real[:12])
    tracked = steps.track(gate.load_clip(whole.path, consent, start=9, frames=2), registry.tracker("dlib", "cpu"))
    patch = mint_from_frames(tracked, identity, whole).patches[0]
    assert np.array_equal(patch.rgb, patch.box.cut(real[9]))
    with pytest.raises(InputError, match="the swap has 3 frames and the clip has 2"):
        mint_from_frames(tracked, identity, stored(tmp_path, real[:3], "short.mov"))


@pytest.mark.parametrize("kind", ["another person", "mirrored", "shifted", "blank"])
def test_a_video_that_was_not_made_from_the_clip_is_refused(kind, tracked, identity, real, tmp_path):
    wrong = {
        "another person": scaled(sample_portrait(), 350),
        "mirrored": real[0][:, ::-1].copy(),
        "shifted": np.roll(real[0], 25, axis=1),
        "blank": real[0] * 0,
    }
    with pytest.raises(InputError, match="frame 0 of the swap shows another scene"):
        mint_from_frames(tracked, identity, stored(tmp_path, [wrong[kind]] * len(real)))


def test_a_graded_blurred_and_grainy_swap_is_still_the_same_scene(tracked, real):
    grain = np.random.default_rng(0).normal(0, 8, real[0].shape)
    graded = (255 * (cv2.GaussianBlur(real[0], (0, 0), 4) / 255) ** 1.4 * (1, 0.8, 0.7) + grain).clip(0, 255)
    assert shows_same_scene(graded.astype(np.uint8), real[0], tracked.track.observations[0].mesh)


def test_painted_and_imported_pictures_are_screened(minted, tracked, identity, real, monkeypatch):
    monkeypatch.setattr(screen, "score", lambda rgb: 0.99)
    with pytest.raises(RefusedError, match="sexual content"):
        set_anchor(minted, 4, real[4])
    with pytest.raises(RefusedError, match="sexual content"):
        mint_from_frames(tracked, identity, tracked.track.clip)


def test_the_timeline_has_gaps_where_the_subject_is_absent(minted):
    longer = replace(minted, track=replace(minted.track, length=18, shots=(0, 16)))
    data = timeline(steps.score_identity(longer, tau=1.0))
    assert (data["cuts"], data["untracked"], data["remedies"][0]["frames"]) == ([16], [16, 17], tuple(range(16)))
    assert data["identity"]["scores"][15:] == [round(minted.scores["identity"][15].value, 4), None, None]
    assert (data["identity"]["limit"], data["verdict"]) == (1.0, "flagged")


def test_the_timeline_shows_the_guard_windows_of_the_loop(three_anchors):
    mint = replace(three_anchors, recipe=replace(three_anchors.recipe, policy=Policy(guard=1, vetoes=(4,))))
    assert timeline(mint)["guarded"] == [0, 1, 7, 8, 9, 14, 15]
