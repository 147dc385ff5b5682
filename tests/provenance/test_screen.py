"""The refusals are tested with a stand-in classifier, on harmless pictures."""

from dataclasses import replace

import numpy as np
import pytest
from footage import backdrop, pasted, sample_frames, scaled, write_video
from PIL import Image

from aia_core import gate
from aia_core.cli.main import main
from aia_core.errors import MissingAssetError, RefusedError
from aia_core.media.photo import read_photo
from aia_core.provenance import screen
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.tracking.orientation import quarter_turns


def test_opencv_runs_the_model_as_onnxruntime_does(sample_face, sample_clip):
    session = pytest.importorskip("onnxruntime").InferenceSession(fetch(assets.CONTENT_SCREEN))
    for rgb in map(read_photo, (sample_face, sample_clip)):
        (expected,) = session.run(None, {"input:0": screen.prepared(rgb)})
        assert screen.score(rgb) == pytest.approx(expected[0, 1], rel=1e-3)


def test_the_model_is_given_bgr_less_its_mean():
    given = screen.prepared(np.full((30, 50, 3), (200, 117, 4), np.uint8))
    assert given.shape == (1, 224, 224, 3)
    assert (given == (-100, 0, 77)).all()


def flat(level):
    return np.full((32, 32, 3), level, np.uint8)


def test_every_shot_every_second_and_the_last_frame_are_screened(monkeypatch):
    seen = []
    monkeypatch.setattr(screen, "score", lambda rgb: seen.append(int(rgb[0, 0, 0])) or 0.0)
    frames = [flat(200 if 13 <= frame < 15 else 50) for frame in range(28)]
    for number, rgb in enumerate(frames):
        rgb[0, 0, 0] = number
    screen.check_frames(frames, 10, "the clip")
    assert seen == [0, 10, 13, 15, 25, 27]


def test_one_frame_cut_into_a_clip_stops_it(monkeypatch, tmp_path, consent):
    monkeypatch.setattr(screen, "score", lambda rgb: rgb.mean() / 255)
    for frame in range(9):
        Image.fromarray(flat(250 if frame == 5 else 40)).save(tmp_path / f"{frame}.png")
    with pytest.raises(RefusedError, match=r"frame 5 of .* sexual content"):
        gate.load_clip(tmp_path, consent, start=2)
    assert gate.load_clip(tmp_path, consent, frames=5).clip.length == 5


@pytest.mark.parametrize("score", [screen.THRESHOLD, float("nan")])
def test_a_refused_photo_ends_the_command_with_one_line(score, monkeypatch, sample_clip, sample_face, tmp_path, capsys):
    monkeypatch.setattr(screen, "score", lambda rgb: score)
    assert main(["mint", str(sample_clip), str(sample_face), "-o", str(tmp_path / "out"), "--consent", "self"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert sample_face.name in line and "sexual content" in line
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_portrait_on_its_side_is_judged_as_it_would_be_upright(turns, tmp_path, consent):
    """On its side, the real model scores this clothed portrait over the limit."""
    turned = np.ascontiguousarray(np.rot90(sample_frames()[0], turns))
    assert turns == 2 or screen.score(turned) > screen.THRESHOLD
    assert np.array_equal(np.rot90(turned, quarter_turns(turned)), sample_frames()[0])
    gate.load_clip(write_video(tmp_path / "turned.mp4", [turned]), consent)


@pytest.mark.parametrize(("side", "refused_when"), [(350, "upright"), (150, "upright"), (150, "as stored")])
def test_turning_a_picture_is_no_way_past_the_screen(side, refused_when, monkeypatch):
    """A small face on its side may be someone lying down, so then the picture must pass both ways."""
    upright = pasted(backdrop(400, 400), scaled(sample_frames()[0], side), 25, 25)
    stored = np.ascontiguousarray(np.rot90(upright))
    bad = upright if refused_when == "upright" else stored
    monkeypatch.setattr(screen, "score", lambda rgb: float(np.array_equal(rgb, bad)))
    with pytest.raises(RefusedError):
        screen.check_picture(stored, "the picture")


def test_nothing_passes_a_screen_that_cannot_load(monkeypatch, sample_clip, sample_face, consent):
    monkeypatch.setenv("AIA_SOURCES", "none")
    monkeypatch.setattr(assets, "CONTENT_SCREEN", replace(assets.CONTENT_SCREEN, name="absent.onnx"))
    screen._network.cache_clear()
    with pytest.raises(MissingAssetError, match="content screen cannot run"):
        gate.load_clip(sample_clip, consent)
    with pytest.raises(MissingAssetError, match="content screen cannot run"):
        gate.load_identity([sample_face], consent)


def test_screening_can_be_cancelled(sample_clip, consent):
    def cancel(stage, done, total):
        if (stage, done) == ("Screening", 2):
            raise InterruptedError(stage)

    with pytest.raises(InterruptedError, match="Screening"):
        gate.load_clip(sample_clip, consent, progress=cancel)
