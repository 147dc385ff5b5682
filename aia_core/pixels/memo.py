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

    def get(self, sources: Sequence[object], detail: Hashable, make: Callable[[], V]) -> V:
        """`make()`, unless it is known for these very `sources` and an equal `detail`."""
        key = *map(id, sources), detail
        with self._lock:
            known = self._values.pop(key, None)
            watched = (weakref.ref(one, lambda _: self._values.pop(key, None)) for one in sources)
            value, making, _ = self._values[key] = known or ([], threading.Lock(), list(watched))
            for old in list(self._values)[: -self._most]:
                self._values.pop(old, None)
        with making:  # Other threads often want the same value at the same moment.
            if not value:
                value.append(make())
        return value[0]
