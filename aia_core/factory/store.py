"""A data set's folder, format 2. docs/factory.md describes it.

A pair exists once its mint folder does, which appears whole or not at all. Its record and sources are written before
it, and the index and the card are derived from it, so a batch can be killed at any moment.
"""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from aia_core.errors import InputError
from aia_core.factory.cells import inert
from aia_core.output.folder import clear_abandoned, staging_beside

FORMAT = 2
MARKER = "dataset.json"

Say = Callable[[str], object]
"""Shows the user one line."""

_LOCK = ".lock"
_PARTS = ("pairs", "records", "sources", "rejected", "forgotten", "private")


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def index(self) -> Path:
        return self.root / "index.parquet"

    @property
    def card(self) -> Path:
        return self.root / "README.md"

    @property
    def report(self) -> Path:
        return self.root / "report.csv"

    @property
    def hashes(self) -> Path:
        return self.root / "hashes.json"

    @property
    def settings(self) -> Path:
        return self.root / "settings.json"

    @property
    def entries_file(self) -> Path:
        return self.root / "private" / "index.parquet"

    @property
    def register(self) -> Path:
        return self.root / "private" / "people.parquet"

    def pair(self, pair: str) -> Path:
        return self.root / "pairs" / pair

    def record(self, pair: str) -> Path:
        return self.root / "records" / f"{pair}.json"

    def rejection(self, pair: str) -> Path:
        return self.root / "rejected" / f"{pair}.json"

    def source(self, name: str) -> Path:
        return self.root / "sources" / name

    def entries(self, part: str) -> Iterator[Path]:
        """Whatever AIA has finished writing in one part. Its names all begin with a hash."""
        return (self.root / part).glob("[0-9a-f]" * 16 + "*")

    def names(self, part: str) -> set[str]:
        return {entry.stem for entry in self.entries(part)}

    def finished(self) -> set[str]:
        """The pairs that a batch need not mint."""
        return self.names("pairs") | self.names("rejected")

    def exists(self) -> bool:
        return (self.root / MARKER).is_file()

    def encoder(self) -> str:
        """The encoder that scores every pair. Raises InputError unless this release can read the folder."""
        if not self.exists():
            raise InputError(f"{self.root} is not a data set: it has no {MARKER}")
        marker = read_json(self.root / MARKER)
        if marker.get("format") not in range(1, FORMAT + 1):
            raise InputError(f"{self.root} has format {marker.get('format')}, and this AIA reads {FORMAT}; update AIA")
        return str(marker["encoder"])

    def check(self, encoder: str) -> None:
        """Refuse a folder that holds something else, or pairs whose scores and people could not be compared."""
        if self.exists():
            if self.encoder() != encoder and self.finished():
                raise InputError(f"{self.root} is scored by {self.encoder()}; use that encoder, or a new folder")
        elif self.root.exists() and any(not entry.name.startswith(".") for entry in self.root.iterdir()):
            raise InputError(f"{self.root} is not empty and is not a data set; choose a new folder")

    def create(self, encoder: str) -> None:
        """With the lock held."""
        self.check(encoder)
        write_json(self.root / MARKER, {"format": FORMAT, "encoder": encoder})
        for part in _PARTS:
            (self.root / part).mkdir(exist_ok=True)

    def busy(self) -> bool:
        """Whether another command holds the lock."""
        try:
            with FileLock(self.root / _LOCK, timeout=0):
                return False
        except Timeout:
            return True

    @contextmanager
    def locked(self, say: Say) -> Iterator[None]:
        """One batch or removal at a time. The system lets go of the lock when its holder dies."""
        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say(f"waiting for another command to finish with {self.root}")
            lock.acquire()
        try:
            yield
        finally:
            for part in (".", *_PARTS):
                clear_abandoned(self.root / part)
            lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then takes the place of `path` in one step."""
    with staging_beside(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


def remove(path: Path) -> None:
    """In one step too, so that half a mint folder is never left under its name."""
    with staging_beside(path) as scratch:
        path.rename(scratch / path.name)


def write_json(path: Path, content: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content), encoding="utf-8")


def write_csv(path: Path, heads: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    # Excel needs the byte order mark to read UTF-8. With all text quoted, a semicolon cannot start a new cell.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(heads)
        writer.writerows(map(inert, row) for row in rows)


def read_parquet(path: Path) -> pa.Table | None:
    """None if the file is missing or damaged."""
    try:
        return pq.ParquetFile(path).read(use_threads=False)
    except (OSError, pa.ArrowException):
        return None


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error})") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} does not hold a JSON object")
    return content
