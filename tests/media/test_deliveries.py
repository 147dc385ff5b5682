"""An artist's plate through a whole mint: formats, layers, the review, mattes and painted anchors."""

import json
import shutil

import cv2
import numpy as np
import pytest
from footage import sample_frames
from PIL import Image
from readers import encoded, needs_ffmpeg, pixels, probe

from aia_core import gate, pipeline, steps
from aia_core.cli import console
from aia_core.cli.main import main
from aia_core.geometry import landmarks
from aia_core.media.clip import open_clip
from aia_core.output.mattes import PARTS
from aia_core.output.save import save
from aia_core.output.seal import check_seal
from aia_core.output.verify import verify
from aia_core.provenance import credentials, detection
from aia_core.settings import Settings

pytestmark = needs_ffmpeg

SIZE = (300, 290)


@pytest.fixture(scope="module")
def plates():
    """Two frames of 16 bits, keyed out on the left."""
    rgb = np.stack(sample_frames()[:2])[:, : SIZE[0], 30 : 30 + SIZE[1]].astype(int)
    colour = (rgb * 257 + np.random.default_rng(0).integers(-100, 100, rgb.shape)).clip(0, 65535)
    alpha = np.broadcast_to(np.interp(np.arange(SIZE[1]), (60, 66), (0, 65535))[:, None], (2, *SIZE, 1))
    return np.concatenate([colour, alpha], 3).astype(np.uint16)


@pytest.fixture(scope="module")
def keyed(plates, identity, consent, tmp_path_factory):
    folder = encoded(tmp_path_factory.mktemp("plate") / "sh010.%04d.png", plates, "-start_number", 1001)
    return pipeline.first_pass(steps.track(gate.load_clip(folder, consent)), identity, Settings(swapper="mesh"))


