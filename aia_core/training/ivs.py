"""`aia train ivs`: learn to make real shots again from their anchors and their pose (section 3.1)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from aia_core import registry
from aia_core.errors import InputError
from aia_core.provenance.consent import Statement
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import Design, IvsSettings, Schedule
from aia_core.synthesizers.ivs import flow
from aia_core.synthesizers.ivs.backbone import find_backbone
from aia_core.training.anchor_sets import anchor_set
from aia_core.training.shots import Shot, media_in, shots_in
from aia_core.training.video_task import Example, VideoTask, card_for
from aia_core.training.windows import filled, varied, window


class AnchoredWindows:
    """An epoch takes from each shot as many windows as would cover it, each at a random place."""

    def __init__(self, shots: Sequence[Shot], length: int, anchors: str) -> None:
        self._shots = [shot for shot in shots for _ in range(0, len(shot.frames), length)]
        self._length, self._anchors = length, anchors

    def __len__(self) -> int:
        return len(self._shots)

    def example(self, index: int, random: np.random.Generator) -> Example:
        shot = self._shots[index]
        pictures, poses = varied(*shot.read(window(len(shot.frames), self._length, random)), random)
        seed, length, anchors = random.integers(2**62), len(pictures), torch.zeros(self._length, dtype=torch.bool)
        anchors[anchor_set(length, random) if self._anchors == "random" else [0, length - 1]] = True
        videos = {"target": filled(pictures, self._length), "poses": filled(poses, self._length)}
        return {**videos, "anchors": anchors, "length": length, "seed": seed}


class IvsTask(VideoTask):
    def given(self, example: Example) -> flow.Given:
        pictures, poses, anchors = (example[name][: example["length"]] for name in ("target", "poses", "anchors"))
        return flow.from_anchors(self.codec, pictures, poses, anchors)


@dataclass(frozen=True)
class IvsRun:
    folder: Path
    design: Design
    settings: IvsSettings
    schedule: Schedule
    progress: Progress = silent
    say: Callable[[str], object] = print

    def on_clips(self, clips: Path, consent: Statement, held_out: Path | None = None) -> Path:
        """Train, or go on training, and return the checkpoint's path."""
        for given in filter(None, (clips, held_out)):
            if not media_in(given):
                raise InputError(f"{given} is not a folder with clips in it")
        consent.check(str(clips))
        registry.usable(self.schedule.device)
        find_backbone(self.design.backbone, with_text=True)  # Before the clips, so that a missing one costs no waiting.
        from aia_core.training.training import check_run

        check_run(self.folder)
        own, others = (
            shots_in(given, consent, self.settings.framing, self.design.crop, self.progress, self.say) if given else []
            for given in (clips, held_out)
        )
        if shared := {shot.consent.sha256 for shot in own} & {shot.consent.sha256 for shot in others}:
            raise InputError(f"{len(shared)} of the clips in {held_out} are in {clips} too, so are not held out")
        return self.on_shots(own, others)

    def on_shots(self, shots: Sequence[Shot], held_out: Sequence[Shot] = ()) -> Path:
        backbone, anchors = find_backbone(self.design.backbone, with_text=True), self.settings.anchors
        from aia_core.training.training import train

        if len({shot.frames[0].read().shape for shot in shots}) > 1 and self.schedule.batch > 1:
            raise InputError("these clips differ in shape, so their full frames cannot be batched; use --batch 1")
        card = card_for("ivs", self.design, self.settings.framing, backbone, (shot.consent.record() for shot in shots))
        task = IvsTask(card, backbone, self.schedule.seed)
        own, others = (AnchoredWindows(group, self.design.length, anchors) for group in (shots, held_out))
        schedule = replace(self.schedule, device=registry.usable(self.schedule.device))
        train(task, own, others, self.folder, schedule, {**task.about, "anchors": anchors}, self.progress, self.say)
        return self.folder / task.checkpoint
