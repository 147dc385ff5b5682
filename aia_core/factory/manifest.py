"""What a manifest's columns mean."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from aia_core.errors import InputError
from aia_core.factory import cells
from aia_core.factory.table import Line, read_table
from aia_core.provenance.consent import Statement
from aia_core.settings import CHOICES, Settings, frame_numbers
from aia_core.types.mint import Policy

_SETTINGS: dict[str, Callable[[str, str], Any]] = {
    **dict.fromkeys(("tau", "epsilon", "cutoff"), cells.real),
    **dict.fromkeys(("budget", "guard", "window", "seed"), cells.whole),
    **dict.fromkeys(("texture", "label"), cells.flag),
    **dict.fromkeys(("swapper", "placement", "regenerate", "on_failure", "format"), lambda _, text: text.casefold()),
    **dict.fromkeys(("pins", "vetoes"), lambda _, text: frame_numbers(text)),
}
_CONSENT = [f"{who}{part}" for who in ("", "clip_", "face_") for part in ("consent", "reference", "expires")]
_NAMES = ("clip_person", "face_person")
_COLUMNS = ("clip", "face", "subject", "start", "frames", *_CONSENT, *_NAMES, *_SETTINGS)
_ALIASES = {
    "consent_reference": "reference",
    **dict(zip(("person_a", "person_b"), _NAMES, strict=True)),
    **dict.fromkeys(("expiry", "consent_expiry", "consent_expires"), "expires"),
}


@dataclass(frozen=True, slots=True)
class Take:
    """What is tracked: some frames of a clip, and whose face in them. Files are named as the manifest has them."""

    clip: str
    start: int
    frames: int | None
    subject: str

    @property
    def subject_photo(self) -> str | None:
        return None if self.subject in CHOICES["subject"] or self.subject.isdecimal() else self.subject


@dataclass(frozen=True, slots=True)
class Row:
    """`names` are what the manifest calls A and B, and are empty where it does not say."""

    line: int
    take: Take
    faces: tuple[str, ...]
    clip_consent: Statement
    face_consent: Statement
    settings: Settings
    names: tuple[str, ...]

    def check_consent(self) -> None:
        self.clip_consent.check(self.take.clip)
        self.face_consent.check(self.faces[0])


@dataclass(frozen=True)
class Manifest:
    """`ignored` are the columns that mean nothing here. `lines` can be read once."""

    folder: Path
    ignored: list[str]
    lines: Iterator[Line]


def read_manifest(path: Path) -> Manifest:
    columns, lines = read_table(path, _COLUMNS, _ALIASES)
    if not any(column.endswith("consent") for column in columns):
        raise InputError(f"{path} has no consent column; add one, with self, written or synthetic in each row")
    ignored = [column for column in columns if column and column not in _COLUMNS]
    if shared := [field.name for field in fields(Settings) if field.name in ignored]:
        raise InputError(f"{path} has a column {shared[0]}, which is the same for a whole batch; give it as an option")
    return Manifest(path.resolve().parent, ignored, lines)


def located(folder: Path, name: str) -> Path:
    """A file that the manifest in `folder` names, which may have been written on Windows."""
    return folder / name.replace("\\", "/")


def row_of(line: Line, settings: Settings) -> Row:
    """Raises AIAError if the line's values are wrong, or its consent does not hold. Its files are not looked at."""
    row = _row(line, settings, _stated)
    row.check_consent()
    return row


def stated_row(line: Line, settings: Settings) -> Row:
    """The same whatever it says of consent. A statement that cannot be read has no basis."""

    def readable(given: Mapping[str, str], who: str) -> Statement:
        try:
            return _stated(given, who)
        except InputError:
            return Statement("")

    return _row(line, settings, readable)


def _row(line: Line, settings: Settings, stated: Callable[[Mapping[str, str], str], Statement]) -> Row:
    given = line.cells
    faces = tuple(filter(None, map(str.strip, given.get("face", "").split("|"))))
    if line.fault or "clip" not in given or not faces:
        raise InputError(line.fault or "it needs both a clip and a face")
    start, frames = (cells.whole(name, given[name]) if name in given else None for name in ("start", "frames"))
    subject = given.get("subject", CHOICES["subject"][0])
    subject = subject.casefold() if subject.casefold() in CHOICES["subject"] else subject
    own = tuple((name, read(name, given[name])) for name, read in _SETTINGS.items() if name in given)
    take = Take(given["clip"], start or 0, frames, subject)
    names = tuple(given.get(column, "") for column in _NAMES)
    return Row(line.number, take, faces, stated(given, "clip"), stated(given, "face"), _changed(settings, own), names)


def _stated(given: Mapping[str, str], who: str) -> Statement:
    basis, reference, expires = (given.get(f"{who}_{part}", given.get(part)) for part in _CONSENT[:3])
    return _statement(basis or "", reference, expires)


# Rows that agree share these values, which keeps a long manifest small and quick to read.
@functools.lru_cache(maxsize=256)
def _statement(basis: str, reference: str | None, expires: str | None) -> Statement:
    return Statement(basis.casefold(), reference, cells.day("expires", expires) if expires else None)


@functools.lru_cache(maxsize=256)
def _changed(settings: Settings, changes: tuple[tuple[str, Any], ...]) -> Settings:
    changed = replace(settings, **dict(changes))
    Policy(pins=changed.pins, vetoes=changed.vetoes)  # It refuses a frame that is both.
    return changed
