"""forgotten/: the least that a data set must keep of a person in order to refuse them."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from aia_core.errors import InputError, RefusedError
from aia_core.factory.people.faces import DIMENSIONS, LIKELY, POSSIBLE
from aia_core.factory.store import Store, read_json, write_json
from aia_core.ops.arrays import Floats

_SETS = ("files", "names", "doubtful", "cleared")


@dataclass
class Forgotten:
    """One person. There is no picture here, and every name and file is a hash.

    Attributes:
        template: One embedding for all their pictures, stored in a byte for each number.
        files, names: The keys of the files that showed them, and of what a manifest called them.
        doubtful: The keys of files that may show them.
        cleared: The keys of files that someone has found to show another person, and the pairs that were spared.
    """

    path: Path
    template: Floats
    day: str = field(default_factory=lambda: datetime.date.today().isoformat())
    files: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)
    cleared: set[str] = field(default_factory=set)

    def save(self) -> None:
        levels = (127 * self.template / np.abs(self.template).max()).round().astype(np.int8)
        sets = {name: sorted(getattr(self, name)) for name in _SETS}
        self.path.parent.mkdir(exist_ok=True)
        write_json(self.path, {"day": self.day, "template": levels.tobytes().hex(), **sets})

    def similarity(self, face: Mapping[str, Any]) -> float:
        """To a face as the private index holds it."""
        return float(self.template @ np.frombuffer(face["embedding"], np.float32))

    def is_likely(self, face: Mapping[str, Any]) -> bool:
        return not self.files.isdisjoint(face["keys"]) or face["name"] in self.names or self.similarity(face) >= LIKELY

    def refusal(self) -> RefusedError:
        return RefusedError(f"someone in it was forgotten; with new consent, delete {self.path}")


def read_forgotten(store: Store) -> list[Forgotten]:
    return [_read(path) for path in sorted(store.entries("forgotten"))]


def refuse_files(everyone: Iterable[Forgotten], keys: Collection[str]) -> None:
    """Raise RefusedError if a key is that of a forgotten person's file or name."""
    for person in everyone:
        if any(key in person.files or key in person.names for key in keys):
            raise person.refusal()


def refuse_face(everyone: Iterable[Forgotten], embedding: Floats, keys: Collection[str], named: bool) -> None:
    """Raise RefusedError for a likely match. One that the manifest calls someone else is minted, and then held."""
    for person in everyone:
        excused = person.cleared.issuperset(keys) or (named and person.names)
        if person.template @ embedding >= LIKELY and not excused:
            raise person.refusal()


def doubts(everyone: Iterable[Forgotten], pair: str, faces: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Why a pair is held: each of its faces that may be a forgotten person, until someone decides."""
    found = []
    for person in (person for person in everyone if pair not in person.cleared):
        for face in (face for face in faces if not person.cleared.issuperset(face["keys"])):
            similarity = person.similarity(face)
            if similarity >= POSSIBLE or not person.doubtful.isdisjoint(face["keys"]) or person.is_likely(face):
                about = {"entry": person.path.name, "day": person.day, "similarity": round(similarity, 3)}
                found.append({**about, "role": face["role"], "keys": face["keys"]})
    return found


def _read(path: Path) -> Forgotten:
    if not path.suffix:  # Format 1 kept an empty file, named by the key of the file to refuse.
        return Forgotten(path, np.zeros(DIMENSIONS, np.float32), "", {path.name})
    content = read_json(path)
    try:
        levels = np.frombuffer(bytes.fromhex(content["template"]), np.int8).reshape(DIMENSIONS).astype(np.float32)
        return Forgotten(path, levels / np.linalg.norm(levels), content["day"], *(set(content[name]) for name in _SETS))
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged; restore it, or delete it and run aia forget again") from None
