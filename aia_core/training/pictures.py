"""A folder of pictures, each through the gate."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from aia_core import gate
from aia_core.errors import InputError
from aia_core.head.crop import HeadCrop
from aia_core.media import PHOTO_SUFFIXES
from aia_core.media.photo import read_photo
from aia_core.ops.arrays import Floats
from aia_core.provenance.consent import Consent, Statement
from aia_core.runtime.fetch import digest
from aia_core.runtime.progress import Progress, counted, silent


@dataclass(frozen=True, eq=False)
class Picture:
    """Only the mesh is held, since a data set does not fit in memory."""

    path: Path
    mesh: Floats
    consent: Consent

    def head_crop(self) -> HeadCrop:
        self.consent.check(str(self.path), digest(self.path))
        return HeadCrop(read_photo(self.path), self.mesh)


def files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return sorted(file for file in folder.iterdir() if file.suffix.lower() in PHOTO_SUFFIXES)


def pictures_in(
    folder: Path, consent: Statement, say: Callable[[str], object], progress: Progress = silent
) -> list[Picture]:
    """One without a clear face is named and left out. One that the screen refuses stops everything."""
    files, pictures = files_in(folder), []
    for file in counted(files, "Reading pictures", len(files), progress):
        try:
            person = gate.load_identity([file], consent)
        except InputError as error:
            say(f"left out: {error}")
            continue
        pictures.append(Picture(file, person.portraits[0].placed, person.consents[0]))
    return pictures
