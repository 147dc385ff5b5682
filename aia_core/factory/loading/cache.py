"""cache/: face crops that have been decoded once. Reading one is many times quicker than decoding its frame."""

import contextlib
import shutil
from pathlib import Path

import numpy as np

from aia_core.factory.keys import key
from aia_core.factory.loading.pair import MATTE, Pair
from aia_core.factory.store import replacing
from aia_core.ops.arrays import Bytes

_BLOCK = 8  # Frames to a file.
_LEFT_FREE = 5e9  # Bytes of the disk that the cache never takes.


def cache_bytes(frames: int, size: int) -> int:
    return frames * MATTE.stop * size**2


def cached_planes(pair: Pair, frames: range, size: int) -> Bytes:
    """`pair.planes(frames, size)`. Where the data set cannot be written to, it is decoded each time."""
    folder, length = pair.store.root / "cache" / pair.row["pair"], pair.row["frames"]
    version = key(size, pair.certificate["identity"]["scores"], pair.squares[0].side)  # A pair can be minted again.
    starts = range(frames.start // _BLOCK * _BLOCK, frames.stop, _BLOCK)
    paths = {start: folder / f"{version}-{start}.npy" for start in starts}
    blocks = {start: block for start, path in paths.items() if (block := _read(path)) is not None}
    if missing := [start for start in starts if start not in blocks]:
        decoded = pair.planes(range(missing[0], min(missing[-1] + _BLOCK, length)), size)
        for start in missing:
            blocks[start] = decoded[start - missing[0] :][:_BLOCK]
            _write(paths[start], blocks[start])
    return np.concatenate([blocks[start][max(0, frames.start - start) : frames.stop - start] for start in starts])


def _read(path: Path) -> Bytes | None:
    try:
        return np.asarray(np.load(path))
    except (OSError, ValueError, EOFError):
        return None


def _write(path: Path, block: Bytes) -> None:
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free > _LEFT_FREE:
            with replacing(path) as draft:
                np.save(draft, block)