@pytest.fixture(scope="module")
def delivered(keyed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("delivery") / "mint"
    return folder, save(keyed, folder, "auto", layers=True, review=True)


def grey(path):
    return pixels(path, "rgb24", SIZE)[..., 0]


def test_the_plate_comes_back_whole_and_the_certificate_says_what_it_was(delivered, plates):
    folder, certificate = delivered
    swap, outside = pixels(folder / "swap", size=SIZE), grey(folder / "matte") == 0
    assert sorted(file.name for file in (folder / "swap").iterdir()) == ["sh010.1001.png", "sh010.1002.png"]
    assert np.array_equal(swap[outside], plates[outside]) and np.array_equal(swap[..., 3], plates[..., 3])
    assert (swap != plates).any(3).mean() > 0.1 and outside[..., :60].all()
    clip = certificate["inputs"]["clip"]
    assert [clip[key] for key in ("depth", "alpha", "first_number", "conversion")] == [16, True, 1001, None]
    assert certificate["settings"]["format"] == "png" and certificate["output"]["lost"] == []


def test_the_face_layer_over_the_plate_is_the_swap(delivered, plates):
    face, swap = (pixels(delivered[0] / name, size=SIZE) for name in ("layers/face", "swap"))
    alpha = face[..., 3:] / 65535
    assert np.abs(face[..., :3] * alpha + plates[..., :3] * (1 - alpha) - swap[..., :3]).max() < 1
    assert not face[grey(delivered[0] / "matte") == 0].any()


def test_the_matte_is_solid_on_the_face_and_lighter_on_the_hair_than_what_an_engine_may_touch(delivered, keyed):
    patch, matte = keyed.patches[0], grey(delivered[0] / "matte")[0]
    face = cv2.fillConvexPoly(np.zeros(SIZE, np.uint8), cv2.convexHull(patch.mesh[:, :2].astype(np.int32)), 1)
    around = patch.box.cut(np.dstack([face] * 3))[..., 0] == 0
    assert np.median(matte[face > 0]) == 255
    assert patch.box.cut(np.dstack([matte] * 3))[..., 0][around].sum() < 0.6 * patch.matte[around].sum()


def test_each_part_has_a_matte_of_its_own(delivered, keyed):
    parts, mesh = {name: grey(delivered[0] / "layers" / name)[0] for name in PARTS}, keyed.patches[0].mesh
    places = {"skin": [205], "eyes": np.ravel(landmarks.RIGHT_EYE), "mouth": [13, 14]}
    points = {name: mesh[vertices, :2].mean(0).astype(int) for name, vertices in places.items()}
    for name, (x, y) in {**points, "occluders": (55, 150)}.items():
        assert [part for part, matte in parts.items() if matte[y, x] > 127] == [name]


def test_the_review_shows_both_sides_above_the_score(delivered, keyed):
    review = next(open_clip(delivered[0] / "review.mp4").frames()).astype(int)
    assert probe(delivered[0] / "review.mp4")["streams"][0]["nb_frames"] == "2"
    real, swap = (next(clip.frames(flat=True)) for clip in (keyed.track.clip, open_clip(delivered[0] / "swap")))
    face = np.s_[100:200, 100:190]
    for left, own, other in ((15, real, swap), (335, swap, real)):
        shown = review[24:324, left : left + SIZE[1]][face]
        assert np.abs(shown - own[face]).mean() < 0.5 * np.abs(shown - other[face]).mean()
    assert review[:24].max() > 200 and review[324:348].max() > 200


def test_verify_covers_the_layers_and_the_review(delivered, tmp_path):
    result = verify(delivered[0])
    assert result.passed and sum("watermark: found" in line for line in result.lines) == 3
    assert credentials.read(delivered[0] / "review.mp4").synthetic
    copy = shutil.copytree(delivered[0], tmp_path / "copy")
    (copy / "layers/eyes/sh010.1002.png").unlink()
    assert check_seal(copy).faults == ["layers/eyes/sh010.1002.png: missing"]


@pytest.mark.parametrize(
    ("format", "name"), [("prores", "swap.mov"), ("exr", "swap/sh010.1002.exr"), ("dpx", "swap/sh010.1002.dpx")]
)
def test_every_format_is_marked_and_sealed(keyed, tmp_path, format, name):
    folder = tmp_path / "mint"
    save(keyed, folder, format, layers=format == "exr")
    assert not check_seal(folder).faults and detection.in_picture(next(open_clip(folder / name).frames())).found
    assert format != "prores" or credentials.read(folder / name).synthetic
    if format == "exr":
        face, swap = (pixels(folder / part, "gbrapf32le", SIZE) for part in ("layers/face", "swap"))
        real = np.stack([plate.samples().linear().colour for plate in keyed.track.clip.plates()])
        assert face[..., :3] + real * (1 - face[..., 3:]) == pytest.approx(swap[..., :3], abs=1e-5)
    with (folder / name).open("ab") as file:
        file.write(b"\0")
    assert check_seal(folder).faults == [f"{name}: changed since it was signed"]


@pytest.fixture
def command(keyed, sample_face, tmp_path):
    files = [keyed.track.clip.path, sample_face, "-o", tmp_path / "mint"]
    quick = ["--consent", "synthetic", "--swapper", "mesh", "--budget", 2, "--no-texture"]
    return lambda *more: main(["mint", *map(str, (*files, *quick, *more))])


def test_the_command_takes_a_hold_out_a_painted_anchor_and_a_rate(command, delivered, tmp_path, capsys, monkeypatch):
    held, painted = np.zeros(SIZE, np.uint8), pixels(delivered[0] / "swap", "rgb24", SIZE)[1].copy()
    held[185:] = 255
    painted[150:162, 170:182] = (0, 0, 255)
    Image.fromarray(held).save(tmp_path / "held.png")
    Image.fromarray(painted).save(tmp_path / "a=b.png")
    monkeypatch.setattr(console, "LOG_EVERY", 0)
    edits = "--hold-out", tmp_path / "held.png", "--anchor", f"1={tmp_path / 'a=b.png'}"
    assert command(*edits, "--rate", 25, "--format", "mp4") == 0
    printed, folder = capsys.readouterr(), tmp_path / "mint"
    red, _, blue = pixels(folder / "swap.mp4", "rgb24", SIZE)[1, 156, 176]
    matte = grey(folder / "matte.mp4")
    assert blue > 200 and red < 60 and matte[:, 190:].max() < 8 < matte[:, :180].max()
    assert probe(folder / "swap.mp4")["streams"][0]["r_frame_rate"] == "25/1"
    assert "16-bit reduced to 8-bit" in printed.out and "mp4 does not keep the alpha" in printed.out
    assert "the frame numbers" in json.loads((folder / "certificate.json").read_bytes())["output"]["lost"]
    assert "] Saving: 2 of 2\n" in printed.err and "\r" not in printed.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--hold-out", "small.png"), "small.png is 8×8, but the clip is 290×300"),
        (("--hold-out", "absent.png"), "absent.png does not exist"),
        (("--anchor", "2=small.png"), "the clip has frames 0 to 1"),
        (("--anchor", "small.png"), "as in 12=painted.png"),
        (("--carry",), "no painted anchor"),
        (("--rate", "fast"), "the frame rate is 'fast'"),
    ],
)
def test_what_does_not_fit_is_refused_before_tracking(command, tmp_path, monkeypatch, capsys, options, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(steps, "track")
    Image.new("L", (8, 8)).save("small.png")
    assert command(*options) == 2 and words in capsys.readouterr().err and not (tmp_path / "mint").exists()
