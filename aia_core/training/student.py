"""`aia train student`: a video face swapper, from the factory's quadruplets."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from aia_core import registry
from aia_core.errors import InputError
from aia_core.factory.people.uses import note_use
from aia_core.factory.store import Store
from aia_core.runtime.fetch import digest
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import Design, Schedule, StudentSettings
from aia_core.synthesizers.ivs import flow
from aia_core.synthesizers.ivs.backbone import find_backbone
from aia_core.synthesizers.ivs.checkpoint import Checkpoint, open_checkpoint
from aia_core.synthesizers.ivs.codec import in_fours
from aia_core.training.coherence import chunk_weights, similarities
from aia_core.training.curriculum import Curriculum, Unsteady
from aia_core.training.student_pairs import Segment, StudentPairs, segments_in
from aia_core.training.video_task import Example, VideoTask, card_for
from aia_core.training.windows import SHORTEST


@dataclass
class StudentTask(VideoTask):
    coherence: int = 0

    def given(self, example: Example) -> flow.Given:
        return flow.from_source(self.codec, example["source"][: example["length"]], example["photo"])

    def weights(self, example: Example, given: flow.Given) -> Tensor | float:
        valid = in_fours(example["valid"][: example["length"]]).all(1).float()
        if not self.coherence or not torch.is_grad_enabled():  # The held-out loss stays comparable.
            return valid
        latents = flow.sample(self.net, given, self.coherence, self.card.design.shift, int(example["seed"]) + 1)
        encoder = registry.encoder(self.card.view, str(latents.device))
        return valid * chunk_weights(similarities(self.codec.decode(latents), example["embedding"], encoder))


def train_student(
    data: Path,
    folder: Path,
    design: Design,
    settings: StudentSettings,
    schedule: Schedule,
    *,
    start: Path | None = None,
    every_split: bool = False,
    progress: Progress = silent,
    say: Callable[[str], object] = print,
) -> Path:
    """Train, or go on training, and return the checkpoint's path. `start` is a student to begin from.

    `every_split` is for experiments, which compare what whole data sets teach: frames that failed are targets too.
    """
    name, schedule = Store(data).encoder(), replace(schedule, device=registry.usable(schedule.device))
    if settings.coherence and not start:
        raise InputError("coherence scores what a student draws, so it needs a trained one; name it with --start")
    earlier = _earlier(start, design, name) if start else None
    backbone = earlier.backbone if earlier else find_backbone(design.backbone, with_text=True)
    design = earlier.card.design if earlier else design
    from aia_core.training import training

    training.check_run(folder)

    def read(split: str | None) -> list[Segment]:
        return segments_in(data, split, registry.encoder(name, "cpu"), design.crop, progress, say)

    own, others = (read(None), []) if every_split else (read("train"), read("validation"))
    if not own:
        raise InputError(f"{data} has no pair to train on, with consent and a segment of {SHORTEST} frames")
    consent = [*(record for segment in own for record in segment.consent), *(earlier.card.consent if earlier else ())]
    card = card_for("student", design, name, backbone, consent)
    task = StudentTask(card, backbone, schedule.seed, earlier, settings.coherence)
    pairs = hashlib.sha256(b"".join(one.frames[len(one.frames) // 2].read().tobytes() for one in own)).hexdigest()
    about = {**task.about, **asdict(settings), "pairs": pairs, "start": start and digest(start)}
    order = Unsteady(own) if settings.coherence else Curriculum(own, settings.curriculum)
    examples = StudentPairs(own, design.length, every_split), StudentPairs(others, design.length)
    try:
        note_use(Store(data), "checkpoint", folder / task.checkpoint, (segment.pair for segment in own))
    except OSError:
        say(f"{data} cannot be written to, so aia forget will name this checkpoint only with --checkpoints")
    training.train(task, *examples, folder, schedule, about, progress, say, order)
    return folder / task.checkpoint


def _earlier(path: Path, design: Design, encoder: str) -> Checkpoint:
    """Its design is the new run's. Whatever else was asked for, other than the defaults, is an error."""
    asked = {name: value for name, value in asdict(design).items() if value != getattr(Design, name)}
    backbone = asked.pop("backbone", None)
    earlier = open_checkpoint(path, "student", backbone)
    own = replace(earlier.card.design, backbone=backbone or earlier.card.design.backbone)
    if other := [name for name, value in asked.items() if value != getattr(own, name)]:
        raise InputError(f"{path} was trained with another {other[0]}; leave --{other[0]} out")
    if earlier.card.view != encoder:
        raise InputError(f"{path} works in the crop of {earlier.card.view}, and these pairs are scored by {encoder}")
    return replace(earlier, card=replace(earlier.card, design=own))
