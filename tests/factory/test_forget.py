import io
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from batches import QUICK, content, pairs_of, report, served, third_person
from footage import sample_portrait, scaled, write_video
from PIL import Image
from safetensors.torch import save_file

from aia_core import pipeline
from aia_core.cli.main import main
from aia_core.factory import batch, index
from aia_core.factory.dataset import Quadruplets
from aia_core.factory.people.forget import forget
from aia_core.factory.people.uses import note_use
from aia_core.factory.store import Store
from aia_core.output.embeddings import EMBEDDINGS


def picture(path, rgb):
    Image.fromarray(np.ascontiguousarray(rgb)).save(path)
    return path


@pytest.fixture
def second(tmp_path):
    """The second person, in a file that no pair was made from."""
    return picture(tmp_path / "second.jpg", scaled(sample_portrait(), 400))


@pytest.fixture
def third(tmp_path):
    return picture(tmp_path / "third.jpg", third_person())


def aia(*words):
    return main(list(map(str, words)))


def listed(*arguments, **options):
    matches = []
    assert forget(*arguments, lambda found: matches.extend(found), **options).count == 0
    return matches


def test_nothing_goes_without_a_yes(second, data_set, reference, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert aia("forget", second, data_set) == 1
    lines = [line for line in capsys.readouterr().out.splitlines() if ", similarity" in line]
    shown = sorted((line.split()[0], line.split(" as ")[1][0]) for line in lines)
    assert shown == [("check", "A"), ("remove", "A"), ("remove", "B"), ("remove", "B")]
    assert content(data_set) == content(reference)


def test_a_person_goes_as_a_and_as_b_and_a_look_alike_is_held(second, inputs, reference, data_set):
    list(Quadruplets(data_set, None, 1, 16))
    assert aia("forget", second, data_set, "--yes") == 0
    certificates, (row,), files = content(data_set)
    assert list(certificates) == [row["pair"]] == [pairs_of(reference)[1]] and not served(data_set)
    kept = {name for name in files if name.startswith(("sources/", "records/"))}
    assert kept == {row["real_video"], row["real_image"], row["generated_image"], f"records/{row['pair']}.json"}
    assert [path.name for path in (data_set / "cache").iterdir()] == [row["pair"]]
    assert not any("second é".encode() in path.read_bytes() for path in data_set.rglob("*.*"))
    assert pq.read_table(Store(data_set).register).num_rows == 2
    summary = batch.run(inputs / "manifest.csv", data_set)
    assert (summary.lines["failed"], summary.minted, served(data_set)) == (4, {}, set())
    assert aia("forget", second, data_set, "--keep", row["pair"]) == 0
    assert served(data_set) == {row["pair"]}


def test_other_pictures_of_a_forgotten_person_are_refused(third, inputs, data_set, tmp_path):
    assert aia("forget", third, data_set, "--yes") == 0
    mirrored = scaled(third_person(), 256)[:, ::-1]
    picture(tmp_path / "new.png", mirrored), write_video(tmp_path / "new.mp4", [mirrored])
    rows = f"clip,face,consent\n{inputs}/second.mp4,new.png,self\nnew.mp4,{inputs}/=second é.png,self"
    (tmp_path / "rows.csv").write_text(rows, "utf-8")
    before = content(data_set)[2]
    assert batch.run(tmp_path / "rows.csv", data_set).lines == {"failed": 2}
    (entry,) = (data_set / "forgotten").iterdir()
    assert all(str(entry) in line["reason"] for line in report(data_set)) and entry.stat().st_size < 500
    assert set(content(data_set)[2]) - set(before) == {"report.csv"}


def test_a_face_whose_pairs_were_deleted_earlier_is_forgotten_too(third, inputs, reference, data_set):
    for pair in pairs_of(reference)[1:4:2]:
        shutil.rmtree(data_set / "pairs" / pair)
    index.update(Store(data_set), print)
    before = pq.read_table(Store(data_set).register).num_rows
    assert aia("forget", third, data_set) == 0
    assert pq.read_table(Store(data_set).register).num_rows == before - 1


def test_what_was_made_from_the_removed_pairs_is_named(third, reference, data_set, tmp_path, capsys):
    spared, removed, *_ = pairs_of(reference)
    note_use(Store(data_set), "checkpoint", tmp_path / "taught.safetensors", [spared, removed])
    note_use(Store(data_set), "checkpoint", tmp_path / "untaught.safetensors", [spared])
    for name, pair in (("older", removed), ("other", spared)):
        card = json.dumps({"consent": content(reference)[0][pair]["consent"]["faces"]})
        save_file({}, tmp_path / f"{name}.safetensors", {"aia": card})
    assert aia("forget", third, data_set, "--yes", "--checkpoints", tmp_path) == 0
    named = [line for line in capsys.readouterr().out.splitlines() if line.startswith("the checkpoint")]
    assert sorted(Path(line.split()[2]).stem for line in named) == ["older", "taught"]


def test_the_very_photo_matches_at_any_threshold_and_a_kept_pair_stays(inputs, data_set):
    matches = [match for match in listed(inputs / "=second é.png", data_set, threshold=1) if match.sure]
    assert [match.face.role for match in matches] == ["B", "B"]
    assert forget(inputs / "=second é.png", data_set, bool, threshold=1, keep=[matches[0].folder.name]).count == 1
    assert [match.folder.exists() for match in matches] == [True, False]


def test_plain_mint_folders_are_searched_and_an_unreadable_one_is_named(second, reference, tmp_path):
    mints = shutil.copytree(reference / "pairs", tmp_path / "output" / "aia")
    (listed(second, mints)[0].folder / "certificate.json").write_text("{")
    assert "cannot be read" in listed(second, tmp_path / "output")[-1].why
    assert forget(second, tmp_path / "output", bool).count == 2
    assert len(list(mints.iterdir())) == 2


def as_format_1(mint):
    """With the embeddings of dlib alone, in the certificate."""
    certificate, stored = (json.loads((mint / name).read_bytes()) for name in ("certificate.json", EMBEDDINGS))
    certificate["identity"] |= {"embedding": stored["b"]["dlib"], "source_embedding": stored["a"]["dlib"]}
    (mint / "certificate.json").write_text(json.dumps(certificate | {"format": 1}))
    (mint / EMBEDDINGS).unlink()


def test_format_1_mints_are_matched_by_sface_from_their_pictures(second, third, reference, data_set, tmp_path):
    first, other, _, fourth, _ = pairs_of(reference)
    for mint in (data_set / "pairs").iterdir():
        as_format_1(mint)
    found = {(match.folder.name, match.face.role): match for match in listed(second, data_set)}
    assert found[first, "B"].similarity > 0.9 and found[fourth, "A"].sure and not found[other, "A"].sure
    alone = shutil.copytree(data_set / "pairs" / fourth, tmp_path / "mints" / fourth).parent
    assert ("A", True) in [(match.face.role, match.sure) for match in listed(second, alone)]
    assert "B" in [match.face.role for match in listed(third, alone)]


def test_the_people_of_an_earlier_mint_are_found(second, reference, inputs, consent, tmp_path):
    """The second person's face has been replaced twice, and only the record of the first mint shows them."""
    clip = reference / "pairs" / pairs_of(reference)[3] / "swap.mp4"
    pipeline.mint(
        clip, [inputs / "third.png"], tmp_path / "again", clip_consent=consent, face_consent=consent, settings=QUICK
    )
    assert [match.face.role for match in listed(second, tmp_path) if match.sure] == ["A"]
