import json
import shutil

import numpy as np
import pytest
from PIL import Image

from aia_core.cli.main import main
from aia_core.media.clip import open_clip
from aia_core.output.embeddings import read_people
from aia_core.output.seal import check_seal, seal
from aia_core.provenance import credentials
from aia_core.provenance.keys import signing_key
from aia_core.runtime import assets
from aia_core.runtime.fetch import sha256_of

FILES = ["certificate.json", "embeddings.json", "matte.mp4", "report.png", "swap.mp4"]


@pytest.fixture
def copy(mint_folder, tmp_path):
    return shutil.copytree(mint_folder, tmp_path / "copy")


@pytest.fixture
def verify(capsys):
    def run(*arguments):
        status = main(["verify", *map(str, arguments)])
        return status, "".join(capsys.readouterr())

    return run


def edit(folder, change):
    certificate = json.loads((folder / "certificate.json").read_bytes())
    change(certificate)
    (folder / "certificate.json").write_text(json.dumps(certificate))


def test_a_moved_folder_verifies_without_its_key_and_is_not_called_trusted(copy, verify, tmp_path, monkeypatch):
    monkeypatch.setenv("AIA_CONFIG", str(tmp_path / "elsewhere"))
    assert sorted(file.name for file in copy.iterdir()) == FILES
    (copy / ".DS_Store").touch()
    status, said = verify(copy)
    assert status == 0 and "NOT TRUSTED" in said and "watermark: found" in said
    assert not (tmp_path / "elsewhere").exists()


def test_every_file_is_signed_for_the_certificate_which_lists_the_screen(mint_folder):
    for name in FILES[2:]:
        assert credentials.read(mint_folder / name).statement["certificate_sha256"] == sha256_of(mint_folder / FILES[0])
    models = json.loads((mint_folder / FILES[0]).read_bytes())["models"]
    assert assets.CONTENT_SCREEN.sha256 in [model["sha256"] for model in models]


def test_the_certificate_holds_no_embedding_and_the_private_file_has_the_recognizers(mint_folder, minted):
    text = (mint_folder / "certificate.json").read_text("utf-8")
    assert 'embedding"' not in text and sha256_of(mint_folder / "embeddings.json") in text
    people = read_people(mint_folder, json.loads(text))
    assert people.a.embeddings.keys() == people.b.embeddings.keys() >= {minted.track.encoder.name, "sface"}
    assert people.a.embeddings["sface"] == pytest.approx(minted.track.embedding, abs=1e-5)
    assert people.b.embeddings["sface"] == pytest.approx(minted.identity.embedding(minted.track.recognizer), abs=1e-5)


@pytest.mark.parametrize("name", FILES)
def test_no_byte_can_change(copy, name):
    """Most of the places tried are in the manifest, which a C2PA signature does not wholly cover."""
    content = (copy / name).read_bytes()
    assert not check_seal(copy).faults
    for place in [
        *range(0, min(4500, len(content)), 97),
        *range(4500, len(content), len(content) // 7),
        len(content) - 1,
    ]:
        (copy / name).write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        assert name in " ".join(check_seal(copy).faults), place
    (copy / name).write_bytes(content + b"\0")
    assert check_seal(copy).faults


def test_a_changed_video_fails_the_command(copy, verify):
    content = bytearray((copy / "swap.mp4").read_bytes())
    content[len(content) // 2] ^= 1
    (copy / "swap.mp4").write_bytes(content)
    status, said = verify(copy)
    assert status == 1 and "swap.mp4: changed" in said
    status, said = verify(copy / "swap.mp4")
    assert status == 1 and "INVALID" in said


def test_a_video_whose_manifest_is_damaged_fails_despite_its_watermark(copy, verify):
    assert "beside it is this file's own" in verify(copy / "swap.mp4")[1]
    content = (copy / "swap.mp4").read_bytes()
    place = content.index(b"uuid") + 6
    (copy / "swap.mp4").write_bytes(content[:place] + b"\xff" + content[place + 1 :])
    status, said = verify(copy / "swap.mp4")
    assert status == 1 and "INVALID" in said and "watermark: found" in said


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(copy, verify, name):
    (copy / name).unlink()
    status, said = verify(copy)
    assert status == 1 and name in said


def _lower_one_score(certificate):
    certificate["identity"]["scores"][3] -= 0.05


def _turn_the_verdict(certificate):
    certificate["verdict"] = {"accepted": "flagged", "flagged": "accepted"}[certificate["verdict"]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (_lower_one_score, "identity.scores disagree with the video at frame 3 "),
        (_turn_the_verdict, "the verdict is"),
        (lambda certificate: certificate["spectral"].update(max_abs=0), "spectral.max_abs"),
        (lambda certificate: certificate.update(identity=[]), "not a well-formed certificate"),
    ],
)
def test_a_false_certificate_fails_even_when_it_is_signed_again(copy, verify, change, words):
    edit(copy, change)
    assert "certificate.json: changed" in check_seal(copy).faults[0]
    seal(copy, signing_key())
    status, said = verify(copy)
    assert status == 1 and words in said and "changed" not in said


def test_either_mark_is_enough_for_a_single_file(mint_folder, sample_face, verify, tmp_path):
    Image.fromarray(next(open_clip(mint_folder / "swap.mp4").frames())).save(tmp_path / "grab.jpg", quality=85)
    status, said = verify(tmp_path / "grab.jpg")
    assert status == 0 and "credentials: none" in said and "watermark: found" in said
    status, said = verify(mint_folder / "matte.mp4")
    assert status == 0 and "credentials: intact" in said and "watermark: not found" in said
    assert verify(sample_face)[0] == 1
    Image.fromarray(np.zeros((1, 1, 3), np.uint8)).save(tmp_path / "dot.png")
    assert verify(tmp_path / "dot.png")[0] == 1


@pytest.mark.parametrize("name", ["absent.mp4", "text.mp4", "text.png", "text", "empty"])
def test_what_is_not_media_gets_one_line(name, verify, tmp_path):
    if name.startswith("text"):
        (tmp_path / name).write_text("Nothing to see here.")
    (tmp_path / "empty").mkdir()
    status, said = verify(tmp_path / name)
    assert status == 2 and len(said.splitlines()) == 1 and name in said


def test_a_signer_is_trusted_only_by_roots_that_the_reader_names(mint_folder, verify, tmp_path):
    (tmp_path / "roots.pem").write_bytes(signing_key().chain)
    assert "trusted by the roots" in verify(mint_folder / "matte.mp4", "--trust", tmp_path / "roots.pem")[1]
    assert verify(mint_folder, "--trust", mint_folder / "certificate.json")[0] == 2
