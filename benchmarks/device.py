"""The pixel core on a GPU against the CPU: the same pixels and scores, and its frames a second.

python benchmarks/device.py --footage DIR. With no GPU, it compares the CPU with itself.
"""

import time
from dataclasses import replace

import inputs
import numpy as np
from common import Footage, row, run

from aia_core import pipeline, registry
from aia_core.settings import Settings
from aia_core.types.mint import Mint

_LEVELS, _IDENTITY, _H = 0.25, 0.002, 0.02  # Mean and largest differences. A GPU rounds its convolutions more coarsely.


def _timed(footage: Footage, device: str) -> tuple[Mint, float]:
    """Everything between tracking and saving, on the CPU's track, once to warm up and once on the clock."""
    tracked, identity = footage.tracked(inputs.CLIP), footage.identity(inputs.FACE)
    encoder, markings = registry.encoder("dlib", device), tracked.track.markings.to(device)
    tracked = replace(tracked, track=replace(tracked.track, device=device, encoder=encoder, markings=markings))
    for _ in range(2):
        began = time.perf_counter()
        mint = pipeline.make(tracked, identity, Settings(budget=2, device=device))
    return mint, len(mint.patches) / (time.perf_counter() - began)


def compare(footage: Footage) -> None:
    device = registry.usable("auto")
    (cpu, cpu_rate), (other, rate) = _timed(footage, "cpu"), _timed(footage, device)
    levels = max(np.abs(patch.rgb.astype(int) - other.patches[f].rgb).mean() for f, patch in cpu.patches.items())
    identity, h = (
        max(abs(score.value - other.scores[channel][frame].value) for frame, score in cpu.scores[channel].items())
        for channel in ("identity", "spectral")
    )
    row("device", "frames a second", "on the CPU", "levels", "identity", "h")
    row(device, f"{rate:.1f}", f"{cpu_rate:.1f}", levels, f"{identity:.5f}", h)
    if levels > _LEVELS or identity > _IDENTITY or h > _H:
        raise SystemExit(f"{device} differs from the CPU by more than {_LEVELS}, {_IDENTITY} or {_H}")


if __name__ == "__main__":
    run(__doc__, {"compare": compare})
