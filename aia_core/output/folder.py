"""A folder that appears whole or not at all, and never over an earlier result."""

import itertools
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from aia_core.errors import InputError

_PREFIX = ".aia-"


def check_free(folder: Path) -> None:
    """Refuse, before any work is done, a folder that could not be written at the end of it."""
    folder = Path(os.path.realpath(folder))
    if os.path.exists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder; choose a new name")
    if folder == Path.cwd() or os.path.ismount(folder):
        raise InputError(f"{folder} is in use and cannot be replaced whole; name a new folder inside it")
    check_creatable(folder)


def check_creatable(path: Path) -> None:
    """Refuse a name that the disk would. Each kind of disk has its own rules, so the name is tried, out of sight."""
    path = Path(os.path.realpath(path))
    parent = _existing_parent(path)
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{path} cannot be created, because {parent} is not a folder that you can write to")
    try:
        with _scratch_in(parent) as scratch:
            (scratch / path.relative_to(parent)).mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{path} cannot be created ({error.strerror}); choose another name") from None


def next_free(stem: Path, suffix: str = "") -> Path:
    """`stem` with the first number after it that nothing has yet."""
    names = (stem.with_name(f"{stem.name}_{number:05}{suffix}") for number in itertools.count(1))
    return next(name for name in names if not os.path.exists(name))


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `folder`. It is removed at the end unless `publish` has moved it."""
    check_free(folder)
    with staging_beside(folder) as scratch:
        yield scratch


@contextmanager
def staging_beside(path: Path) -> Iterator[Path]:
    """The same for any path, free or not."""
    parent = _existing_parent(path.resolve())
    for folder in (parent, *parent.parents):  # A killed run may have begun before the inner folders were made.
        clear_abandoned(folder)
    with _scratch_in(parent) as scratch:
        yield scratch


def clear_abandoned(folder: Path) -> None:
    """Remove the staging folders that killed processes left in `folder`. Those in use are locked, and stay."""
    with suppress(OSError):
        for scratch in [found for found in folder.glob(_PREFIX + "[0-9a-f]" * 32) if found.is_dir()]:
            with suppress(OSError), _owning(scratch, timeout=0):  # The lock's Timeout is an OSError.
                pass


@contextmanager
def _scratch_in(parent: Path) -> Iterator[Path]:
    with _owning(scratch := parent / f"{_PREFIX}{uuid.uuid4().hex}"):
        scratch.mkdir()
        yield scratch


@contextmanager
def _owning(scratch: Path, timeout: float = -1) -> Iterator[None]:
    """Hold a staging folder's lock, which the system frees if the process dies, and remove the folder at the end."""
    file = scratch.with_name(f"{scratch.name}.lock")
    lock = FileLock(file)
    lock.acquire(timeout=timeout)
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        with suppress(OSError):  # On Windows, another run may be trying the lock. That one then removes it.
            file.unlink()


def publish(scratch: Path, folder: Path) -> None:
    folder = folder.resolve()
    check_free(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists():
        folder.rmdir()
    scratch.rename(folder)


def _existing_parent(folder: Path) -> Path:
    return next(parent for parent in folder.parents if os.path.exists(parent))
