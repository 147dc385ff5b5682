"""Time and peak memory at Wan2.1-1.3B's size, with random weights: training steps, an IVS pass and a VACE pass.

    python -m benchmarks.gpu                 # On a GPU. It writes 25 GB to the temporary folder.
    python -m benchmarks.gpu --size tiny     # Anywhere, to see that it works.
    python -m benchmarks.gpu --count         # Anywhere: TFLOPs at full size, counted without weights.

It runs the product's own training loop and samplers on noise. Only the text encoder is smaller than the real one.
"""

import argparse
import functools
import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from torch.utils.flop_counter import FlopCounterMode

from aia_core import registry
from aia_core.provenance.consent import Consent, Statement
from aia_core.runtime.spill import Spilled
from aia_core.settings import VIDEO_SCHEDULE, Design, IvsSettings, Settings
from aia_core.synthesizers.ivs.backbone import find_backbone
from aia_core.synthesizers.ivs.checkpoint import open_checkpoint
from aia_core.synthesizers.ivs.codec import SCALE, WanCodec
from aia_core.synthesizers.ivs.network import IvsNetwork, Latents, StudentNetwork
from aia_core.synthesizers.ivs.sampler import IvsSampler
from aia_core.synthesizers.wan.control import Control, Sampler
from aia_core.synthesizers.wan.passes import STRIDE
from aia_core.synthesizers.wan.with_diffusers import diffusers_sampler
from aia_core.training import training
from aia_core.training.ivs import IvsRun
from aia_core.training.shots import Shot
from aia_core.training.student import StudentTask
from aia_core.training.student_pairs import Segment, StudentPairs
from aia_core.training.video_task import card_for
from benchmarks.common import row
from tests.synthesizers.wan import tiny

SIZES = {
    "full": ({"num_attention_heads": 12, "ffn_dim": 8960, "num_layers": 30, "text_dim": 4096}, {}, Design()),
    "tiny": (tiny.TRANSFORMER, tiny.VAE, Design(crop=32, length=9, rank=2)),
}
STEPS = 8


def measured(name: str, device: str, work: Callable[[Callable[..., None]], object]) -> None:
    """`work` ticks at the start and after each unit. The first unit is a warm-up."""
    ticks, on_gpu = [], device != "cpu"

    def tick(*_: object) -> None:
        if on_gpu:
            torch.cuda.synchronize()
        ticks.append(time.perf_counter())

    if on_gpu:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated() if on_gpu else 0  # What earlier rows have left loaded.
    work(tick)
    peak = torch.cuda.max_memory_allocated() - held if on_gpu else resource.getrusage(0).ru_maxrss * 1024
    row(name, float(np.median(np.diff(ticks)[1:])), peak / 1e9)


def count(transformer: dict[str, int], vae: dict[str, object], design: Design) -> None:
    """For one video of the full length, with the IVS's mean of four anchors."""

    def teraflops(work: Callable[[], object]) -> float:
        with FlopCounterMode(display=False) as counter:
            work()
        return counter.get_total_flops() / 1e12

    side, video = design.crop // SCALE, design.length // STRIDE + 1
    row("Model", "Trained weights, millions", "TFLOPs forward", "TFLOPs a training step, with the VAE")
    with torch.device("meta"):
        codec = WanCodec(AutoencoderKLWan(**vae))
        encoding = teraflops(lambda: codec.encode(torch.empty(design.length, 3, design.crop, design.crop)))
        for kind, length, videos in ((IvsNetwork, video + 4, 1), (StudentNetwork, video + 1, 2)):
            net = kind(WanTransformer3DModel(**transformer), torch.empty(1, 512, transformer["text_dim"]), design.rank)
            net.wan.enable_gradient_checkpointing()
            values, levels = torch.empty(16, length, side, side), torch.empty(length)
            guide = torch.empty(length, STRIDE, 3, design.crop, design.crop) if kind is IvsNetwork else values
            forward = functools.partial(net, [Latents(values, levels, levels, guide)])
            step = teraflops(lambda forward=forward: forward()[0].sum().backward()) + videos * encoding
            trained = sum(weight.numel() for weight in net.parameters() if weight.requires_grad)
            row(kind.__name__, trained / 1e6, teraflops(forward), step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--count", action="store_true")
    options = parser.parse_args()
    (transformer, vae, design), device = SIZES[options.size], registry.usable("auto")
    if options.count:
        return count(transformer, vae, design)
    noise = np.random.default_rng(0).integers(256, size=(design.length, 2, 3, design.crop, design.crop), dtype=np.uint8)
    frames, schedule = [Spilled(frame) for frame in noise], replace(VIDEO_SCHEDULE, epochs=STEPS, device=device)
    video = np.ascontiguousarray(noise[:, 0].transpose(0, 2, 3, 1))
    masks = np.pad(np.full_like(video[2:, ..., 0], 255), ((1, 1), (0, 0), (0, 0)))
    control, settings = Control(video, masks, video[0], video), Settings()

    def passes(sampler: Sampler, tick: Callable[[], None]) -> None:
        tick()
        for seed in range(2):
            sampler.sample(control, seed)
            tick()

    print(f"{torch.cuda.get_device_name() if device != 'cpu' else 'CPU'}, {design.length} frames of {design.crop}²")
    row("Work", "Seconds", "Peak GB" if device != "cpu" else "The process's peak GB so far")
    with tempfile.TemporaryDirectory(prefix="aia-") as scratch:
        folder = Path(scratch)
        design = replace(design, backbone=str(tiny.write_pipeline(folder / "wan", transformer, vae, vace=False)))
        backbone, shot = find_backbone(design.backbone), Shot(frames, Consent(Statement("synthetic"), ""))
        pairs = StudentPairs([Segment(frames, frames[0], np.zeros((2, 1)), True, 0.0, [])], design.length)

        def ivs(tick: Callable[..., None]) -> None:
            IvsRun(folder / "ivs", design, IvsSettings(), schedule, tick, str).on_shots([shot])

        def student(tick: Callable[..., None]) -> None:
            task = StudentTask(card_for("student", design, settings.encoder, backbone, []), backbone, schedule.seed)
            halved, none = replace(schedule, epochs=STEPS // 2), replace(pairs, segments=[])
            training.train(task, pairs, none, folder / "student", halved, {}, tick, str)

        # The median step has the full length, and is not the one that saves.
        measured("An IVS training step", device, ivs)
        measured("A student's training step", device, student)
        trained = IvsSampler(open_checkpoint(folder / "ivs" / "ivs.safetensors", "ivs"), settings, device)
        measured(f"An IVS pass of {settings.steps} steps", device, lambda tick: passes(trained, tick))
        settings = replace(settings, wan_model=str(tiny.write_pipeline(folder / "vace", transformer, vae)))
        vace = diffusers_sampler(settings, device)
        measured(f"A VACE pass of {settings.steps} guided steps", device, lambda tick: passes(vace, tick))


if __name__ == "__main__":
    main()
