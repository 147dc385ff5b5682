"""E6's human study: a blinded page of crop pairs, and the key that stays with whoever runs it."""

import json
import random
import uuid
from collections import defaultdict
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from aia_core.experiments.cases import Case
from aia_core.factory.store import write_json
from aia_core.ops.arrays import Bytes
from aia_core.output import preview
from aia_core.types.mint import Mint

FORMAT = 1
KEY, PAGE = "study-key.json", "study"
CONTROL = "real–real control"
SIDES = ("left", "right")

_GUTTER = 12


class Study:
    """Each trial is one picture of two crops, so that no file's name, size or signature tells the sides apart."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._random = folder, random.Random(seed)
        self._trials: list[dict[str, Any]] = []
        self._sides: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, case: Case, condition: str, mint: Mint, frame: int) -> None:
        self._add(case, condition, frame, preview.face(mint, frame)[1])

    def add_control(self, case: Case, frame: int) -> None:
        self._add(case, CONTROL, frame, preview.face(case.stock, frame)[0])

    def close(self) -> None:
        """Number the pictures in a shuffled order, and write the page and the key."""
        self._random.shuffle(self._trials)
        page, trials = self._folder / PAGE, {}
        for number, trial in enumerate(self._trials, 1):
            trial.pop("file").rename(page / f"{number}.png")
            trials[str(number)] = trial
        study = {"study": uuid.uuid4().hex, "trials": len(trials)}
        template = resources.files("aia_core.experiments").joinpath("study.html").read_text(encoding="utf-8")
        (page / "index.html").write_text(template.replace("/* study */ null", json.dumps(study)), encoding="utf-8")
        write_json(self._folder / KEY, {"format": FORMAT, "study": study["study"], "trials": trials})

    def _add(self, case: Case, condition: str, frame: int, tested: Bytes) -> None:
        # The real crop is of the next frame in every trial, or a control would give itself away as two equal pictures.
        real = preview.face(case.stock, frame + 1 if frame < case.segment[1] else frame - 1)[0]
        sides = self._sides[case.mode, condition]
        sides += [] if sides else self._random.sample(SIDES, 2)  # Each condition is as often left as right.
        side = sides.pop()
        height, width = np.minimum(tested.shape[:2], real.shape[:2])
        left, right = (crop[:height, :width] for crop in ((tested, real) if side == "left" else (real, tested)))
        file = self._folder / PAGE / f"draft-{len(self._trials)}.png"
        preview.write_picture(file, np.hstack([left, np.full((height, _GUTTER, 3), 128, np.uint8), right]))
        self._trials.append({"file": file, "clip": case.clip, "mode": case.mode, "condition": condition, "side": side})
