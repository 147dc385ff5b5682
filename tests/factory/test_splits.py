import itertools
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from aia_core.factory.people.faces import DIMENSIONS
from aia_core.factory.people.register import place
from aia_core.factory.people.splits import UNUSED, assign, people, split_of
from aia_core.factory.store import Store

AXES = np.eye(DIMENSIONS, dtype=np.float32)


def face(*like, file=None, name=None):
    embedding = AXES[list(like)].sum(0) / np.sqrt(np.float32(len(like)))
    return {"role": "", "keys": [file or str(like)], "name": name, "embedding": embedding.tobytes()}


def placed(folder, pairs):
    (folder / "private").mkdir(exist_ok=True)
    return [one.split for one in place(Store(folder), {str(n): pair for n, pair in enumerate(pairs)}, ())]


def splits(pairs, given=None, look_alikes=()):
    homes = assign(pairs, given or {}, look_alikes)
    return [split_of((homes[a], homes[b])) for a, b in pairs]


def test_faces_are_one_person_by_file_or_likeness_unless_their_names_differ():
    keys, links = [["a"], ["b"], ["c"], ["d"], ["e", "d"]], [(0, 2), (1, 2)]
    assert people(keys, [None] * 5, links) == [0, 0, 0, 1, 1]
    assert people(keys, ["x", "y", None, "x", None], links) == [0, 1, 0, 0, 0]


def test_splits_lose_pairs_only_where_people_are_shared():
    assert Counter(splits([(2 * n, 2 * n + 1) for n in range(100)])) == {"train": 80, "validation": 10, "test": 10}
    crossed = Counter(splits(list(itertools.product(range(40), range(40, 80)))))
    assert crossed["test"] and crossed["validation"] and crossed["train"] > 0.7 * 1600
    assert splits([(0, 1), (0, 2)], {0: "test"}) == ["test", "test"]


LINKS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=40)


@given(LINKS, LINKS, LINKS)
def test_look_alikes_are_never_parted(earlier, later, links):
    first = assign(earlier, {})
    homes = assign(earlier + later, first, links)
    assert all(homes[person] == split for person, split in first.items())
    for one, other in links:
        assert {one, other} <= first.keys() or len({homes[one], homes[other]} - {UNUSED}) <= 1


@settings(max_examples=25)
@given(st.lists(LINKS, min_size=2, max_size=4))
def test_a_person_keeps_a_split_as_pairs_come_and_go_with_new_files(tmp_path_factory, batches):
    folder, homes = tmp_path_factory.mktemp("splits"), defaultdict(set)
    for number, pairs in enumerate(batches):
        found = placed(folder, [[face(person, file=f"{number} {person}") for person in pair] for pair in pairs])
        for pair, split in zip(pairs, found, strict=True):
            for person in pair if split != UNUSED else ():
                homes[person].add(split)
    assert all(len(found) == 1 for found in homes.values())


def test_a_format_1_index_s_splits_are_kept_and_a_person_found_in_two_leaves_the_held_out_one(tmp_path):
    old = {"pair": ["0", "1"], "person_a": [0, 2], "person_b": [1, 3], "split": ["test", "train"]}
    pq.write_table(pa.table(old), tmp_path / "index.parquet")
    pairs = [[face(0), face(1)], [face(2), face(3)]]
    assert placed(tmp_path, pairs) == ["test", "train"]
    assert placed(tmp_path, [*pairs, [face(0, 2, 9), face(4)]]) == ["test", "train", UNUSED]
    assert placed(tmp_path, [[face(0, name="x"), face(1)], [face(2, name="x"), face(3)]]) == [UNUSED, "train"]
