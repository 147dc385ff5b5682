"""The faces that a mint was made from, as `registry.RECOGNIZER` sees them, whichever encoder scored the mint."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aia_core import registry
from aia_core.factory.keys import key, person_keys
from aia_core.factory.store import Store, read_json
from aia_core.media.photo import read_photo
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.certificate import Certificate
from aia_core.output.embeddings import Person, read_people
from aia_core.output.seal import REPORT
from aia_core.tracking.landmarker import refine
from aia_core.tracking.portrait import faces_in
from aia_core.types.encoder import Encoder, chip, mean_embedding

# Cosines. docs/factory.md gives the errors at each, and `benchmarks/factory.py likeness` measures them.
CERTAIN = 0.7
"""One person, surely enough to remove a pair, which cannot be undone."""
LIKELY = 0.55
"""Faces this alike are kept out of different splits, and one this like a forgotten person is refused."""
POSSIBLE = 0.4
"""A pair this like a forgotten person waits for someone to look at it."""

DIMENSIONS = 128
_TILE = 240  # A format 1 report ends in two rows of such squares: real frames, and then swapped ones.


@dataclass(frozen=True)
class Face:
    """One person in one mint.

    Attributes:
        role: A or B.
        keys: They stand for the files that show the person.
        embedding: Zeros if no picture of the person could be read.
        stored: Set if `embedding` is not of the real face: the real face's, by the encoders that scored the mint.
    """

    role: str
    keys: tuple[str, ...]
    embedding: Floats
    stored: Mapping[str, Floats] | None = None


def recognizer() -> Encoder:
    return registry.encoder(registry.RECOGNIZER, "cpu")


def name_key(name: str) -> str:
    """A person's name as a data set keeps it."""
    return key("person", *name.casefold().split())


def faces_of(folder: Path, certificate: Certificate) -> list[Face]:
    """A, B, and then everyone else that the mint holds."""
    people = read_people(folder, certificate)
    return [_face(person, folder, own=place < 2) for place, person in enumerate(people.everyone)]


def embedded_faces(rgb: Bytes) -> Iterator[tuple[Floats, Floats]]:
    """The mesh and the embedding of each face in a picture, the largest first."""
    encoder = recognizer()
    for found in faces_in(rgb):
        mesh = refine(rgb, found).mesh
        yield mesh, encoder.embed([chip(encoder, rgb, mesh)])[0]


def _face(person: Person, folder: Path, own: bool) -> Face:
    a, b = person_keys(person.files[0], person.subject, person.files)
    keys = (a,) if person.role == "A" else tuple(b)
    if registry.RECOGNIZER in person.embeddings:
        return Face(person.role, keys, person.embeddings[registry.RECOGNIZER])
    embedding, real = _from_pictures(person.role, folder) if own else (_mean([]), False)
    return Face(person.role, keys, embedding, None if real and embedding.any() else person.embeddings)


def _from_pictures(role: str, folder: Path) -> tuple[Floats, bool]:
    """For format 1. Outside a data set, the only pictures of B are swapped frames, which are not the real face."""
    store = Store(folder.parent.parent)
    if store.record(folder.name).is_file():
        path = store.root / read_json(store.record(folder.name))["real_image" if role == "A" else "generated_image"]
        return _in_file(path, path.exists() and path.stat().st_mtime_ns), True
    row = read_photo(folder / REPORT)[-2 * _TILE :].reshape(2, _TILE, -1, 3)[int(role == "B")]
    return _mean(np.array_split(row, max(1, row.shape[1] // _TILE), axis=1)), role == "A"


@functools.lru_cache(maxsize=4096)
def _in_file(path: Path, changed: int) -> Floats:
    return _mean([read_photo(path)])


def _mean(pictures: Iterable[Bytes]) -> Floats:
    largest = (next(embedded_faces(np.ascontiguousarray(rgb)), None) for rgb in pictures)
    found: Sequence[Floats] = [face[1] for face in largest if face]
    return mean_embedding(found) if found else np.zeros(DIMENSIONS, np.float32)
