import datetime
import itertools
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from footage import sample_frames, scaled
from hypothesis import given
from hypothesis import strategies as st

from aia_core.factory.dataset import Quadruplets
from aia_core.factory.loading.service import read_index
from aia_core.factory.people.splits import UNUSED, people, splits
from aia_core.factory.store import Store


def test_the_index_knows_a_person_as_a_and_as_b(reference):
    rows = read_index(Store(reference)).to_pylist()
    as_a = {row["person_a"] for row in rows if row["clip"] == "second.mp4"}
    assert len(as_a) == 1 and as_a == {row["person_b"] for row in rows if "second" in row["face"]}
    assert {row["expires"] for row in rows} == {None, datetime.date(2999, 1, 31)}
    assert all((row["difficulty"] > 1) == (row["verdict"] == "flagged") for row in rows)


def test_the_card_gives_yield_and_licences(reference):
    card = (reference / "README.md").read_text(encoding="utf-8")
    assert "| train | 2 | 2 | 50% |" in card
    assert "| face_landmark.tflite | Apache-2.0 | 4 |" in card
    assert "1 more were rejected" in card


def test_quadruplets_come_in_both_directions_with_flagged_pairs_last(reference):
    data = Quadruplets(reference)
    samples = list(data)
    assert [sample["verdict"] for sample in samples] == ["accepted"] * data.certified + ["flagged"] * 4
    there, back = [sample for sample in samples if len(sample["source"]) == 3][:2]
    real = torch.from_numpy(np.stack([scaled(frame, 224) for frame in sample_frames()[1:4]])).permute(0, 3, 1, 2)
    assert (there["direction"], back["direction"]) == ("to_generated", "to_real")
    assert torch.equal(there["source"], real) and torch.equal(back["target"], real)
    assert torch.equal(there["target"], back["source"])
    change, inside = (there["target"].float() - real).abs().mean(1, keepdim=True), there["matte"] > 127
    assert change[inside].mean() > 2 * change[~inside].mean()
    assert there["identity"].shape != back["identity"].shape


def test_expired_consent_hides_a_pair(data_set):
    table = read_index(Store(data_set))
    days = pa.array([datetime.date(2020, 1, 1), datetime.date.today(), None, None])
    pq.write_table(table.drop_columns("expires").append_column("expires", days), data_set / "index.parquet")
    assert {sample["pair"] for sample in Quadruplets(data_set, frames=1)} == set(table["pair"].to_pylist()[1:])


def test_faces_are_one_person_by_a_shared_file_or_a_chain_of_likeness():
    angles = np.radians([0, 30, 15, 90, 180])
    embeddings = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    assert people([["a"], ["b"], ["c"], ["d"], ["e", "d"]], embeddings, np.cos(np.radians(20))) == [0, 0, 0, 1, 1]


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=80))
def test_no_person_is_in_two_splits(pairs):
    homes, chosen = defaultdict(set), splits(pairs)
    for pair, split in zip(pairs, chosen, strict=True):
        for person in pair if split != UNUSED else ():
            homes[person].add(split)
    assert all(len(found) == 1 for found in homes.values())
    assert chosen.count("train") >= len(pairs) / 2


def test_splits_lose_pairs_only_where_people_are_shared():
    assert Counter(splits([(2 * n, 2 * n + 1) for n in range(100)])) == {"train": 80, "validation": 10, "test": 10}
    crossed = Counter(splits(list(itertools.product(range(40), range(40, 80)))))
    assert crossed["test"] and crossed["validation"] and crossed["train"] > 0.7 * 1600
