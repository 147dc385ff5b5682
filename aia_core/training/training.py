"""A resumable training loop on accelerate, for any model that can be put as a `Task`.

An example and its noise depend only on the seed and its place in the run, so a resumed run is the unbroken one.
"""

import json
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, default_collate

from aia_core.errors import InputError
from aia_core.output.folder import check_free, staging_beside
from aia_core.runtime.progress import Progress, counted
from aia_core.settings import Schedule

Batch = Mapping[str, Any]
Order = Callable[[int, int, np.random.Generator], Sequence[int]]
"""Given the number of examples and the epoch, which of them to take, as many times in all."""

RECORD = "run.json"
_MAY_CHANGE = ("epochs", "save_every", "workers", "device")  # None of them alters a step that was already taken.


class Examples(Protocol):
    def __len__(self) -> int: ...

    def example(self, index: int, random: np.random.Generator) -> Batch: ...


class Task(Protocol):
    @property
    def checkpoint(self) -> str:
        """The name of the file that `export` writes."""

    def start(self, device: torch.device) -> nn.Module:
        """The network to train, whose frozen weights need no gradient."""

    def loss(self, net: nn.Module, batch: Batch, noise: torch.Generator) -> Tensor: ...

    def export(self, path: Path) -> None: ...


@dataclass(frozen=True)
class Stream(Dataset[Batch]):
    """Epoch after shuffled epoch, as one sequence."""

    examples: Examples
    seed: int
    order: Order

    def __getitem__(self, place: int) -> Batch:
        epoch, within = divmod(place, len(self.examples))
        order = self.order(len(self.examples), epoch, np.random.default_rng([self.seed, epoch]))
        return self.examples.example(int(order[within]), np.random.default_rng([self.seed, epoch, within]))


def shuffled(count: int, epoch: int, random: np.random.Generator) -> Sequence[int]:
    return random.permutation(count).tolist()


def check_run(folder: Path) -> None:
    """A run's folder is new, or holds a run to go on with."""
    if not (folder / RECORD).is_file():
        check_free(folder)


def train(
    task: Task,
    examples: Examples,
    held_out: Examples,
    folder: Path,
    schedule: Schedule,
    about: Mapping[str, Any],
    progress: Progress,
    say: Callable[[str], object],
    order: Order = shuffled,
) -> None:
    """Train into `folder`, from where an earlier run in it stopped. `about` is whatever else must not have changed."""
    on_gpu = schedule.device != "cpu" and torch.cuda.is_available()
    accelerator = Accelerator(
        cpu=not on_gpu, mixed_precision="bf16" if on_gpu else "no", gradient_accumulation_steps=schedule.accumulate
    )
    fixed = {name: value for name, value in asdict(schedule).items() if name not in _MAY_CHANGE}
    record = _record(folder, {**fixed, "processes": accelerator.num_processes, **about})
    per_step = schedule.batch * schedule.accumulate * accelerator.num_processes
    done, last = record["step"], math.ceil(schedule.epochs * len(examples) / per_step)
    if done >= last:
        say(f"{folder} has had its {done} steps already; raise --epochs to go on")
        return
    net = task.start(accelerator.device)
    optimizer = torch.optim.AdamW([w for w in net.parameters() if w.requires_grad], schedule.learning_rate)
    net, optimizer = accelerator.prepare(net, optimizer)
    if done:
        accelerator.load_state(str(folder / f"state-{done}"))

    def note(step: int, losses: list[float]) -> None:
        scores = {"loss": _mean(losses), "held_out": _mean(list(_held_out(task, net, held_out, schedule.seed)))}
        record["step"], record["log"] = step, [*record["log"], {"step": step, **scores}]
        if accelerator.is_main_process:
            say(f"step {step} of {last}" + "".join(f", {name} {v:.4f}" for name, v in scores.items() if v is not None))

    if not done:
        note(0, [])
    first = done * per_step + accelerator.process_index
    places = range(first, last * per_step, accelerator.num_processes)
    batches = iter(
        DataLoader(Stream(examples, schedule.seed, order), schedule.batch, sampler=places, num_workers=schedule.workers)
    )
    losses = []
    for step in counted(range(done + 1, last + 1), "Training", last - done, progress):
        noise = _noise(schedule.seed, step, accelerator.process_index)
        for _ in range(schedule.accumulate):
            with accelerator.accumulate(net):
                loss = task.loss(net, next(batches), noise)
                if not loss.isfinite():
                    raise InputError(f"the loss is not a number at step {step}; start again with a lower learning rate")
                accelerator.backward(loss)
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(net.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
            losses.append(loss.item())
        if step % schedule.save_every == 0 or step == last:
            note(step, losses)
            _save(accelerator, task, folder, record)
            losses = []


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _noise(*keys: int) -> torch.Generator:
    return torch.Generator().manual_seed(int(np.random.default_rng(keys).integers(2**62)))


@torch.no_grad()
def _held_out(task: Task, net: nn.Module, examples: Examples, seed: int) -> Iterator[float]:
    """The same examples under the same noise each time, so that two scores differ only by the weights."""
    for index in range(len(examples)):
        batch = default_collate([examples.example(index, np.random.default_rng([seed, index]))])
        yield task.loss(net, batch, _noise(seed, 0, index)).item()


def _record(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    check_run(folder)
    if not (folder / RECORD).is_file():
        return {"settings": settings, "step": 0, "log": []}
    try:
        record = json.loads((folder / RECORD).read_bytes())
        changed = [name for name, value in settings.items() if record["settings"].get(name) != value]
        whole = (folder / f"state-{record['step']}").is_dir()
    except (ValueError, KeyError, TypeError):
        whole = False
    if not whole:
        raise InputError(f"{folder} holds no run that can be resumed; choose a new folder")
    if changed:
        raise InputError(f"the run in {folder} had other {', '.join(changed)}; use the same, or a new folder")
    return dict(record)


def _save(accelerator: Accelerator, task: Task, folder: Path, record: dict[str, Any]) -> None:
    """The record lands last and names its state, so a stop at any moment leaves the last save whole."""
    if accelerator.is_main_process:
        state = folder / f"state-{record['step']}"
        with staging_beside(state) as scratch:
            accelerator.save_state(str(scratch / state.name))
            task.export(scratch / task.checkpoint)
            (scratch / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
            folder.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(state, ignore_errors=True)
            for name in (state.name, task.checkpoint, RECORD):
                (scratch / name).replace(folder / name)
        for earlier in record["log"][:-1]:
            shutil.rmtree(folder / f"state-{earlier['step']}", ignore_errors=True)
    accelerator.wait_for_everyone()
