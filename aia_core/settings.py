"""Every setting's default and range, written once. Nodes, commands and docs read them from here."""

import re
from dataclasses import dataclass, fields
from typing import Any

from aia_core.errors import InputError

CONSENT_BASES = ("self", "written", "synthetic")

CHOICES: dict[str, tuple[str, ...]] = {
    "subject": ("largest", "left", "right"),
    "engine": ("warp",),
    "swapper": ("mesh",),
    "encoder": ("dlib",),
    "placement": ("adaptive", "uniform"),
    "regenerate": ("span", "full"),
    "on_failure": ("flag", "reject"),
    "format": ("mp4", "lossless", "png"),
}

RANGES: dict[str, tuple[float, float]] = {
    "tau": (0.0, 1.0),
    "budget": (2, 256),
    "guard": (0, 1000),
    "epsilon": (0.001, 10.0),
    "cutoff": (8.0, 400.0),
    "window": (2, 10_000),
    "seed": (0, 2**32 - 1),
}

HELP = {
    "engine": "The synthesizer that makes the frames between anchors.",
    "swapper": "What puts the new face on an anchor frame.",
    "encoder": "The face encoder that scores identity.",
    "tau": "τ: the least cosine similarity to the photo that every frame must reach.",
    "budget": "K: the most anchors that a segment may spend, its two ends included.",
    "guard": "w: no new anchor goes within this many frames of another.",
    "epsilon": "ε: how far the log ratio of fine skin detail, minted to real, may be from 0.",
    "cutoff": "Where fine detail begins, in cycles per face height. Lower moves more of the real skin across.",
    "window": "The longest segment, in frames. The loop runs once for each segment.",
    "placement": "adaptive anchors the worst frame; uniform spreads the whole budget evenly.",
    "regenerate": "What a new anchor regenerates: the span between its neighbours, or the full segment.",
    "on_failure": "A mint that fails is flagged and kept as a hard example, or rejected.",
    "format": "mp4 plays in a browser; lossless is RGB H.264; png is a folder of frames.",
    "seed": "Seeds the grain. The same seed gives the same mint.",
    "device": "Where the pixel work runs, as torch names it: cpu, cuda, cuda:1.",
}
HELP_PINS = "Frames that become anchors whatever they score, as in 12, 40. They count toward the budget."
HELP_VETOES = "Frames that the loop must not anchor, as in 7, 20-25."
HELP_LABEL = 'Draw "AI-generated" in a corner of every frame.'
HELP_SUBJECT = "Whose face is replaced: the one most in view, the one who first appears left or right, or a photo's."


def check(**values: Any) -> None:
    """Raise InputError for the first value outside its range or choices. None stands for a default and passes."""
    for name, value in values.items():
        if value is None:
            continue
        if name in CHOICES and value not in CHOICES[name]:
            raise InputError(f"{name} is {value!r}; use {' or '.join(CHOICES[name])}")
        if name in RANGES and not RANGES[name][0] <= value <= RANGES[name][1]:
            raise InputError(f"{name} is {value}; it must be from {RANGES[name][0]} to {RANGES[name][1]}")


def frame_numbers(text: str) -> tuple[int, ...]:
    """Frames typed as numbers and ranges, as in "3, 10-12", in order."""
    frames: set[int] = set()
    for word in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").replace(";", " ").split():
        match = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", word)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"{word!r} is not a frame number or a range of them; write them as in 3, 10-12")
        frames.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(frames))


@dataclass(frozen=True)
class Settings:
    """One mint's settings. `tau=None` takes the encoder's calibrated value."""

    engine: str = "warp"
    swapper: str = "mesh"
    encoder: str = "dlib"
    tau: float | None = None
    budget: int = 8
    guard: int = 3
    epsilon: float = 0.5
    cutoff: float = 50.0
    window: int = 81
    placement: str = "adaptive"
    regenerate: str = "span"
    on_failure: str = "flag"
    pins: tuple[int, ...] = ()
    vetoes: tuple[int, ...] = ()
    texture: bool = True
    format: str = "mp4"
    label: bool = False
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        check(**{field.name: getattr(self, field.name) for field in fields(self)})


DEFAULTS = Settings()
