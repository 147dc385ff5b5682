"""The mints that a clip came from. Their people are in it still, so their records go on into the next mint."""

import datetime
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from aia_core.errors import InputError
from aia_core.geometry.mesh import face_size
from aia_core.media.clip import Clip
from aia_core.media.sequences.source import FrameFiles
from aia_core.ops.arrays import Floats
from aia_core.provenance import credentials, detection
from aia_core.provenance.consent import Consent, EarlierMint, Lineage, Statement
from aia_core.runtime.fetch import sha256_of
from aia_core.tracking.multi_face import Tracklet
from aia_core.types.certificate import per_person

_MARKED_FRAMES = 16  # Around the one in which a face is largest.


def file_of(clip: Clip) -> Path:
    """The file that holds a clip's credentials, if it has any: for a folder of frames, the first."""
    return clip.source.files()[0] if isinstance(clip.source, FrameFiles) else clip.path


def lineage_of(clip: Clip) -> Lineage:
    """From the certificate beside the clip if it is there, and otherwise from the clip's own credentials."""
    signed = credentials.read(file_of(clip))
    statement = signed.statement if signed else {}
    if signed and not statement and (ours := [one for one in signed.inherited if "mints" in one]):
        # Another tool has edited a mint and kept its credentials. It may have moved the face.
        statement = {**max(ours, key=lambda one: len(json.dumps(one["mints"]))), "face": None}
    digest = statement.get("certificate_sha256")
    try:
        place = statement.get("face")
        face = (int(place["frame"]), int(place["x"]), int(place["y"]), int(place["size"])) if place else None
        if path := _certificate_beside(clip.path.resolve(), digest):
            return Lineage(mints_in(json.loads(path.read_bytes()), sha256_of(path)), path, face)
        if "mints" in statement:
            # The video's own records were written before its certificate had a hash.
            records = ({**one, "certificate_sha256": one["certificate_sha256"] or digest} for one in statement["mints"])
            return Lineage(tuple(map(_from_record, records)), None, face)
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{clip.path} is a mint whose records are damaged; use an intact copy of its folder") from None
    if digest:
        raise InputError(f"{clip.path} is a mint whose consent records are in its certificate.json; put that beside it")
    return Lineage()


def carries_mark(clip: Clip, people: Sequence[Tracklet]) -> bool:
    """Whether anyone's face has the watermark, which outlasts the re-encoding that strips a mint of its records."""

    def evidence(person: Tracklet) -> Floats:
        first = max(person.fits, key=lambda frame: face_size(person.fits[frame].mesh)) - _MARKED_FRAMES // 2
        first = max(first, min(person.fits))
        part = replace(clip, start=clip.start + first, length=min(_MARKED_FRAMES, clip.length - first))
        faces = ((rgb, person.fits[at].mesh) for at, rgb in enumerate(part.frames(), first) if at in person.fits)
        return np.asarray(sum(detection.evidence(*face) for face in faces))

    return detection.judge([evidence(person) for person in people]).found


def mints_in(certificate: Mapping[str, Any], digest: str) -> tuple[EarlierMint, ...]:
    """A certificate's earlier mints, and then its own, once for each person. `digest` is its SHA-256."""
    own = (
        {**one, "subject": one["settings"]["subject"], "certificate_sha256": digest} for one in per_person(certificate)
    )
    return tuple(map(_from_record, [*certificate.get("earlier", ()), *own]))


def _certificate_beside(clip: Path, digest: str | None) -> Path | None:
    """The one that the credentials name. EXR and DPX frames have no credentials, and are known by their place."""
    if digest:
        return next(
            (path for path in sorted(clip.parent.glob("*certificate*.json")) if sha256_of(path) == digest), None
        )
    path = clip.with_name("certificate.json") if clip.stem == "swap" else None
    return path if path and path.is_file() else None


def _from_record(record: Mapping[str, Any]) -> EarlierMint:
    def consent(one: Mapping[str, Any]) -> Consent:
        expires = datetime.date.fromisoformat(one["expires"]) if one["expires"] else None
        return Consent(Statement(one["basis"], one["reference"], expires), str(one["sha256"]))

    clip, faces = record["consent"]["clip"], record["consent"]["faces"]
    return EarlierMint(
        str(record["certificate_sha256"]), str(record["subject"]), consent(clip), (*map(consent, faces),)
    )
