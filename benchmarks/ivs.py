"""Does a tiny IVS learn? It is trained from nothing on a CPU, and scored on frames that it has not seen.

    python benchmarks/ivs.py --footage DIR -o OUT

DIR holds clips/, all of generated people. The end of each clip's longest shot is held out. On the rest it makes a
tiny backbone (OUT/backbone) that knows first and last frames and no pose, as the paper's does. On that, frozen, it
trains one IVS on randomised anchors (OUT/random) and one on first and last frames (OUT/ends).
"""

import argparse
import operator
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from common import CONSENT, Footage, row
from diffusers import WanTransformer3DModel
from safetensors.torch import save_file

from aia_core.experiments.statistics import interval, paired, verdict
from aia_core.output.still import write_signed
from aia_core.runtime.progress import silent
from aia_core.settings import DEFAULTS, Design, IvsSettings, Schedule
from aia_core.synthesizers.ivs import flow
from aia_core.synthesizers.ivs.backbone import LINEAR, Backbone
from aia_core.synthesizers.ivs.checkpoint import open_checkpoint, untrained
from aia_core.synthesizers.ivs.codec import Codec, LinearCodec
from aia_core.synthesizers.ivs.network import Network
from aia_core.training import training
from aia_core.training.ivs import AnchoredWindows, IvsRun, IvsTask
from aia_core.training.shots import Shot, shots_of
from aia_core.training.video_task import card_for

TINY = {"num_attention_heads": 4, "attention_head_dim": 32, "ffn_dim": 256, "num_layers": 3, "text_dim": 16}
DESIGN, FRAMING = Design(crop=64, length=17, rank=32, shift=3.0), "face"
SCHEDULE = Schedule(batch=4, learning_rate=1e-3, device="cpu")
ENDS, MIDDLE = [0, DESIGN.length - 1], DESIGN.length // 2
SEEDS = range(4)
REPEATS = "two_people_side_by_side_composite"  # It is two of the other clips again.

Errors = dict[str, np.ndarray]
"""For each clip, each frame's RMS error, of 255."""


class BackboneTask(IvsTask):
    """All of Wan's own weights, and nothing that reads the pose."""

    def network(self, device: str) -> Network:
        torch.manual_seed(self.seed)
        return Network(WanTransformer3DModel(**TINY), None)

    def export(self, path: Path) -> None:
        super().export(path)
        self.net.wan.save_pretrained(self.backbone.folder / "transformer")


def divided(footage: Footage) -> tuple[list[Shot], dict[str, Shot]]:
    own, held = [], {}
    for name in (name for name in footage.names("clips") if name != REPEATS):
        shots = sorted(shots_of(footage.tracked(name), FRAMING, DESIGN.crop), key=lambda shot: len(shot.frames))
        if shots and len(shots[-1].frames) >= DESIGN.length + 9:
            longest = shots.pop()
            held[name] = replace(longest, frames=longest.frames[-DESIGN.length :])
            shots.append(replace(longest, frames=longest.frames[: -DESIGN.length]))
        own += shots
    return own, held


def make_backbone(folder: Path, shots: list[Shot], held: list[Shot], schedule: Schedule) -> None:
    examples, others = (AnchoredWindows(group, DESIGN.length, "ends") for group in (shots, held))
    random = np.random.default_rng(0)
    some = [examples.example(index % len(examples), random) for index in range(256)]
    codec = LinearCodec.fitted([example["target"][: example["length"]] for example in some], 16)
    (folder / LINEAR).parent.mkdir(parents=True, exist_ok=True)
    save_file(codec.state_dict(), folder / LINEAR)
    card = card_for("backbone", DESIGN, FRAMING, Backbone(folder), (shot.consent.record() for shot in shots))
    task = BackboneTask(card, Backbone(folder), schedule.seed)
    training.train(task, examples, others, folder / "run", schedule, {}, silent, print)


def drawn(net: Network, codec: Codec, shot: Shot, anchors: list[int], seed: int, strength: float = 1.0) -> torch.Tensor:
    marked = torch.isin(torch.arange(DESIGN.length), torch.tensor(anchors))
    given = flow.from_anchors(codec, *shot.read(slice(None)), marked)
    return codec.decode(flow.sample(net, given, DEFAULTS.steps, DESIGN.shift, seed, strength))


def faded(shot: Shot, anchors: list[int]) -> torch.Tensor:
    shares = np.stack([np.interp(range(DESIGN.length), anchors, one) for one in np.eye(len(anchors))], 1)
    return torch.einsum("ta,achw->tchw", torch.tensor(shares).float(), shot.read(slice(None))[0][anchors].float())


