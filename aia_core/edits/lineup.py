"""An artist's pick from the line-up, bound to the file and the person so that it cannot pass to someone else.

A pick is text that a workflow can hold, with nothing biometric in it: the file's SHA-256, and after it, if they are
known, the person's number and one place in the file where their face is.
"""

import re

from aia_core.errors import InputError
from aia_core.media.clip import Clip
from aia_core.types.subject import FaceLocation, Subject

_PICK = re.compile(r"([0-9a-f]{64})(?::(\d+):(\d+):(-?\d+):(-?\d+):(\d+))?")


class StalePickError(InputError):
    """A pick that was made in another file."""


def pick_of(clip: Clip, number: int, place: FaceLocation) -> str:
    return f"{clip.sha256}:{number}:{place}"


def picked(clip: Clip, number: int, pick: str) -> Subject:
    """Person `number`, as the tracker takes it. Without a `pick`, the number stands for this clip as it is."""
    if not pick.strip():
        return number
    parts = _PICK.fullmatch(pick.strip())
    if parts is None or parts[1] != clip.sha256:
        raise StalePickError(f"person {number} was picked in another file than {clip.path.name}; choose again")
    return FaceLocation(*map(int, parts.groups()[2:])) if parts[2] == str(number) else number
