"""Work on several frames at once.

A face is too small for torch to split one operation well, so each thread takes whole frames and runs torch on one
core. That also makes every result the same on any number of cores. Torch's thread count says how many may be used.
"""

import functools
import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")

_MOST = 8  # Beyond this, threads only queue for the interpreter's lock.


@functools.cache
def _pool(count: int) -> ThreadPoolExecutor:
    pool, together, before = ThreadPoolExecutor(count, "aia"), threading.Barrier(count), torch.get_num_threads()

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # A thread's first call takes over the process's count, so it has to come first.
        together.wait()
        torch.set_num_threads(1)

    list(pool.map(keep_to_one_core, range(count)))
    torch.set_num_threads(before)  # What the host's later threads start with.
    return pool


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, with a few items under way beyond those asked for. The calling thread reads `items`."""
    count = min(torch.get_num_threads(), _MOST)
    if count == 1:
        yield from map(work, items)
        return
    started = (_pool(count).submit(work, item) for item in items)
    pending: deque[Future[R]] = deque()
    try:
        pending.extend(itertools.islice(started, count + 1))
        while pending:
            pending.extend(itertools.islice(started, 1))
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


def read_ahead(items: Iterator[T], count: int = 1) -> Generator[T, None, None]:
    """`items`, none of them None, with the next `count` read on another thread while this one is in use."""
    with ThreadPoolExecutor(1, "aia") as reader:
        coming = deque(reader.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, items, None))
            yield item


def on_one_core(work: Callable[[], R]) -> R:
    """For small work that comes by itself. On a busy machine, torch's own threads would mostly wait for each other."""
    (result,) = in_parallel(lambda _: work(), [None])
    return result


def each_of(work: Callable[[T], Iterable[R]], batches: Iterable[T]) -> Iterator[R]:
    """`in_parallel` for work that gives several results a batch."""
    for results in in_parallel(lambda batch: list(work(batch)), batches):
        yield from results
