"""Names made from content, so that a pair keeps its name when files move or rows are sorted."""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from aia_core import registry
from aia_core.errors import InputError
from aia_core.factory.manifest import Row, Take, located
from aia_core.factory.store import Store, read_json, write_json
from aia_core.media.sources import source_at
from aia_core.runtime.fetch import digest
from aia_core.runtime.progress import silent
from aia_core.settings import TRAINED, Settings

# Format 1 names a pair by these. A setting that a later release adds must not rename the pairs of an older batch.
_NAMING = (
    *("engine", "swapper", "encoder", "further", "held_out", "finder", "masks", "tau", "budget", "guard", "epsilon"),
    *("cutoff", "window", "placement", "regenerate", "on_failure", "pins", "vetoes", "texture", "format", "label"),
    "seed",
)


def key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def person_keys(clip: str, subject: str, faces: Sequence[str]) -> tuple[str, list[str]]:
    """A, as the subject of a clip, and B in each photo, from the hashes that a certificate has too."""
    return key(clip, subject), [key(face) for face in faces]


def pair_key(take: str, faces: Sequence[str], settings: Settings) -> str:
    weights = [digest(Path(str(settings.checkpoint)).expanduser())] if settings.engine in TRAINED else []
    return key(take, faces, _settings_key(settings), *weights)


class Keys:
    """Keys for the rows of the manifest in `folder`. A file is hashed again only if its size or time has changed."""

    def __init__(self, folder: Path, store: Store) -> None:
        self._folder, self._store = folder, store
        self._known: dict[str, str] = {}
        self._used: dict[str, str] = {}
        self._sha256 = functools.lru_cache(maxsize=1024)(self._hashed)
        with contextlib.suppress(InputError):  # It is only a cache.
            self._known = read_json(store.hashes)

    def take(self, take: Take) -> str:
        return key(self._sha256(take.clip), take.start, take.frames, self._subject(take))

    def pair(self, row: Row) -> str:
        return pair_key(self.take(row.take), [self._sha256(face) for face in row.faces], row.settings)

    def people(self, row: Row) -> list[str]:
        a, b = person_keys(self._sha256(row.take.clip), self._subject(row.take), list(map(self._sha256, row.faces)))
        return [a, *b]

    def save(self) -> None:
        write_json(self._store.hashes, self._used)

    def _subject(self, take: Take) -> str:
        if take.subject == "auto":  # It gives the largest, or no pair.
            return "largest"
        return self._sha256(take.subject) if take.subject_photo else take.subject

    def _hashed(self, name: str) -> str:
        path = located(self._folder, name)
        source = source_at(path)
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        stamp = key([(str(file), (found := os.stat(file)).st_size, found.st_mtime_ns) for file in files])
        self._used[stamp] = self._known.get(stamp) or (source.sha256(silent))
        return self._used[stamp]


@functools.lru_cache(maxsize=256)
def _settings_key(settings: Settings) -> str:
    values = asdict(settings)
    own = (*registry.SYNTHESIZERS[settings.engine].settings, *registry.SWAPPERS[settings.swapper].settings)
    named = (values[name] for name in (*_NAMING, *own) if name != "checkpoint")  # That goes in by its hash.
    return key(*(float(value) if isinstance(value, int) else value for value in named))  # A workflow writes 40.0 as 40.
