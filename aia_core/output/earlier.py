"""Carry the people of earlier mints into a new mint folder, and this mint's people into its video."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from aia_core.errors import InputError
from aia_core.geometry.mesh import face_centre
from aia_core.output.embeddings import Embeddings, read_people
from aia_core.provenance.consent import Consent, EarlierMint
from aia_core.provenance.lineage import mints_in
from aia_core.tracking.subject import embedding_at
from aia_core.types.mint import Mint
from aia_core.types.subject import FaceLocation


def earlier_embeddings(mint: Mint) -> list[tuple[Embeddings, Embeddings]]:
    """A's and B's for each earlier mint, from its folder.

    A video that came alone has only its last B, as the swapped face shows them. The rest are known by their files.
    """
    lineage, track = mint.consent.lineage, mint.track
    if lineage.certificate:
        with contextlib.suppress(InputError, OSError):  # The private file need not have come along.
            people = read_people(lineage.certificate.parent, json.loads(lineage.certificate.read_bytes()))
            each = [person.embeddings for person in (*people.earlier, people.a, people.b, *people.others)]
            return list(zip(each[::2], each[1::2], strict=True))
    pairs: list[tuple[Embeddings, Embeddings]] = [({}, {})] * len(lineage.mints)
    if lineage.face and (seen := embedding_at(track.clip, FaceLocation(*lineage.face), track.recognizer)) is not None:
        pairs[-1] = {}, {track.recognizer.name: seen}
    return pairs


def for_the_video(mint: Mint, certificate: Mapping[str, Any]) -> dict[str, Any]:
    """What its credentials say, so that the records outlast the folder. The video is public, so it has no reference."""

    def public(earlier: EarlierMint) -> EarlierMint:
        def bare(consent: Consent) -> Consent:
            return replace(consent, statement=replace(consent.statement, reference=None))

        return replace(earlier, clip=bare(earlier.clip), faces=tuple(map(bare, earlier.faces)))

    scores = mint.scores["identity"]
    frame = max(scores, key=lambda frame: scores[frame].value)
    seen = mint.track.observations[frame]
    face = FaceLocation(frame, *map(round, (*face_centre(seen.mesh), seen.size)))
    return {"mints": [public(one).record() for one in mints_in(certificate, "")], "face": asdict(face)}
