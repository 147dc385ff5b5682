"""What was made from a data set's pairs and lives outside it: checkpoints and exports."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from aia_core.errors import InputError
from aia_core.factory.keys import key
from aia_core.factory.store import Store, read_json, write_json

_LONGEST_HEADER = 10**8  # The limit of the safetensors format.


def note_use(store: Store, kind: str, path: Path, pairs: Iterable[str]) -> None:
    """Record that `path` holds, or has learnt from, these pairs. It needs no lock."""
    place, names = str(path.resolve()), sorted(set(pairs))
    (store.root / "uses").mkdir(exist_ok=True)
    write_json(store.root / "uses" / f"{key(place, names)}.json", {"kind": kind, "path": place, "pairs": names})


def noted_uses(store: Store, pairs: Collection[str] | None = None) -> Iterator[tuple[str, Path]]:
    """The kind and the path of what was made from any of these pairs, or from any at all."""
    for entry in sorted(store.entries("uses")):
        with contextlib.suppress(InputError):
            use = read_json(entry)
            if pairs is None or not set(pairs).isdisjoint(use["pairs"]):
                yield use["kind"], Path(use["path"])


def checkpoints_with(folders: Iterable[Path], hashes: Collection[str]) -> Iterator[Path]:
    """The checkpoints under `folders` whose cards list a file with one of these SHA-256 hashes."""
    for path in (path for folder in folders for path in sorted(folder.rglob("*.safetensors"))):
        with contextlib.suppress(OSError), path.open("rb") as file:
            header = file.read(min(int.from_bytes(file.read(8), "little"), _LONGEST_HEADER))
            if any(one.encode() in header for one in hashes):
                yield path.resolve()
