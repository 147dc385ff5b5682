"""What the benchmarks share: their command line, the footage, and table rows."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aia_core import gate, registry, steps
from aia_core.provenance.consent import Statement
from aia_core.types.identity import Identity

CONSENT = Statement("synthetic")

# A process's peak memory starts at its parent's, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Footage:
    """A folder with `clips/*.mp4` and `faces/*.png`, all of generated people."""

    folder: Path
    _tracks: dict[tuple[str, int | None], steps.Tracked] = field(default_factory=dict)

    def clip(self, name: str) -> Path:
        return self.folder / "clips" / f"{name}.mp4"

    def face(self, name: str) -> Path:
        return self.folder / "faces" / f"{name}.png"

    def names(self, kind: str) -> list[str]:
        return sorted(file.stem for file in (self.folder / kind).iterdir())

    def identity(self, name: str) -> Identity:
        return gate.load_identity([self.face(name)], CONSENT)

    def tracked(self, name: str, frames: int | None = None) -> steps.Tracked:
        if (name, frames) not in self._tracks:
            clip = gate.load_clip(self.clip(name), CONSENT, frames=frames)
            self._tracks[name, frames] = steps.track(clip, registry.tracker("dlib", "cpu"), "largest")
        return self._tracks[name, frames]


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: int


def aia(*arguments: object) -> Process:
    """Run a command to its end, which must be a success."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "aia_core", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    seconds, kilobytes = done.stdout.split()[-2:]
    return Process(float(seconds), int(kilobytes) // 1024)


def run(description: str | None, parts: Mapping[str, Callable[[Footage], None]]) -> None:
    """Run the parts of a benchmark that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--footage", type=Path, required=True, metavar="DIR")
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)} (default: all)")
    options = parser.parse_args()
    footage = Footage(options.footage)
    for name in options.parts or parts:
        parts[name](footage)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
