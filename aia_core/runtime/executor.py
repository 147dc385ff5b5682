"""The one executor: threads on a CPU, and the calling thread on any other device.

On a CPU a face is too small for torch to split one operation well, so each thread takes whole frames and runs torch on
one core. That also makes every result the same on any number of cores. Torch's thread count says how many may be used.

Other devices are not safe from several threads. Two threads abort the process on MPS, and race to load CUDA's linear
algebra; DirectML, ROCm and MIGraphX sessions allow one caller; and a host's memory manager expects its own thread.
"""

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

_pools: dict[int, ThreadPoolExecutor] = {}
_starting = threading.Lock()


def threads_for(device: str) -> int:
    """How many threads may work on a device at once."""
    if torch.device(device).type != "cpu":
        return 1
    with _starting:  # While a pool starts, torch's count is not the host's.
        count = min(torch.get_num_threads(), _MOST)
        if count > 1 and count not in _pools:
            _pools[count] = _start_pool(count)
    return count


def _start_pool(count: int) -> ThreadPoolExecutor:
    pool, together, before = ThreadPoolExecutor(count, "aia"), threading.Barrier(count), torch.get_num_threads()

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # A thread's first call takes over the process's count, so it has to come first.
        together.wait()
        torch.set_num_threads(1)

    try:
        list(pool.map(keep_to_one_core, range(count)))
    finally:
        torch.set_num_threads(before)  # What the host's later threads start with.
    return pool


def parallel_map(work: Callable[[T], R], items: Iterable[T], device: str) -> Iterator[R]:
    """`map`, for work on `device`. On a CPU a few items are under way at once. The calling thread reads `items`."""
    count = threads_for(device)
    if count == 1:
        yield from map(work, items)
        return
    started = (_pools[count].submit(work, item) for item in items)
    pending: deque[Future[R]] = deque()
    try:
        pending.extend(itertools.islice(started, count + 1))
        while pending:
            pending.extend(itertools.islice(started, 1))
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


def flat_map(work: Callable[[T], Iterable[R]], batches: Iterable[T], device: str) -> Iterator[R]:
    """`parallel_map` for work that gives several results a batch."""
    for results in parallel_map(lambda batch: list(work(batch)), batches, device):
        yield from results


def coordinators(count: int) -> ThreadPoolExecutor:
    """Threads that mostly wait for `parallel_map`. Use them only where `threads_for` allows several."""
    return ThreadPoolExecutor(count, "aia")


def read_ahead(items: Iterator[T], count: int = 1, device: str = "cpu") -> Generator[T, None, None]:
    """`items`, none of them None, with another thread `count` ahead unless reading them uses a GPU."""
    if torch.device(device).type != "cpu":
        yield from items
        return
    with ThreadPoolExecutor(1, "aia") as reader:
        coming = deque(reader.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, items, None))
            yield item


def on_one_core(work: Callable[[], R], device: str) -> R:
    """For small work that comes by itself. On a busy machine, torch's own threads would mostly wait for each other."""
    (result,) = parallel_map(lambda _: work(), [None], device)
    return result
