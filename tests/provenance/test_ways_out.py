import datetime
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from aia_core import gate, pipeline, registry, steps
from aia_core.cli.main import main
from aia_core.errors import InputError, RefusedError
from aia_core.media.clip import open_clip
from aia_core.media.label import label_over
from aia_core.media.photo import read_photo
from aia_core.output import preview
from aia_core.output.save import save
from aia_core.output.seal import check_seal
from aia_core.output.still import save_still
from aia_core.output.verify import verify
from aia_core.provenance import credentials, detection
from aia_core.runtime import assets


@pytest.fixture(scope="module")
def short(sample_clip, consent, identity):
    tracked = steps.track(gate.load_clip(sample_clip, consent, frames=3), registry.tracker("dlib", "cpu"))
    return pipeline.make(tracked, identity)


@pytest.fixture(scope="module")
def png_folder(short, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames") / "mint"
    save(short, folder, "png")
    return folder


@pytest.mark.parametrize("label", [False, True])
def test_a_lossless_mint_is_the_clip_outside_its_matte(short, tmp_path, label):
    assert save(short, tmp_path / "mint", "lossless", label=label)["marks"]["label"] is label
    saved = (open_clip(tmp_path / "mint" / name).frames() for name in ("swap.mp4", "matte.mp4"))
    for real, swapped, matte in zip(short.track.clip.frames(), *saved, strict=True):
        assert (swapped == real)[matte == 0].all()
        plate = label_over(real)
        assert (swapped[plate.region] == plate.after).all() == label == (matte[plate.region] == 255).all()
    assert detection.in_picture(swapped).found


def test_the_label_is_legible_in_mp4(short, tmp_path):
    save(short, tmp_path / "mint", label=True)
    swapped, matte = (next(open_clip(tmp_path / "mint" / name).frames()) for name in ("swap.mp4", "matte.mp4"))
    plate = label_over(swapped)
    assert np.abs(plate.before.astype(int) - plate.after).mean() < 4 and plate.after.std() > 30
    assert matte[plate.region].min() > 245


@pytest.mark.parametrize("shape", [(1, 1), (17, 33), (2160, 3840)])
def test_the_label_fits_any_frame(shape):
    plate = label_over(np.zeros((*shape, 3), np.uint8))
    assert plate.before.shape == plate.after.shape and plate.after.size


def test_the_marks_leave_the_certificate_repeatable(short, png_folder, tmp_path):
    first, second = json.loads((png_folder / "certificate.json").read_bytes()), save(short, tmp_path / "again", "png")
    assert {**first, "cost": None} == {**second, "cost": None}


def test_png_frames_are_each_signed_and_marked(png_folder):
    assert verify(png_folder).passed
    assert [credentials.read(file).faults for file in png_folder.glob("*/*.png")] == [()] * 6
    assert detection.in_picture(read_photo(png_folder / "swap" / "000001.png")).found


def _exchange(first, second):
    content = first.read_bytes()
    shutil.copy(second, first)
    second.write_bytes(content)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda frames: (frames / "000001.png").unlink(), "swap/000001.png: missing"),
        (lambda frames: shutil.copy(frames / "000002.png", frames / "000003.png"), "swap/000003.png: not part"),
        (lambda frames: _exchange(frames / "000000.png", frames / "000002.png"), "swap/000002.png: changed"),
    ],
)
def test_png_frames_cannot_be_deleted_added_or_exchanged(png_folder, tmp_path, change, fault):
    copy = shutil.copytree(png_folder, tmp_path / "copy")
    change(copy / "swap")
    assert fault in check_seal(copy).faults[0]
    assert not verify(copy).passed


def test_preview_files_are_signed_and_marked(short, tmp_path):
    video = preview.write_video(short, tmp_path)
    preview.write_picture(tmp_path / "face.png", preview.face(short, 0)[1])
    assert [credentials.read(file).synthetic for file in tmp_path.iterdir()] == [True] * 3
    assert detection.in_clip(open_clip(video), short.track.encoder).found


@pytest.mark.parametrize("name", ["head.png", "head.JPG"])
def test_a_still_is_marked_signed_and_never_overwritten(short, tmp_path, name):
    patch, path = short.patches[0], tmp_path / "new" / name
    still = patch.rgb, patch.matte, patch.box.local(patch.mesh)
    save_still(path, *still, [short.consent], label=True)
    assert credentials.read(path).statement["consent"] == ["synthetic"]
    assert detection.in_picture(read_photo(path)).found
    with pytest.raises(InputError, match="already exists"):
        save_still(path, *still, [short.consent])
    lapsed = replace(short.consent, statement=replace(short.consent.statement, expires=datetime.date(2001, 1, 1)))
    for consents in ([], [lapsed]):
        with pytest.raises(RefusedError):
            save_still(tmp_path / name, *still, consents)
    assert [file for file in tmp_path.rglob("*") if file != path.parent] == [path]


def test_without_a_key_nothing_is_saved(short, tmp_path, monkeypatch):
    monkeypatch.setenv("AIA_SIGNING_KEY", str(tmp_path / "absent.pem"))
    with pytest.raises(InputError, match="signing key"):
        save(short, tmp_path / "mint")
    with pytest.raises(InputError, match="signing key"):
        preview.write_video(short, tmp_path)
    assert not any(tmp_path.iterdir())


def test_models_are_listed_with_licence_and_presence(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("aia_core.runtime.fetch.model_folders", lambda: [tmp_path])
    (tmp_path / assets.FACE_MESH.name).touch()
    assert main(["models"]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    for asset in (*assets.ALL, *registry.optional_models()):
        assert asset.licence in lines[asset.name]
        assert (" present " in lines[asset.name]) == (asset == assets.FACE_MESH)
    monkeypatch.setenv("AIA_SOURCES", "none")
    assert main(["models", "--download"]) == 2


def test_further_encoders_are_certified_and_scored_again(short, tmp_path, monkeypatch):
    real = short.track.encoder

    def turned(name, angle):
        """Another encoder, as far as crops and scores go."""
        parts = {key: getattr(real, key) for key in ("same_person", "pose_allowance", "models", "size", "embed")}
        return SimpleNamespace(name=name, tau=0.999, crop_box=lambda m: replace(real.crop_box(m), angle=angle), **parts)

    encoders = {
        "sface": short.track.recognizer,
        "dlib": real,
        "second": turned("second", 0.3),
        "third": turned("third", -0.3),
    }
    monkeypatch.setattr(registry, "encoder", lambda name, device: encoders[name])
    scored = steps.score_identity(short, further=[encoders["second"]], held_out=encoders["third"])
    certificate = save(scored, tmp_path / "mint")
    assert any("by second" in reason for reason in certificate["reasons"])
    assert verify(tmp_path / "mint").passed
    certificate["identity"]["held_out"]["scores"][1] -= 0.1
    (tmp_path / "mint" / "certificate.json").write_text(json.dumps(certificate))
    assert "identity.held_out.scores disagree with the video at frame 1 " in verify(tmp_path / "mint").lines[-1]
