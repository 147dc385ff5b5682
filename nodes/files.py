"""Every path that a workflow can name. Workflows come from strangers, so each is held inside ComfyUI's folders."""

import os
import tempfile
from pathlib import Path

import folder_paths

from aia_core.errors import InputError
from aia_core.runtime import assets, fetch

SAMPLE_CLIP, DEMO_FACE, SAMPLE_FACE = "(sample clip)", "(sample photo)", "(sample portrait)"
_SAMPLES = {SAMPLE_CLIP: assets.SAMPLE_CLIP, DEMO_FACE: assets.DEMO_FACE, SAMPLE_FACE: assets.SAMPLE_FACE}
_SPELLINGS = (os.path.abspath, os.path.realpath)


def share_model_folders() -> None:
    """Let the core find weights in models/aia, wherever extra_model_paths.yaml puts `aia`, and among other packs'."""
    folder_paths.add_model_folder_path("aia", os.path.join(folder_paths.models_dir, "aia"))
    fetch.search_also(*map(Path, folder_paths.get_folder_paths("aia")), Path(folder_paths.models_dir))


def model_folder() -> str:
    """Where the user is to put the pack's weights: under `models`, unless extra_model_paths.yaml moves that."""
    folder, models = Path(folder_paths.get_folder_paths("aia")[0]), Path(folder_paths.models_dir)
    return folder.relative_to(models.parent).as_posix() if models in folder.parents else str(folder)


def listed(suffixes: tuple[str, ...]) -> list[str]:
    """The input folder's files of these kinds."""
    found = Path(folder_paths.get_input_directory()).glob("*")
    return sorted(file.name for file in found if file.suffix.lower() in suffixes and file.is_file())


def checkpoints() -> dict[str, Path]:
    """The safetensors files directly in the `aia` model folders, by name."""
    folders = map(Path, reversed(folder_paths.get_folder_paths("aia")))
    return {file.name: file for folder in folders for file in sorted(folder.glob("*.safetensors"))}


def checkpoint(name: str) -> Path:
    if name not in (found := checkpoints()):
        raise InputError(f"{name!r} is not in models/aia; put it there, or choose another model")
    return found[name]


def source(name: str) -> Path:
    """The file that a loader's widget names. A sample is downloaded if need be."""
    if name in _SAMPLES:
        return fetch.fetch(_SAMPLES[name])
    relative, folder = folder_paths.annotated_filepath(name)
    return readable(Path(folder or folder_paths.get_input_directory(), relative))


def readable(path: Path) -> Path:
    """`path` with its links followed, if it is a file in the input, output or temp folder."""
    found = _within(path, "input", "output", "temp")
    if not found.is_file():
        raise InputError(f"{path.name!r} is not on this machine; upload it, or choose another file")
    return found


def sha256(name: str) -> str:
    return _SAMPLES[name].sha256 if name in _SAMPLES else fetch.digest(source(name))


def fingerprint(name: str) -> str:
    try:
        return name if name in _SAMPLES else fetch.stamp(source(name))
    except InputError:
        return "absent"


def writable(name: str) -> Path:
    return _within(Path(folder_paths.get_output_directory(), name), "output")


def address(path: Path, kind: str = "output") -> dict[str, str]:
    """A file in the output or temp folder, as the editor asks for it."""
    relative = path.resolve().relative_to(Path(folder_paths.get_directory_by_type(kind)).resolve())
    return {"filename": relative.name, "subfolder": relative.parent.as_posix(), "type": kind}


def scratch() -> "tempfile.TemporaryDirectory[str]":
    """A folder inside ComfyUI's temp folder."""
    os.makedirs(folder_paths.get_temp_directory(), exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="aia-", dir=folder_paths.get_temp_directory(), ignore_cleanup_errors=True)


def _within(path: Path, *kinds: str) -> Path:
    folders = {Path(spelt(folder_paths.get_directory_by_type(kind))) for kind in kinds for spelt in _SPELLINGS}
    # As written first: on Windows, merely resolving a network path would log in to the machine it names.
    if "\0" in str(path) or any(folders.isdisjoint(Path(spelt(path)).parents) for spelt in _SPELLINGS):
        raise InputError(f"{path.name!r} is not inside ComfyUI's {' or '.join(kinds)} folder")
    return path.resolve()
