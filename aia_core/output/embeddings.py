"""The people in a mint folder, with their face embeddings, for certificates of formats 1 and 2.

An embedding can be matched against other photos, so format 2 keeps them out of the certificate, which travels with
the video. They are in a private file of the folder, which the certificate names by its hash.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aia_core.errors import InputError
from aia_core.ops.arrays import Floats
from aia_core.referees.identity import IdentityReferee
from aia_core.types.certificate import per_person
from aia_core.types.mint import Mint

EMBEDDINGS = "embeddings.json"

Embeddings = Mapping[str, Floats]
"""One person's unit vectors, by the name of the encoder."""

_PLACES = 5


@dataclass(frozen=True)
class Person:
    """
    Attributes:
        role: A, the subject of a clip, or B, the person in the photos.
        files: The SHA-256 of A's clip, or of each of B's photos.
        subject: How A was chosen in the clip, as `Track.subject` has it. Empty for B.
        embeddings: By every encoder that scored the mint, and in format 2 by `registry.RECOGNIZER` as well.
            A person of an earlier mint has those that could be carried forward, which may be none.
    """

    role: str
    files: tuple[str, ...]
    subject: str
    embeddings: Embeddings


@dataclass(frozen=True)
class People:
    """`earlier` has A and B of each mint that this one's clip came from, the oldest first.

    Where one mint swaps several people, `a` and `b` are the first, and `others` has A and B for each of the rest.
    """

    a: Person
    b: Person
    earlier: tuple[Person, ...]
    others: tuple[Person, ...] = ()

    @property
    def pairs(self) -> list[tuple[Person, Person]]:
        """A and B for each person whom this mint swapped."""
        return [(self.a, self.b), *zip(self.others[::2], self.others[1::2], strict=True)]

    @property
    def everyone(self) -> tuple[Person, ...]:
        return (self.a, self.b, *self.others, *self.earlier)


def read_people(folder: Path, certificate: Mapping[str, Any]) -> People:
    """Raises InputError if the private file is missing, or is not the one that the certificate names."""
    stored = _in_certificate(certificate["identity"]) if certificate["format"] == 1 else _in_file(folder, certificate)
    own = [{**one, "subject": one["settings"]["subject"]} for one in per_person(certificate)]
    mints, pairs = [*own, *certificate.get("earlier", ())], [stored, *stored.get("others", ()), *stored["earlier"]]
    people: list[Person] = []
    for mint, pair in zip(mints, pairs, strict=True):
        a, b = ({name: np.array(vector, np.float32) for name, vector in pair[who].items()} for who in "ab")
        photos = tuple(face["sha256"] for face in mint["consent"]["faces"])
        people += [Person("A", (mint["consent"]["clip"]["sha256"],), mint["subject"], a), Person("B", photos, "", b)]
    return People(people[0], people[1], tuple(people[2 * len(own) :]), tuple(people[2 : 2 * len(own)]))


def embeddings_of(mint: Mint) -> tuple[Embeddings, Embeddings]:
    """A's and B's."""
    referee, recognizer = mint.recipe.referees["identity"], mint.track.recognizer
    assert isinstance(referee, IdentityReferee)
    a = {judge.encoder.name: judge.source for judge in (referee, *referee.others)}
    b = {judge.encoder.name: judge.target for judge in (referee, *referee.others)}
    if recognizer.name not in a:
        a[recognizer.name], b[recognizer.name] = mint.track.embedding, mint.identity.embedding(recognizer)
    return a, b


def write_embeddings(
    folder: Path,
    a: Embeddings,
    b: Embeddings,
    earlier: Sequence[tuple[Embeddings, Embeddings]] = (),
    others: Sequence[tuple[Embeddings, Embeddings]] = (),
) -> dict[str, str]:
    """Write the private file, and return the certificate's entry for it."""

    def listed(*pair: Embeddings) -> dict[str, Any]:
        return {
            who: {name: vector.astype(float).round(_PLACES).tolist() for name, vector in embeddings.items()}
            for who, embeddings in zip("ab", pair, strict=True)
        }

    more = {"others": [listed(*pair) for pair in others]} if others else {}
    content = json.dumps({**listed(a, b), **more, "earlier": [listed(*pair) for pair in earlier]}).encode() + b"\n"
    (folder / EMBEDDINGS).write_bytes(content)
    return {"file": EMBEDDINGS, "sha256": hashlib.sha256(content).hexdigest()}


def _in_file(folder: Path, certificate: Mapping[str, Any]) -> dict[str, Any]:
    try:
        content = (folder / EMBEDDINGS).read_bytes()
    except OSError as error:
        raise InputError(f"{folder / EMBEDDINGS} cannot be read ({error.strerror})") from None
    if hashlib.sha256(content).hexdigest() != certificate["embeddings"]["sha256"]:
        raise InputError(f"{folder / EMBEDDINGS} is not the file that the certificate names")
    return dict(json.loads(content))


def _in_certificate(identity: Mapping[str, Any]) -> dict[str, Any]:
    blocks = [block for block in (identity, *identity["further"], identity["held_out"]) if block]
    return {
        "a": {block["encoder"]: block["source_embedding"] for block in blocks},
        "b": {block["encoder"]: block["embedding"] for block in blocks},
        "earlier": [],
    }