def error(videos: list[torch.Tensor], shot: Shot) -> np.ndarray:
    return (torch.stack(videos).float() - shot.read(slice(None))[0]).square().mean((2, 3, 4)).sqrt().mean(0).numpy()


def between(errors: Errors) -> dict[str, float]:
    """Over the frames that are an anchor in neither setting."""
    return {clip: float(np.delete(own, [*ENDS, MIDDLE]).mean()) for clip, own in errors.items()}


def claim(words: str, first: dict[str, float], second: dict[str, float]) -> None:
    effect = paired(first, second, operator.sub)
    holds = sum(first[clip] > second[clip] for clip in first)
    row(words, f"{effect:.2f}", f"{holds} of {effect.clips}", verdict([effect]))


def score(folder: Path, held: dict[str, Shot]) -> None:
    points = {name: open_checkpoint(folder / name / "ivs.safetensors", "ivs") for name in ("ends", "random")}
    backbone = points["random"].backbone
    nets = {"untrained": untrained(points["random"].card, backbone, None, "cpu", 0)}
    nets, codec = nets | {name: point.network("cpu") for name, point in points.items()}, backbone.codec()
    makers = {
        "codec alone": lambda shot, _: [codec.decode(codec.encode(shot.read(slice(None))[0]))],
        "cross-fade": lambda shot, anchors: [faded(shot, anchors)],
        **{n: lambda shot, anchors, n=n: [drawn(nets[n], codec, shot, anchors, s) for s in SEEDS] for n in nets},
        "random, no pose": lambda shot, anchors: [drawn(nets["random"], codec, shot, anchors, s, 0.0) for s in SEEDS],
    }
    two, three, strips = {}, {}, {clip: [shot.read(slice(None))[0]] for clip, shot in held.items()}
    row("Model", "Error, two anchors", "With the middle one too")
    for name, make in makers.items():
        two[name], three[name] = {}, {}
        for clip, shot in held.items():
            two[name][clip] = error(make(shot, ENDS), shot)
            three[name][clip] = error(videos := make(shot, sorted([*ENDS, MIDDLE])), shot)
            strips[clip] += videos[:1] if name in nets else []
        row(name, *(f"{interval(between(errors[name])):.1f}" for errors in (two, three)))
    gaps = np.minimum(np.arange(DESIGN.length), np.arange(DESIGN.length)[::-1])
    row("Gap", *range(1, MIDDLE + 1))
    row("random", *(f"{np.mean([e[gaps == gap] for e in two['random'].values()]):.1f}" for gap in range(1, MIDDLE + 1)))
    slopes = {clip: float(np.polyfit(gaps[1:-1], own[1:-1], 1)[0]) for clip, own in two["random"].items()}
    gains = {n: {clip: between(two[n])[clip] - between(three[n])[clip] for clip in held} for n in points}
    claim("Trained beats untrained", between(two["untrained"]), between(two["random"]))
    claim("Error rises with the gap, a frame", slopes, dict.fromkeys(slopes, 0.0))
    claim("random gains more from the middle anchor than ends", gains["random"], gains["ends"])
    claim("random beats ends when both have it", between(three["ends"]), between(three["random"]))
    # For each clip, every fourth frame of: the truth, untrained, ends, random.
    sheet = torch.cat([torch.cat([torch.cat(list(v[::4]), 2) for v in videos], 2) for videos in strips.values()], 1)
    write_signed(folder / "held-out.png", sheet.permute(1, 2, 0).numpy(), consent=[CONSENT.basis])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, required=True, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    parser.add_argument("--epochs", type=int, nargs=2, default=(440, 280), metavar=("BACKBONE", "IVS"))
    options, began = parser.parse_args(), time.perf_counter()

    def lap(stage: str) -> None:
        print(f"{stage}: {time.process_time():.0f} s of processor time, {time.perf_counter() - began:.0f} s in all")

    torch.set_num_threads(1)
    shots, held = divided(Footage(options.footage))
    lap(f"{sum(len(shot.frames) for shot in shots)} frames to train on, and {len(held)} clips' ends held out")
    folder, others = options.output.resolve(), list(held.values())
    make_backbone(folder / "backbone", shots, others, replace(SCHEDULE, epochs=options.epochs[0]))
    lap("backbone")
    design, schedule = replace(DESIGN, backbone=str(folder / "backbone")), replace(SCHEDULE, epochs=options.epochs[1])
    for anchors in ("random", "ends"):
        IvsRun(folder / anchors, design, IvsSettings(FRAMING, anchors), schedule).on_shots(shots, others)
        lap(anchors)
    score(folder, held)
    lap("scored")


if __name__ == "__main__":
    main()
