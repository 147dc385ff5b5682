"""A mint of a mint, or of a camera's signed file, keeps the records that came before it."""

import datetime
import io
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import c2pa
import numpy as np
import pytest
from footage import sample_frames, scaled, write_video
from PIL import Image

from aia_core import gate, pipeline
from aia_core.errors import InputError, RefusedError
from aia_core.media.clip import open_clip
from aia_core.media.photo import read_photo
from aia_core.output.embeddings import read_people
from aia_core.output.verify import verify
from aia_core.provenance import consent as consent_module
from aia_core.provenance import credentials, keys
from aia_core.provenance.consent import Statement
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch, sha256_of
from aia_core.settings import Settings

RELEASED = next(Path(__file__).parents[1].glob("released/data/set/pairs/*"))
RELEASE = Statement("written", "release 14", datetime.date(2999, 1, 1))
CAPTURE = "http://cv.iptc.org/newscodes/digitalsourcetype/digitalCapture"


def mint(clip, photo, folder, subject, consent=RELEASE):
    options = {"clip_consent": consent, "face_consent": consent, "settings": Settings(swapper="mesh")}
    return pipeline.mint(clip, [photo], folder, subject=subject, **options)


def signed_by_a_camera(path, thumbnail):
    key, signed = keys.signing_key(), io.BytesIO()
    manifest = {
        "thumbnail": {"format": "image/jpeg", "identifier": "face"},
        "assertions": [
            {"label": "c2pa.actions", "data": {"actions": [{"action": "c2pa.created", "digitalSourceType": CAPTURE}]}}
        ],
    }
    signer = c2pa.Signer.from_info(c2pa.C2paSignerInfo(key.algorithm, key.chain, key.secret, None))
    with signer, c2pa.Builder(manifest) as builder:
        builder.add_resource("face", io.BytesIO(thumbnail))
        builder.sign(signer, "video/mp4", io.BytesIO(path.read_bytes()), signed)
    path.write_bytes(signed.getvalue())
    return path


@pytest.fixture(scope="module")
def thumbnail():
    Image.fromarray(scaled(sample_frames()[0], 64)).save(file := io.BytesIO(), "jpeg")
    return file.getvalue()


@pytest.fixture(scope="module")
def first(tmp_path_factory, sample_face, thumbnail):
    """A camera's file of two people, with the left one swapped."""
    folder, other = tmp_path_factory.mktemp("lineage"), scaled(read_photo(fetch(assets.DEMO_FACE)), 256)
    clip = write_video(folder / "camera.mp4", [np.hstack([other, scaled(sample_frames()[0], 256)])])
    mint(signed_by_a_camera(clip, thumbnail), sample_face, folder / "mint", "left")
    return folder / "mint"


def people_in(folder):
    return read_people(folder, json.loads((folder / "certificate.json").read_bytes()))


def test_a_cameras_credentials_are_not_our_mark_and_survive_without_their_thumbnail(first, thumbnail):
    camera, swap = first.with_name("camera.mp4"), (first / "swap.mp4").read_bytes()
    assert not credentials.read(camera).faults and not verify(camera).passed
    assert thumbnail in camera.read_bytes() and thumbnail not in swap and b"release 14" not in swap
    with c2pa.Reader(first / "swap.mp4") as reader:
        assert reader.get_validation_state() == "Valid"
        store = json.loads(reader.json())
    ours = store["manifests"][store["active_manifest"]]
    (parent,) = ours["ingredients"]
    assert parent["relationship"] == "parentOf" and CAPTURE in json.dumps(store["manifests"][parent["active_manifest"]])
    assert "c2pa.opened" in json.dumps(ours) and credentials.read(first / "swap.mp4").synthetic


@pytest.mark.parametrize("alone", [False, True])
def test_a_mint_of_a_mint_keeps_the_first_people(first, alone, sample_face, tmp_path):
    video = Path(shutil.copy(first / "swap.mp4", tmp_path / "upload.mp4")) if alone else first / "swap.mp4"
    certificate = mint(video, fetch(assets.DEMO_FACE), tmp_path / "second", "right", Statement("synthetic"))
    (earlier,) = certificate["earlier"]
    assert earlier["certificate_sha256"] == sha256_of(first / "certificate.json")
    reference = None if alone else RELEASE.reference
    record = {"basis": "written", "reference": reference, "expires": "2999-01-01", "sha256": sha256_of(sample_face)}
    assert earlier["consent"]["faces"] == [record]
    (a, b), before = people_in(tmp_path / "second").earlier, people_in(first)
    assert (a.files, a.subject, b.files) == (before.a.files, "left", before.b.files)
    assert b.embeddings["sface"] @ before.b.embeddings["sface"] > (0.4 if alone else 0.999)
    assert verify(tmp_path / "second").passed
    assert len(gate.load_clip(tmp_path / "second" / "swap.mp4", RELEASE).consent.lineage.mints) == 2


def test_a_copy_that_has_the_watermark_and_no_records_is_flagged(first, tmp_path):
    copy = write_video(tmp_path / "copy.mp4", list(open_clip(first / "swap.mp4").frames()))
    certificate = mint(copy, fetch(assets.DEMO_FACE), tmp_path / "second", "right")
    assert any("not the consent records" in reason for reason in certificate["reasons"])
    assert verify(tmp_path / "second").passed and not json.loads((first / "certificate.json").read_bytes())["flaws"]


def test_the_records_outlast_an_editor_that_keeps_credentials(first, consent, tmp_path, monkeypatch):
    edited = write_video(tmp_path / "edited.mp4", sample_frames()[:1])
    with monkeypatch.context() as patch:
        patch.setattr(credentials, "ASSERTION", "com.example.editor")
        credentials.sign(edited, keys.signing_key(), credentials.parent_of(first / "swap.mp4"))
    (earlier,) = gate.load_clip(edited, consent).consent.lineage.mints
    assert earlier.certificate_sha256 == sha256_of(first / "certificate.json")


def test_an_earlier_consent_that_has_expired_stops_the_next_mint(first, consent, monkeypatch):
    later = SimpleNamespace(date=SimpleNamespace(today=lambda: datetime.date(3000, 1, 1)))
    monkeypatch.setattr(consent_module, "datetime", later)
    with pytest.raises(RefusedError, match=r"earlier mint .* expired on 2999"):
        gate.load_clip(first / "swap.mp4", consent)


def test_a_video_of_format_1_brings_its_records_or_asks_for_its_certificate(consent, tmp_path):
    (earlier,) = gate.load_clip(RELEASED / "swap.mp4", consent).consent.lineage.mints
    assert earlier.faces[0].sha256 == sha256_of(RELEASED.parents[2] / "face.png")
    with pytest.raises(InputError, match="put that beside it"):
        gate.load_clip(Path(shutil.copy(RELEASED / "swap.mp4", tmp_path)), consent)
