"""The ways to say whose face is replaced."""

from dataclasses import dataclass
from pathlib import Path

from aia_core.errors import InputError


@dataclass(frozen=True)
class FaceLocation:
    """One face in one frame. `frame` counts from the start of the file, so it holds for any trim."""

    frame: int
    x: int
    y: int
    size: int

    def __str__(self) -> str:
        return f"{self.frame}:{self.x}:{self.y}:{self.size}"


Subject = str | Path | int | FaceLocation
"""auto, largest, left or right; the person in a photo; a number in the line-up, from 1; or the owner of a face."""


class SubjectNeededError(InputError):
    """The subject is not settled. `people` is the line-up to choose from."""

    def __init__(self, message: str, people: tuple[FaceLocation, ...] = ()) -> None:
        super().__init__(message)
        self.people = people
