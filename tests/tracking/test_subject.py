"""Only the chosen person changes, and no frame with their real face passes."""

import functools

import numpy as np
import pytest
from footage import backdrop, pasted, sample_frames, sample_portrait, scaled, tracked_frames, write_video
from PIL import Image

from aia_core import gate, pipeline, steps
from aia_core.cli.main import main
from aia_core.edits import lineup
from aia_core.geometry.mesh import face_centre
from aia_core.media.photo import read_photo
from aia_core.output import audit
from aia_core.output.editor.lineup import describe_lineup
from aia_core.output.save import save
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.settings import Settings
from aia_core.tracking import exposure
from aia_core.types.subject import SubjectNeededError

SIDE = 256


def woman(frame=0):
    return scaled(sample_frames()[frame], SIDE)


def look_alike():
    """A stranger whom SFace scores 0.57 against the woman."""
    return as_large(sample_portrait(), 170)


@functools.cache
def stranger():
    return scaled(read_photo(fetch(assets.DEMO_FACE)), SIDE)


def as_large(picture, side):
    return pasted(np.full((SIDE, SIDE, 3), 90, np.uint8), scaled(picture, side), 10, 10)


def side_of(track):
    return int(face_centre(track.observations[0].mesh)[0] // SIDE)


def test_a_look_alike_after_a_cut_is_left_alone_and_flagged_and_the_subject_is_known_again(tmp_path):
    frames = [woman(0), woman(1), look_alike(), look_alike(), woman(20)[:, ::-1], woman(21)[:, ::-1]]
    track = tracked_frames(tmp_path, frames).track
    assert sorted(track.observations) == [0, 1, 4, 5]
    assert track.exposures == {2: exposure.UNSURE, 3: exposure.UNSURE}


def test_a_cut_to_someone_who_plainly_differs_passes(tmp_path):
    Image.fromarray(woman(9)).save(tmp_path / "her.png")
    track = tracked_frames(tmp_path, [woman(0), woman(1), stranger(), stranger()], tmp_path / "her.png").track
    assert sorted(track.observations) == [0, 1] and not track.missed


def test_a_photo_of_a_look_alike_chooses_nobody(tmp_path, sample_face):
    with pytest.raises(SubjectNeededError, match="looks like the person"):
        tracked_frames(tmp_path, [woman()], sample_face)


def test_a_dissolve_does_not_carry_the_track_onto_someone_else(tmp_path):
    first, second = woman().astype(float), stranger().astype(float)
    shares = [0, 0, 0, *np.linspace(0, 1, 14), 1, 1]
    Image.fromarray(woman()).save(tmp_path / "her.png")
    frames = [(first + share * (second - first)).astype(np.uint8) for share in shares]
    track = tracked_frames(tmp_path, frames, tmp_path / "her.png").track
    assert 0 in track.observations and not track.observations.keys() & {15, 16, 17, 18}


def test_two_people_of_like_size_stop_the_command_before_any_swap(tmp_path, sample_face, capsys):
    clip = write_video(tmp_path / "two.mp4", [np.hstack([woman(), stranger()])] * 2)
    assert main(["mint", str(clip), str(sample_face), "-o", str(tmp_path / "mint"), "--consent", "synthetic"]) == 2
    said = capsys.readouterr().err
    assert "1 (left" in said and "2 (right" in said and "--subject" in said
    assert not (tmp_path / "mint").exists()


def test_a_small_bystander_needs_no_choice_and_is_no_fault(tmp_path):
    track = tracked_frames(tmp_path, [np.hstack([as_large(stranger(), 130), woman()])] * 2, "auto").track
    assert (side_of(track), track.subject, track.person, track.missed) == (1, "largest", 2, set())


def test_a_pick_keeps_to_its_person_through_a_trim_and_is_refused_for_another_file(tmp_path, consent):
    pair = [woman(), stranger()]
    path = write_video(tmp_path / "two.mp4", [np.hstack(pair)] * 2 + [np.hstack(pair[::-1])] * 2)
    opening, ending = (gate.load_clip(path, consent, start, 2) for start in (0, 2))
    with pytest.raises(SubjectNeededError) as question:
        steps.track(opening)
    pick = describe_lineup(opening.clip, question.value.people)[1]["pick"]
    sides = [side_of(steps.track(one, None, lineup.picked(one.clip, 2, pick)).track) for one in (opening, ending)]
    assert sides == [1, 0]
    exchanged = gate.load_clip(write_video(tmp_path / "other.mp4", [np.hstack(pair[::-1])]), consent)
    with pytest.raises(lineup.StalePickError, match="another file"):
        lineup.picked(exchanged.clip, 2, pick)
    with pytest.raises(SubjectNeededError, match="no person 3"):
        steps.track(exchanged, None, 3)


@pytest.mark.parametrize("window", [np.s_[40:220, 170:350], np.s_[95:185, 130:220], np.s_[160:240, 135:215]])
def test_a_cut_to_part_of_the_face_is_swapped_or_flagged_and_an_empty_cutaway_passes(tmp_path, window):
    frames = [woman(), *[scaled(sample_frames()[1][window], SIDE)] * 2, *[backdrop(SIDE, SIDE)] * 2]
    track = tracked_frames(tmp_path, frames).track
    assert track.observations.keys() | track.missed == {0, 1, 2}


@pytest.mark.parametrize("side", [230, 70])
def test_a_reflection_or_an_inset_is_flagged_and_is_not_a_second_person(tmp_path, side):
    frames = [np.hstack([woman(frame), as_large(woman(frame)[:, ::-1], side)]) for frame in (0, 1)]
    track = tracked_frames(tmp_path, frames, "auto").track
    assert side_of(track) == 0 and track.exposures == {0: exposure.TWICE, 1: exposure.TWICE}


def test_a_photo_of_the_clips_own_person_is_flagged(tmp_path, consent):
    Image.fromarray(sample_frames()[23]).save(tmp_path / "her.png")
    identity = gate.load_identity([tmp_path / "her.png"], consent)
    mint = pipeline.make(tracked_frames(tmp_path, [woman()]), identity, Settings(swapper="mesh"))
    certificate = save(mint, tmp_path / "mint")
    assert certificate["verdict"] == "flagged" and "the clip's own person" in certificate["reasons"][0]
    certificate["identity"] |= {"scores": [1.0], "min": 1.0, "source_scores": [0.0], "source_max": 0.0}
    assert audit.margins(certificate)[0] < 0


@pytest.mark.parametrize("turns", [1, 2])
def test_a_clip_that_was_turned_without_a_tag_is_followed(tmp_path, turns):
    track = tracked_frames(tmp_path, [np.rot90(stranger(), turns)] * 2).track
    assert len(track.observations) == 2 and abs(track.observations[0].pose.angles[2]) == pytest.approx(
        90 * turns, abs=15
    )
