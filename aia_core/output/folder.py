"""A folder that appears whole or not at all, and never over an earlier result."""

import itertools
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aia_core.errors import InputError


def check_free(folder: Path) -> None:
    """Refuse, before any work is done, a folder that could not be written at the end of it."""
    folder = folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder; choose a new name")
    if folder == Path.cwd() or os.path.ismount(folder):
        raise InputError(f"{folder} is in use and cannot be replaced whole; name a new folder inside it")
    parent = _existing_parent(folder)
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{folder} cannot be created, because {parent} is not a folder that you can write to")


def next_free(stem: Path, suffix: str = "") -> Path:
    """`stem` with the first number after it that nothing has yet."""
    names = (stem.with_name(f"{stem.name}_{number:05}{suffix}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `folder`. It is removed at the end unless `publish` has moved it."""
    check_free(folder)
    with staging_beside(folder) as scratch:
        yield scratch


@contextmanager
def staging_beside(path: Path) -> Iterator[Path]:
    """The same for any path, free or not."""
    scratch = _existing_parent(path.resolve()) / f".aia-{uuid.uuid4().hex}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def publish(scratch: Path, folder: Path) -> None:
    folder = folder.resolve()
    check_free(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists():
        folder.rmdir()
    scratch.rename(folder)


def _existing_parent(folder: Path) -> Path:
    return next(parent for parent in folder.parents if parent.exists())
