"""private/people.parquet: every face that the data set has held, with the split that it was given.

A face stays after its pairs are deleted, so that a person who was trained on cannot return in `test`. Only
`aia forget` takes one out.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from aia_core.factory.people.faces import CERTAIN, DIMENSIONS, LIKELY
from aia_core.factory.people.forgotten import Forgotten
from aia_core.factory.people.splits import SPLITS, UNUSED, alike, assign, people, split_of
from aia_core.factory.store import Store, read_parquet, replacing

FACE = pa.struct({"role": pa.string(), "keys": pa.list_(pa.string()), "name": pa.string(), "embedding": pa.binary()})
"""A face in the private index. Its embedding is float32."""

_SCHEMA = pa.schema(
    {"keys": pa.list_(pa.string()), "embedding": pa.binary(), "name": pa.string(), "split": pa.string()}
)

Faces = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Placement:
    person_a: int
    person_b: int
    split: str


def place(store: Store, pairs: Mapping[str, Faces], forgotten: Collection[Forgotten]) -> list[Placement]:
    """Who is in each pair and its split, after new faces have been given theirs. Hold the lock."""
    earlier = read_parquet(store.register)
    known = {_identity(face): face for face in (earlier.to_pylist() if earlier else ())}
    present = {_identity(face) for faces in pairs.values() for face in faces}
    for identity in known.keys() - present:
        if any(person.is_likely(known[identity]) for person in forgotten):
            del known[identity]
    for face in (face for faces in pairs.values() for face in faces):
        own = known.setdefault(_identity(face), {**face, "split": None})
        own["name"] = face["name"] or own["name"]
    if earlier is None:
        for face, split in _indexed_splits(store, pairs):
            known[_identity(face)]["split"] = split
    rows, places = list(known.values()), {identity: number for number, identity in enumerate(known)}
    members = [[places[_identity(face)] for face in faces] for faces in pairs.values()]
    numbers, homes = _divide(rows, members)
    with replacing(store.register) as draft:
        pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), draft)
    return [Placement(numbers[own[0]], numbers[own[1]], split_of(homes[face] for face in own)) for own in members]


def _identity(face: Mapping[str, Any]) -> tuple[object, ...]:
    return *face["keys"], face["embedding"]


def _divide(rows: list[dict[str, Any]], members: list[list[int]]) -> tuple[list[int], list[str]]:
    """Each face's person, and the split in which it is served. A face that had no split is given one in `rows`."""
    embeddings = np.frombuffer(b"".join(row["embedding"] for row in rows), np.float32).reshape(-1, DIMENSIONS)
    links = alike(embeddings, LIKELY)
    same = (link for cosine, link in links if cosine >= CERTAIN)
    numbers = people([row["keys"] for row in rows], [row["name"] for row in rows], same)
    named = {number for number, row in zip(numbers, rows, strict=True) if row["name"]}
    near = {(numbers[one], numbers[other]) for _, (one, other) in links}
    # If two people turn out to be one, train wins, because a model may have seen them already.
    given = {n: split for split in SPLITS[::-1] for n, row in zip(numbers, rows, strict=True) if row["split"] == split}
    pairs = [(numbers[own[0]], numbers[other]) for own in members for other in own[1:]]
    homes = assign(pairs, given, sorted(link for link in near if link[0] != link[1] and not named.issuperset(link)))
    served = []
    for number, row in zip(numbers, rows, strict=True):
        home = homes.get(number, UNUSED)
        row["split"] = row["split"] or (None if home == UNUSED else home)
        served.append(home if home == row["split"] else UNUSED)
    return numbers, served


def _indexed_splits(store: Store, pairs: Mapping[str, Faces]) -> Iterator[tuple[Mapping[str, Any], str]]:
    """The splits that the index gave before there was a register."""
    index = read_parquet(store.index)
    rows = index.select(["pair", "person_a", "person_b", "split"]).to_pylist() if index else []
    homes = {row[who]: row["split"] for row in rows if row["split"] != UNUSED for who in ("person_a", "person_b")}
    for row in rows:
        for face, who in zip(pairs.get(row["pair"], ()), ("person_a", "person_b"), strict=False):
            if row[who] in homes:
                yield face, homes[row[who]]
