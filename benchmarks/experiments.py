"""E1, E2 and E5, with the two judges giving the error across identities.

python benchmarks/experiments.py --footage DIR --judges DIR -o DIR
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import CONSENT
from judges import Judges

from aia_core.experiments import run
from aia_core.experiments.material import Material
from aia_core.geometry.mesh import rotated_box_around
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.geometry.topology import mean_shape
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.assets import Asset

_FRAMES = 29
_SKIPPED = [
    "two_people_side_by_side_composite",
    "two_men_cuts_and_a_llama",
    "man_elderly_glasses",
    "upper_body_man_red_hair",
]


@dataclass(frozen=True)
class JudgesEncoder:
    """The judges, in the form of the encoder by which an experiment measures its errors."""

    judges: Judges
    name: str = "judges"
    size: int = 224
    tau: float = 0.0
    same_person: float = -1.0
    pose_allowance: float = 0.0
    models: tuple[Asset, ...] = ()

    def crop_box(self, mesh: Floats) -> RotatedBox:
        return rotated_box_around(mesh)

    def embed(self, chips: Sequence[Bytes]) -> Floats:
        middle = (mean_shape() / 1.5 + 0.5) * self.size
        return np.array([self.judges(chip, middle) for chip in chips])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--footage", "--judges", "-o"):
        parser.add_argument(flag, type=Path, required=True, metavar="DIR")
    options = parser.parse_args()
    material = Material(options.footage, CONSENT, CONSENT, _FRAMES, _SKIPPED)
    run.run(["e1", "e2", "e5"], material, options.o, judge=JudgesEncoder(Judges(options.judges)))
