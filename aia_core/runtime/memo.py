"""Remember what was worked out from some pixels, for no longer than those pixels are kept."""

import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

V = TypeVar("V")


class Memo(Generic[V]):
    """Holds the `most` values that were used last. Unlike `lru_cache`, it does not keep their sources alive."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: dict[Hashable, tuple[list[V], threading.Lock, list[weakref.ref[object]]]] = {}

    def get(self, wanted: Sequence[tuple[Sequence[object], Hashable, Callable[[], V]]]) -> list[V]:
        """For each `(sources, detail, make)`: `make()`, unless it is known for these very sources and an equal detail.

        Threads often want the same values at the same moment, so each first makes those that no other has begun.
        """
        slots = [(*self._slot(sources, detail), make) for sources, detail, make in wanted]
        for waiting in (False, True):
            for value, making, make in slots:
                if making.acquire(blocking=waiting):
                    try:
                        value[:] = value or [make()]
                    finally:
                        making.release()
        return [value[0] for value, _, _ in slots]

    def _slot(self, sources: Sequence[object], detail: Hashable) -> tuple[list[V], threading.Lock]:
        key = *map(id, sources), detail
        with self._lock:
            known = self._values.pop(key, None)
            watched = (weakref.ref(one, lambda _: self._values.pop(key, None)) for one in sources)
            value, making, _ = self._values[key] = known or ([], threading.Lock(), list(watched))
            for old in list(self._values)[: -self._most]:
                self._values.pop(old, None)
        return value, making
