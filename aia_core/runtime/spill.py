"""Immutable arrays that move to disk once the process holds too many, so that memory is flat in clip length."""

import functools
import itertools
import tempfile
import threading
import weakref
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MEMORY_BUDGET = 192 * 2**20

_resident: dict[int, int] = {}
_keys = itertools.count()
_first = threading.Lock()  # Or two threads could each make the folder, and one would be deleted with its files.


@functools.cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="aia-", ignore_cleanup_errors=True)


class Spilled:
    """An array of bytes, in memory or in a temporary file that goes when this object does."""

    def __init__(self, array: NDArray[np.uint8]) -> None:
        key, self._shape = next(_keys), array.shape
        self._held: NDArray[np.uint8] | Path
        # A copy of the values, because a finalizer may drop an entry in the middle of the sum.
        if sum(_resident.copy().values()) + array.nbytes <= MEMORY_BUDGET:
            self._held = array.copy()
            self._held.flags.writeable = False
            _resident[key] = array.nbytes
            weakref.finalize(self, _resident.pop, key)
        else:
            with _first:
                self._held = Path(_folder().name, str(key))
            weakref.finalize(self, self._held.unlink, missing_ok=True)
            self._held.write_bytes(np.ascontiguousarray(array).data)

    def read(self) -> NDArray[np.uint8]:
        """The array. Copy it before changing it."""
        if isinstance(self._held, Path):
            return np.frombuffer(self._held.read_bytes(), np.uint8).reshape(self._shape)
        return self._held
