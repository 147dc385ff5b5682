import datetime
import shutil
from collections import Counter

import numpy as np
import pytest
from batches import content, pairs_of, served

from aia_core.factory import batch
from aia_core.factory.loading.service import read_index
from aia_core.factory.store import Store


def rows(folder):
    return {row["pair"]: row for row in read_index(Store(folder)).to_pylist()}


def test_the_index_joins_a_person_s_pairs_and_parts_look_alikes(reference):
    first, second, _, fourth = (rows(reference)[pair] for pair in pairs_of(reference)[:4])
    assert first["person_a"] == second["person_a"] != fourth["person_a"] == first["person_b"]
    assert second["person_b"] == fourth["person_b"] not in (first["person_a"], first["person_b"])
    assert (first["expires"], second["expires"]) == (datetime.date(2999, 1, 31), None)
    assert all((row["difficulty"] > 1) == (row["verdict"] == "flagged") for row in rows(reference).values())


def test_the_index_holds_no_embedding_and_no_path_from_the_manifest(reference):
    for row in rows(reference).values():
        assert not any(word in str(row) for word in ("first", "second é", "third", "release", str(reference)))
        assert all(np.size(value) == 1 for name, value in row.items() if name != "models")


def test_the_card_gives_yield_and_licences(reference):
    card, found = (reference / "README.md").read_text("utf-8"), Counter(r["verdict"] for r in rows(reference).values())
    assert f"| train | {found['accepted']} | {found['flagged']} | {found['accepted'] / 4:.0%} |" in card
    assert "| open-nsfw.onnx | BSD-2-Clause | 4 |" in card
    assert "1 more were rejected" in card


@pytest.fixture
def restate(inputs, data_set, tmp_path):
    """Run the manifest again with some text replaced, and only its first `lines` rows."""
    folder = shutil.copytree(inputs, tmp_path / "inputs")

    def run(old="", new="", lines=5):
        text = (inputs / "manifest.csv").read_text("utf-8").replace(old, new)
        (folder / "manifest.csv").write_text("\n".join(text.splitlines()[: lines + 1]), "utf-8")
        assert not batch.run(folder / "manifest.csv", data_set).minted
        return served(data_set)

    return run


@pytest.mark.parametrize(
    "change", [("2999-01-31", "2020-01-31"), ("2999-01-31", "03/02/2020"), ("synthetic,1,0.5,,release 1", "no,1,0.5,,")]
)
def test_the_latest_statement_governs_both_ways_without_a_new_mint(restate, reference, data_set, change):
    first, *others = pairs_of(reference)[:4]
    assert restate(*change) == set(others)
    assert "| Left out: consent has expired | 1 |" in (data_set / "README.md").read_text("utf-8")
    assert restate("2999-01-31", "3000-01-31") == {first, *others}
    assert rows(data_set)[first]["expires"] == datetime.date(3000, 1, 31)
    assert content(data_set)[0] == content(reference)[0]


@pytest.mark.parametrize("deleted", [False, True])
def test_consent_that_ends_for_a_file_ends_for_its_other_pairs(restate, reference, tmp_path, deleted):
    if deleted:
        (tmp_path / "inputs" / "=second é.png").unlink()
    _, second, _, fourth, _ = pairs_of(reference)
    assert restate("2999-01-31", "2020-01-31", lines=1) == {second, fourth}


def test_a_name_overrides_the_encoder_for_earlier_pairs_too(inputs, reference, data_set, tmp_path):
    manifest, (first, _, _, fourth, _) = tmp_path / "named.csv", pairs_of(reference)
    manifest.write_text(
        "clip,face,consent,start,tau,clip_person,face_person\n"
        f"{inputs}/first.mp4,{inputs}/=second é.png,synthetic,1,0.5,Ann,Bea\n"
        f"{inputs}/second.mp4,{inputs}/third.png,synthetic,,0.5,Cy,ANN\n",
        "utf-8",
    )
    assert not batch.run(manifest, data_set).minted
    first, fourth = rows(data_set)[first], rows(data_set)[fourth]
    assert first["person_a"] == fourth["person_b"] and first["person_b"] != fourth["person_a"]
