"""Caches of constant tensors that give a GPU's memory back once no track is left to need them."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

F = TypeVar("F", bound=Callable[..., Any])

_clearers: list[Callable[[], None]] = []
_owners: set[int] = set()
_lock = threading.RLock()  # A finalizer can run while its own thread holds the lock.


def device_cache(maxsize: int | None = None) -> Callable[[F], F]:
    """`lru_cache` for a function that takes a `torch.device`. Results off the CPU last as `keep_caches_for` says."""

    def decorate(function: F) -> F:
        on_cpu, elsewhere = (functools.lru_cache(maxsize)(function) for _ in range(2))
        _clearers.append(elsewhere.cache_clear)

        @functools.wraps(function)
        def cached(*arguments: Any) -> Any:
            device = next(argument for argument in arguments if isinstance(argument, torch.device))
            return (on_cpu if device.type == "cpu" else elsewhere)(*arguments)

        return cast(F, cached)

    return decorate


def keep_caches_for(owner: object) -> None:
    """The caches are emptied when the last such owner is dropped."""
    with _lock:
        _owners.add(id(owner))
    weakref.finalize(owner, _release, id(owner))


def _release(owner: int) -> None:
    with _lock:
        _owners.discard(owner)
        if not _owners:
            for clear in _clearers:
                clear()
