"""Find the mints that were made from the person in a photo."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aia_core import registry
from aia_core.errors import InputError
from aia_core.factory.cells import printable
from aia_core.factory.keys import key
from aia_core.factory.people.faces import CERTAIN, DIMENSIONS, POSSIBLE, Face, faces_of
from aia_core.factory.store import read_json
from aia_core.ops.arrays import Floats
from aia_core.output.seal import CERTIFICATE
from aia_core.types.certificate import per_person
from aia_core.types.encoder import chip, mean_embedding
from aia_core.types.portrait import Portrait

Names = Mapping[Path, Mapping[str, str]]
"""For a mint, the key of the name that a manifest gave to each role."""

# For the encoder that scored a format 1 mint, as shares of the room above its `same_person`: 0.965 and 0.94 for dlib.
_STORED_SURE, _STORED_POSSIBLE = 0.5, 0.15


@dataclass(frozen=True)
class Match:
    """One person in one mint. Only a `sure` one is removed. `name` is the key of what a manifest called them."""

    folder: Path
    face: Face
    similarity: float
    sure: bool
    why: str
    name: str | None = None

    def __str__(self) -> str:
        return printable(f"{self.folder}  as {self.face.role}, similarity {self.similarity:.3f}, {self.why}")


def find(
    portrait: Portrait, mints: Sequence[Path], names: Names, threshold: float | None
) -> tuple[list[Match], Floats]:
    """The sure matches and then the possible ones, the most alike first; and one embedding for the person."""

    @functools.cache
    def seen_by(name: str) -> tuple[Floats, float]:
        encoder = registry.encoder(name, "cpu")
        return encoder.embed([chip(encoder, portrait.rgb, portrait.mesh)])[0], encoder.same_person

    def stored_likeness(face: Face) -> float:
        """Where the recognizer has no picture of the real face, the encoders that did see it are asked as well."""
        looks = ((seen_by(name), embedding) for name, embedding in (face.stored or {}).items())
        return max((float(own @ embedding - same) / (1 - same) for (own, same), embedding in looks), default=0.0)

    def compared(mint: Path) -> Iterator[Match]:
        certificate = read_json(mint / CERTIFICATE)
        subjects = {2 * index: own["settings"]["subject"] for index, own in enumerate(per_person(certificate))}
        for place, face in enumerate(faces_of(mint, certificate)):
            similarity, stored = float(wanted @ face.embedding), stored_likeness(face)
            chose_it = subjects.get(place) == portrait.sha256
            same_file = chose_it or key(portrait.sha256) in face.keys
            agreed = not threshold and similarity >= POSSIBLE and stored >= _STORED_SURE
            reasons = {
                "made from this very photo": same_file,
                "looks the same": similarity >= (threshold or CERTAIN) or agreed,
                "may be the same person": similarity >= POSSIBLE or stored >= _STORED_POSSIBLE,
            }
            why = next((words for words, holds in reasons.items() if holds), "")
            name = names.get(mint, {}).get(face.role) if place < 2 else None
            yield Match(mint, face, similarity, same_file or reasons["looks the same"], why, name)

    wanted, everyone = seen_by(registry.RECOGNIZER)[0], list[Match]()
    for mint in mints:
        try:
            everyone += list(compared(mint))
        except (InputError, KeyError, TypeError, ValueError):
            unknown = Face("A or B", (), np.zeros(DIMENSIONS, np.float32))
            everyone.append(Match(mint, unknown, 0.0, False, "its people cannot be read, so look at it"))
    everyone = _spread(everyone)
    going = {match.folder for match in everyone if match.sure}
    listed = (match for match in everyone if match.sure or (match.why and match.folder not in going))
    certain = {match.face.keys: match.face.embedding for match in everyone if match.similarity >= CERTAIN}
    template = mean_embedding([wanted, *certain.values()])
    return sorted(listed, key=lambda match: (not match.sure, -match.similarity)), template


def _spread(matches: list[Match]) -> list[Match]:
    """Another part of the same clip, or another picture under the same name, can fall short by itself."""
    while True:
        files = {one for match in matches if match.sure for one in match.face.keys}
        names = {match.name for match in matches if match.sure and match.name}
        reasons = {
            place: "has the same name as a match" if match.name in names else "made from the same file as a match"
            for place, match in enumerate(matches)
            if not match.sure and (match.name in names or files.intersection(match.face.keys))
        }
        # One clip can hold two people, whom only their names tell apart.
        others = {place for place in reasons if names and matches[place].name and matches[place].name not in names}
        for place, why in reasons.items():
            matches[place] = replace(matches[place], sure=place not in others, why=why)
        if reasons.keys() <= others:
            return matches
