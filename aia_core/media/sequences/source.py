"""A folder of numbered frames, or one picture, as a clip."""

import hashlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from aia_core.errors import InputError
from aia_core.media import FILM_SUFFIXES, PHOTO_SUFFIXES
from aia_core.media.plate import DEFAULT_RATE, Facts, Plate, picture_of
from aia_core.media.sequences import film, pictures
from aia_core.runtime.fetch import digest, sha256_of
from aia_core.runtime.progress import Progress, counted

_NAMED_GAPS = 5


def _numbers(file: Path) -> tuple[int, ...]:
    return tuple(int(digits) for digits in re.findall(r"\d+", file.stem))


def _is_film(file: Path) -> bool:
    return file.suffix.lower() in FILM_SUFFIXES


@dataclass(frozen=True)
class FrameFiles:
    """`rate` stands in for any that the files state."""

    path: Path
    rate: Fraction | None = None

    def files(self) -> list[Path]:
        """The frames in numerical order, so that 9 comes before 10."""
        if not self.path.is_dir():
            return [self.path]
        numbered: dict[tuple[int, ...], Path] = {}
        for file in sorted(self.path.iterdir()):
            number = _numbers(file)
            if number and file.suffix.lower() in (*PHOTO_SUFFIXES, *FILM_SUFFIXES) and not file.name.startswith("."):
                if number in numbered:
                    raise InputError(f"{file} and {numbered[number].name} have the same number; keep one sequence")
                numbered[number] = file
        if not numbered:
            raise InputError(f"{self.path} is a folder with no numbered PNG, JPEG, TIFF, EXR or DPX frames in it")
        series = {
            (re.split(r"\d", file.stem)[0].casefold(), _is_film(file) and file.suffix.lower()): file.name
            for file in numbered.values()
        }
        if len(series) > 1:
            raise InputError(f"{self.path} mixes {' and '.join(sorted(series.values())[:2])}; keep one sequence")
        return [numbered[number] for number in sorted(numbered)]

    def number_of(self, frame: int) -> int | None:
        """The number in that frame's name: of several, the last that changes through the sequence."""
        if not self.path.is_dir():
            return None
        names = [_numbers(file) for file in self.files()]
        changing = [own for own, *ends in zip(names[frame], names[0], names[-1], strict=False) if ends[0] != ends[1]]
        return (changing or names[frame])[-1]

    def facts(self, progress: Progress) -> Facts:
        files = self.files()
        each = counted(files, "Opening", len(files), progress)
        found = film.facts(files[0]) if _is_film(files[0]) else pictures.facts(each)
        return replace(found, length=len(files), rate=self.rate or found.rate)

    def sha256(self, progress: Progress) -> str:
        if not self.path.is_dir():
            return digest(self.path, progress)
        files = self.files()
        hashes = map(sha256_of, counted(files, "Hashing", len(files), progress))
        return hashlib.sha256("".join(hashes).encode()).hexdigest()

    def check_whole(self, start: int, length: int) -> None:
        gaps = []
        for before, after in itertools.pairwise(map(_numbers, self.files()[start : start + length])):
            steps = [(a + 1, b - 1) for a, b in zip(before, after, strict=False) if a != b]
            if len(steps) == 1 and steps[0][0] <= steps[0][1]:
                gaps.append(" to ".join(map(str, dict.fromkeys(steps[0]))))
        if gaps:
            named = ", ".join(gaps[:_NAMED_GAPS]) + " and more" * (len(gaps) > _NAMED_GAPS)
            raise InputError(
                f"{self.path} is missing the frames numbered {named}; restore them, or number the files without gaps"
            )

    def plates(self, start: int) -> Iterator[Plate]:
        files = self.files()
        tick = 1 / (self.rate or (film.facts(files[0]).rate if _is_film(files[0]) else DEFAULT_RATE))
        for index, file in enumerate(files[start:], start):
            samples = (film if _is_film(file) else pictures).read(file)
            yield Plate(picture_of(samples, index, 1, tick), samples, file if self.path.is_dir() else None)
