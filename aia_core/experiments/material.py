"""The footage that an experiment runs on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aia_core.errors import InputError
from aia_core.provenance.consent import Statement
from aia_core.training.shots import media_in

_EVERY, _ENOUGH = 3, 200


@dataclass(frozen=True)
class Material:
    """A folder with `clips/` and `faces/`, the consent for each, and how much of the clips to use."""

    folder: Path
    clip_consent: Statement
    face_consent: Statement
    frames: int | None = None
    skip: Sequence[str] = ()

    def files(self, part: str) -> list[Path]:
        found = [path for path in media_in(self.folder / part) if path.stem not in self.skip]
        if not found:
            raise InputError(f"{self.folder / part} has no files; the footage folder needs clips/ and faces/")
        return found

    def divided(self, part: str) -> tuple[list[Path], list[Path]]:
        """The files to learn from, and those held out: every third, or about 200 of a large set."""
        files = self.files(part)
        if len(files) < 2:
            raise InputError(f"{self.folder / part} has one file; a student needs one to learn from and one held out")
        held = files[:: max(_EVERY, len(files) // _ENOUGH)]
        return sorted(set(files) - set(held)), held
