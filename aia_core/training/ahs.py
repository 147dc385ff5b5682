"""`aia train ahs`: Equation 4, and the run around it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from aia_core import registry
from aia_core.errors import InputError
from aia_core.head.ahs.assemble import assemble
from aia_core.ops.spectrum import masked_mean
from aia_core.provenance.consent import Statement
from aia_core.runtime.libraries import require
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import Schedule, check
from aia_core.training.head_pairs import HeadPairs, Versions
from aia_core.training.pictures import Picture, files_in, pictures_in

if TYPE_CHECKING:
    from aia_core.head.ahs.model import AHS
    from aia_core.training.training import Batch

_UNTOLD = 0.1  # The share of batches without conditions, which guidance needs.


def total_loss(guess: Tensor, truth: Tensor, head: Tensor) -> Tensor:
    """Equation 4, with both weights at 1. `head` is a mask of any size."""
    error = (guess - truth).square()
    return (
        error.mean() + masked_mean(error, functional.adaptive_avg_pool2d(head, (error.shape[2], error.shape[3]))).mean()
    )


@dataclass(frozen=True)
class HeadTask:
    model: "AHS"
    checkpoint: str = "ahs.safetensors"

    def start(self, device: torch.device) -> nn.Module:
        net: nn.Module = self.model.to(device).s_net
        nn.Module.float(net).train()  # Steps of 1e-5 vanish in half precision.
        for weight in self.model.trained().values():
            weight.requires_grad_(True)
        if device.type != "cpu":
            self.model.s_net.enable_gradient_checkpointing()
        return net

    def loss(self, net: nn.Module, batch: "Batch", noise: torch.Generator) -> Tensor:
        model, clean = self.model, self.model.encode(batch["target"])
        truth = torch.randn(clean.shape, generator=noise).to(clean)
        time = torch.randint(len(model.scheduler), (len(clean),), generator=noise).to(clean.device)
        if torch.rand((), generator=noise) < _UNTOLD and torch.is_grad_enabled():
            told = model.unconditioned(len(clean))
        else:
            told = model.conditions(batch["head"], batch["face"], batch["caption"])
        scene = model.scene(batch["target"], batch["mask"], batch["normal"])
        guess = model.noise_in(model.scheduler.add_noise(clean, truth, time), time, scene, told, net)
        return total_loss(guess, truth, batch["region"].to(clean))

    def export(self, path: Path) -> None:
        from aia_core.head.ahs import checkpoint

        checkpoint.write(path, self.model.trained())


def train_ahs(
    pictures: Path,
    folder: Path,
    consent: Statement,
    schedule: Schedule,
    resolution: int,
    *,
    held_out: Path | None = None,
    reenacted: Path | None = None,
    relit: Path | None = None,
    progress: Progress = silent,
    say: Callable[[str], object] = print,
) -> Path:
    """Train, or go on training, and return the checkpoint's path."""
    require("training", "diffusers", "transformers", "accelerate")
    from aia_core.training import training

    check(resolution=resolution)
    training.check_run(folder)
    for given in filter(None, (pictures, held_out, reenacted, relit)):
        files_in(given)
    schedule = replace(schedule, device=registry.usable(schedule.device))
    # The weights come first: finding that they are missing must not wait for a whole data set to be read.
    task = HeadTask(assemble(None, schedule.device))

    def read(source: Path) -> list[Picture]:
        if found := pictures_in(source, consent, say, progress):
            return found
        raise InputError(f"{source} holds no picture with a clear face")

    def versions(root: Path | None) -> Versions:
        found = {p.path.stem: read(root / p.path.stem) for p in own if root and (root / p.path.stem).is_dir()}
        if root and not found:
            raise InputError(f"{root} has no folder named after a picture in {pictures}")
        return found

    own, others = read(pictures), read(held_out) if held_out else []
    if shared := {p.consent.sha256 for p in own} & {p.consent.sha256 for p in others}:
        raise InputError(f"{len(shared)} of the pictures in {held_out} are in {pictures} too, so are not held out")
    pairs = HeadPairs(own, resolution, versions(reenacted), versions(relit))
    extra = [picture for made in (pairs.reenacted, pairs.relit) for group in made.values() for picture in group]
    about = {"resolution": resolution, "pictures": _digest([*own, *extra]), "consent": consent.basis}
    training.train(task, pairs, HeadPairs(others, resolution), folder, schedule, about, progress, say)
    return folder / task.checkpoint


def _digest(pictures: Sequence[Picture]) -> str:
    return hashlib.sha256("".join(picture.consent.sha256 for picture in pictures).encode()).hexdigest()
