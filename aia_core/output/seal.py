"""Sign a mint folder so that no byte of it can change unnoticed, and check that none has.

Every picture and video is signed with the certificate's hash, except EXR and DPX, which C2PA does not support. A
signature also leaves out its own padding and parts of an MP4's frame. So the report, signed last, lists the hash of
every other file, whole. What its own signature leaves out is covered by PNG's checksums.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aia_core.errors import InputError
from aia_core.media.photo import opened_picture
from aia_core.provenance import credentials
from aia_core.provenance.credentials import Credentials, Parent
from aia_core.provenance.keys import SigningKey
from aia_core.runtime.fetch import sha256_of
from aia_core.runtime.progress import Progress, counted, silent

CERTIFICATE, REPORT = "certificate.json", "report.png"
REVIEW = "review.json"
"""A reviewer's decision. It comes after the signing, and is no part of the mint."""

_LITTER = ("Thumbs.db", "desktop.ini")  # Left by file browsers, as names that begin with a dot are.
_NAMED = 3


@dataclass(frozen=True)
class Seal:
    """What is wrong with a folder's files, and the credentials that bind them, if those can be read."""

    faults: list[str]
    credentials: Credentials | None


def seal(
    folder: Path, key: SigningKey, progress: Progress = silent, source: Path | None = None, **statement: Any
) -> None:
    """The swap's credentials also name `source` as their parent, and hold `statement`."""
    digest = sha256_of(folder / CERTIFICATE)
    media = sorted(filter(credentials.can_sign, _names(folder) - {REPORT}))
    parent = credentials.parent_of(source) if source else Parent()
    for name in counted(media, "Signing", len(media), progress):
        if name.startswith("swap"):
            credentials.sign(folder / name, key, parent, certificate_sha256=digest, **statement)
            parent = Parent()  # Of a folder of frames only the first carries them, since each would hash the source.
        else:
            credentials.sign(folder / name, key, certificate_sha256=digest)
    files = {name: sha256_of(folder / name) for name in sorted(_names(folder) - {CERTIFICATE, REPORT})}
    credentials.sign(folder / REPORT, key, certificate_sha256=digest, files=files)


def check_seal(folder: Path, roots: str | None = None, progress: Progress = silent) -> Seal:
    present = _names(folder)
    if REPORT not in present:
        return Seal([f"{REPORT} is missing, and it carries the signed list of the folder's files"], None)
    found = credentials.read(folder / REPORT, roots)
    if found is None or found.faults:
        return Seal([f"{REPORT} {_complaint(found)}, so no file in the folder can be vouched for"], None)
    digest, files = found.statement.get("certificate_sha256"), found.statement.get("files")
    if not isinstance(files, dict):
        return Seal([f"{REPORT} is signed, but not as the report of a mint"], None)
    listed = {**files, CERTIFICATE: digest}
    faults = {
        "missing": sorted(listed.keys() - present),
        "not part of the mint": sorted(present - listed.keys() - {REPORT}),
        "changed since it was signed": [] if _checksums_hold(folder / REPORT) else [REPORT],
    }
    shared = sorted(present & listed.keys())
    for name in counted(shared, "Checking signatures", len(shared), progress):
        if sha256_of(folder / name) != listed[name]:
            faults["changed since it was signed"].append(name)
        elif credentials.can_sign(name):
            own = credentials.read(folder / name, roots)
            if own is None or own.faults:
                faults.setdefault(_complaint(own), []).append(name)
            elif (own.signer, own.trusted) != (found.signer, found.trusted):
                faults.setdefault(f"signed with another key than {REPORT}", []).append(name)
            elif own.statement.get("certificate_sha256") != digest:
                faults.setdefault("signed for another certificate", []).append(name)
    return Seal([f"{_some(names)}: {fault}" for fault, names in faults.items() if names], found)


def _names(folder: Path) -> set[str]:
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {file.as_posix() for file in files if not file.name.startswith(".") and file.name not in _LITTER} - {REVIEW}


def _checksums_hold(png: Path) -> bool:
    try:
        with opened_picture(png) as image:
            image.verify()
    except InputError:
        return False
    return True


def _complaint(found: Credentials | None) -> str:
    return f"has invalid credentials ({', '.join(found.faults)})" if found else "has no credentials"


def _some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:_NAMED]) + (f" and {len(ordered) - _NAMED} more" if len(ordered) > _NAMED else "")
