"""Check every row of a manifest, and group those still to be minted by what they track."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from aia_core.errors import AIAError, InputError
from aia_core.factory.keys import Keys
from aia_core.factory.manifest import Manifest, Row, Take, located, row_of
from aia_core.factory.people.forgotten import read_forgotten, refuse_files
from aia_core.factory.statements import names_of
from aia_core.factory.store import Store
from aia_core.media.clip import open_clip
from aia_core.media.photo import opened_picture
from aia_core.settings import Settings


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one line. `status` is a verdict, `failed`, `repeat` of another line, or `done` already."""

    line: int
    clip: str
    face: str
    status: str
    pair: str = ""
    reason: str = ""


def outcome_of(row: Row, status: str, pair: str, reason: str = "") -> Outcome:
    return Outcome(row.line, row.take.clip, "|".join(row.faces), status, pair, reason)


@dataclass(frozen=True)
class Job:
    """One worker's task: the rows that share a track, by pair.

    Their files are relative to `folder`. `swapper` is the batch's own, which a row may change.
    """

    store: Store
    folder: Path
    take: str
    swapper: str
    frames: int
    pixels: int
    rows: dict[str, Row] = field(default_factory=dict)

    @property
    def first(self) -> Row:
        return next(iter(self.rows.values()))


def checked(
    manifest: Manifest, settings: Settings, store: Store, keys: Keys, jobs: dict[str, Job]
) -> Iterator[Outcome]:
    """The outcome of each line that needs no work. The others are put into `jobs`."""
    done, forgotten = store.finished(), read_forgotten(store)
    seen: dict[str, int] = {}
    for line in manifest.lines:
        try:
            row = row_of(line, settings)
            pair = keys.pair(row)
            if forgotten:
                refuse_files(forgotten, [*keys.people(row), *names_of(row).values()])
            if pair in seen:
                yield outcome_of(row, "repeat", pair, f"the same as line {seen[pair]}")
                continue
            if pair in done:
                yield outcome_of(row, "done", pair)
            else:
                _check_photos(manifest.folder, row)
                take = keys.take(row.take)
                if take not in jobs:
                    jobs[take] = Job(store, manifest.folder, take, settings.swapper, *_size(manifest.folder, row.take))
                jobs[take].rows[pair] = row
            seen[pair] = row.line
        except (AIAError, OSError, ValueError) as error:  # A NUL in a file's name is a ValueError.
            clip, face = (line.cells.get(column, "") for column in ("clip", "face"))
            yield Outcome(line.number, clip, face, "failed", reason=str(error))


def _size(folder: Path, take: Take) -> tuple[int, int]:
    clip = open_clip(located(folder, take.clip), take.start, take.frames)
    return clip.length, clip.facts.width * clip.facts.height


def _check_photos(folder: Path, row: Row) -> None:
    for name in filter(None, (*row.faces, row.take.subject_photo)):
        path = located(folder, name)
        if not path.is_file():
            raise InputError(f"{path} is a folder; name each photo, with | between them")
        _opens(path, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=1024)
def _opens(path: Path, changed: int) -> None:
    with opened_picture(path):
        return
