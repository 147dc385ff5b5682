"""Whose process this is. Inside another program, such as ComfyUI, nothing process-wide may be changed."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ours = threading.Event()


def claim_process() -> None:
    """Called by the `aia` command, which is alone in its process."""
    _ours.set()


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """Drop what native libraries print meanwhile, where it would pass for an error line. Does nothing in a host."""
    if not _ours.is_set():
        yield
        return
    sys.stderr.flush()
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
