"""Several people in one mint. Each is tracked, swapped and scored alone, and they meet only in the saved frames."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aia_core.errors import InputError
from aia_core.gate import Footage
from aia_core.geometry.mesh import face_centre
from aia_core.provenance.consent import Statement
from aia_core.types.mint import Mint
from aia_core.types.track import Track

_SAME_PLACE = 0.15  # Of a face's height. Two meshes with centres this near are of one face.


def for_another(footage: Footage, consent: Statement) -> Footage:
    """The same clip, under the consent of another person in it."""
    consent.check("another person in the clip")
    return replace(footage, consent=replace(footage.consent, statement=consent))


def check_apart(tracks: Sequence[Track]) -> None:
    """Refuse tracks that are of different clips, or of one person."""
    if len({(track.clip.sha256, track.clip.start, track.clip.length) for track in tracks}) > 1:
        raise InputError("the people of one mint must come from the same clip, with the same trim")
    for one, other in itertools.combinations(tracks, 2):
        if (one.person and one.person == other.person) or _coincide(one, other):
            raise InputError(f"person {one.person} is chosen twice; choose someone else for each photo")


def _coincide(one: Track, other: Track) -> bool:
    """People who cross do so for a few frames, and not for most."""
    pairs = ((seen, other.observations.get(frame)) for frame, seen in one.observations.items())
    near = [np.linalg.norm(face_centre(a.mesh) - face_centre(b.mesh)) < _SAME_PLACE * a.size for a, b in pairs if b]
    return bool(sum(near) > min(len(one.observations), len(other.observations)) / 2)


def joined(mint: Mint, others: Sequence[Mint]) -> Mint:
    """`mint` with the other people's mints, to be saved in one video."""
    if not others:
        return mint
    result = replace(mint, others=(*mint.others, *(one for other in others for one in other.everyone)))
    check_apart([one.track for one in result.everyone])
    return result
