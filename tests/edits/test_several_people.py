"""Two people swapped in one mint, from the command line."""

import json
import shutil

import numpy as np
import pytest
from footage import sample_frames, scaled, write_video
from PIL import Image

from aia_core import gate
from aia_core.cli.main import main
from aia_core.media.clip import open_clip
from aia_core.media.photo import read_photo
from aia_core.output import audit
from aia_core.output.embeddings import read_people
from aia_core.output.pair import face_overlays
from aia_core.output.people import apart
from aia_core.provenance.detection import in_picture
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch, sha256_of
from aia_core.types.certificate import per_person

SIDE = 256


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, sample_face):
    """The sample photo's person is on the left, and the sample clip's on the right."""
    folder, photo = tmp_path_factory.mktemp("several"), fetch(assets.DEMO_FACE)
    frames = [np.hstack([scaled(read_photo(photo), SIDE), scaled(rgb, SIDE)]) for rgb in sample_frames()[:3]]
    return write_video(folder / "two.mp4", frames), sample_face, photo


def mint(inputs, folder, *options):
    clip, face, _ = inputs
    return main([str(word) for word in ("mint", clip, face, "-o", folder, "--swapper", "mesh", *options)])


@pytest.fixture(scope="module")
def both(inputs):
    folder = inputs[0].with_name("mints") / "both"
    first = ["--subject", "left", "--clip-consent", "written", "--clip-reference", "release 1"]
    second = ["--also", "right", inputs[2], "--clip-consent", "self", "--face-reference", "release 2", "--pin", "1"]
    assert mint(inputs, folder, "--consent", "synthetic", "--format", "lossless", "--review", *first, *second) == 0
    return folder, json.loads((folder / "certificate.json").read_bytes())


def test_each_person_has_their_own_consent_photo_pins_and_verdict(inputs, both):
    left, right = per_person(certificate := both[1])
    records = [[one["consent"]["clip"], *one["consent"]["faces"]] for one in (left, right)]
    assert [[(record["basis"], record["reference"]) for record in pair] for pair in records] == [
        [("written", "release 1"), ("synthetic", None)],
        [("self", None), ("synthetic", "release 2")],
    ]
    assert [pair[1]["sha256"] for pair in records] == [sha256_of(photo) for photo in inputs[1:]]
    assert [(one["person"], one["settings"]["loop"]["pins"]) for one in (left, right)] == [(1, []), (2, [1])]
    assert (certificate["verdict"] == "accepted") == (left["verdict"] == right["verdict"] == "accepted")
    assert all(
        f"person {one['person']} ({one['verdict']}): {one['reasons'][0]}" in certificate["reasons"]
        for one in (left, right)
    )


def test_both_faces_are_swapped_and_marked_and_nothing_changes_outside_the_matte(inputs, both):
    videos = (inputs[0], *(next(both[0].glob(f"{name}.*")) for name in ("swap", "matte")))
    real, swapped, matte = (list(open_clip(video).frames())[1] for video in videos)
    assert np.array_equal(real[matte == 0], swapped[matte == 0])
    for half in (slice(SIDE), slice(SIDE, None)):
        assert (real != swapped)[:, half].mean() > 0.05 and in_picture(np.ascontiguousarray(swapped[:, half])).found


def test_verify_checks_the_second_person_too(both, capsys):
    folder, certificate = both
    assert main(["verify", str(folder)]) == 0
    assert f"person 2: {certificate['people'][1]['verdict']}" in capsys.readouterr().out
    forged = json.loads(json.dumps(certificate))
    forged["people"][1]["identity"]["scores"][2] -= 0.3
    clip, people = open_clip(audit.video_of(folder, forged)), read_people(folder, forged)
    (found,) = audit.disagreements(clip, forged, people, lambda *_: None)
    assert found.startswith("person 2: identity.scores disagree with the video at frame 2")
    assert next(audit.contradictions(forged)).startswith("person 2: ")
    forged["verdict"], forged["people"][1]["verdict"] = "accepted", "flagged"
    assert "those of its people make it 'flagged'" in list(audit.contradictions(forged))[-1]


def test_forget_finds_someone_who_is_only_the_second_person(both, tmp_path):
    shutil.copytree(both[0], tmp_path / "mints" / "both")
    Image.fromarray(sample_frames()[20]).save(tmp_path / "right.png")
    assert main(["forget", str(tmp_path / "right.png"), str(tmp_path / "mints"), "--yes"]) == 0
    assert not (tmp_path / "mints" / "both").exists()


def test_a_later_mint_inherits_everyone_from_the_folder_or_from_the_video_alone(both, consent, tmp_path):
    video, digest = next(both[0].glob("swap.*")), sha256_of(both[0] / "certificate.json")
    for path in (video, tmp_path / shutil.copy(video, tmp_path)):
        mints = gate.load_clip(path, consent).consent.lineage.mints
        assert [(one.subject, one.record()["certificate_sha256"]) for one in mints] == [
            ("left", digest),
            ("right", digest),
        ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--consent synthetic --subject left --also 1 PHOTO", "person 1 is chosen twice"),
        (
            "--clip-consent self --face-consent self --subject left --also right PHOTO",
            "for --also right, consent is needed",
        ),
        ("--consent written --subject left --also right PHOTO --clip-expires 2001-01-01", "expired on 2001-01-01"),
        ("--consent synthetic --also right", "--also right has no photo"),
    ],
)
def test_a_second_person_is_someone_else_with_a_consent_of_their_own(inputs, tmp_path, capsys, options, words):
    assert mint(inputs, tmp_path / "mint", *(inputs[2] if word == "PHOTO" else word for word in options.split())) == 2
    assert words in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_where_two_swaps_overlap_a_face_gets_only_one_of_them(minted):
    ((alone,),) = face_overlays(minted, [3])
    both = apart([minted, minted], 3, [[alone], [alone]])
    face = minted.patches[3].face[minted.patches[3].box.shared(*minted.track.size)[1]] == 255
    assert np.abs(alone.change()[face]).mean() > 3
    assert np.abs(sum(overlay.change() for overlay in both) - alone.change())[face].mean() < 0.3
