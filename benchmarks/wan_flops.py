"""Wan's transformer FLOPs for each placement, against one stock two-anchor pass at 832×480×81. An estimate.

    python benchmarks/wan_flops.py --footage DIR

DIR holds clips/ and faces/, all of generated people. The loop really runs, and its requests are cut into passes by the
Wan engine's own code, but the warp engine stands in for the pixels. That flatters `planned`, whose rehearsal is then
never wrong, so it is charged for a repair of each segment's longest span, or for its real repairs if they cost more.
FLOPs are counted by torch on the full-size 1.3B architecture, without weights. Steps and guidance cancel out.
"""

import argparse
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from diffusers import WanVACETransformer3DModel
from torch.utils.flop_counter import FlopCounterMode

from aia_core import gate, registry, steps
from aia_core.provenance.consent import Statement
from aia_core.runtime.assets import Asset
from aia_core.runtime.progress import silent
from aia_core.settings import DEFAULTS
from aia_core.synthesizers.wan.passes import STRIDE, padded, passes
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.types.engines import Synthesizer
from aia_core.types.mint import Mint, Policy, frames_of
from aia_core.types.patch import Patch
from aia_core.types.track import Track

FRAMES = 81
PLACEMENTS = ("adaptive", "batch", "planned")
QUANTILES = (0.2, 0.4, 0.6)  # Of the scores of frames that are swapped one by one: the values of τ that are tried.


@functools.cache
def transformer() -> WanVACETransformer3DModel:
    with torch.device("meta"):
        return WanVACETransformer3DModel(
            num_attention_heads=12, ffn_dim=8960, num_layers=30, vace_layers=list(range(0, 30, 2))
        )


@functools.cache
def teraflops(latents: int, width: int, height: int) -> float:
    """One forward pass."""
    model, size = transformer(), (latents, height // 8, width // 8)
    with torch.device("meta"), torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(torch.empty(1, 16, *size), torch.empty(1), torch.empty(1, 512, 4096), None, torch.empty(1, 96, *size))
    return counter.get_total_flops() / 1e12


def price(track: Track, anchors: Sequence[int], frames: Sequence[int], longest: int) -> float:
    """Of one request. Each pass has a latent for its first frame and one for the reference picture."""
    lengths = (len(padded(track, *ends)) for ends in passes(anchors, frames, longest))
    return sum(teraflops(length // STRIDE + 2, DEFAULTS.crop, DEFAULTS.crop) for length in lengths)


@dataclass
class StandIn(Synthesizer):
    requests: list[tuple[list[int], Sequence[int]]] = field(default_factory=list)
    name: str = "warp"
    models: tuple[Asset, ...] = ()

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        self.requests.append((sorted(anchors), frames))
        return WarpSynthesizer().synthesize(track, anchors, frames)


@dataclass(frozen=True)
class Run:
    """`first` is the first synthesis and `repairs` all that followed, as anchors and frames for each request."""

    placement: str
    mint: Mint
    first: list[tuple[list[int], Sequence[int]]]
    repairs: list[tuple[list[int], Sequence[int]]]

    @property
    def spent(self) -> int:
        """In the segment that spent most."""
        paid = [turn.frame for turn in self.mint.history if turn.span]
        return 2 + max(sum(frame in frames_of(segment) for frame in paid) for segment in self.mint.segments)

    def cost(self, longest: int) -> float:
        track = self.mint.track
        repairs = sum(price(track, *request, longest) for request in self.repairs)
        if self.placement == "planned":
            spans = [max(itertools.pairwise(anchors), key=np.ptp) for anchors, _ in self.first]
            repairs = max(repairs, sum(price(track, span, frames_of(span)[1:-1], longest) for span in spans))
        return sum(price(track, *request, longest) for request in self.first) + repairs


def run(anchored: Mint, placement: str, tau: float) -> Run:
    policy, stand_in = Policy(placement=placement), StandIn()
    mint = steps.synthesize(steps.plan(anchored, policy, tau) if placement == "planned" else anchored, stand_in)
    count = len(stand_in.requests)
    mint = steps.close_loop(steps.score_identity(mint, tau), policy)
    return Run(placement, mint, stand_in.requests[:count], stand_in.requests[count:])


def demanding(anchored: Mint) -> tuple[float, Run]:
    """The first τ at which Algorithm 1 spends its whole budget, or else the one at which it spends most."""
    sample = anchored.with_anchors(sorted(anchored.track.observations)[::4], silent)
    scores = [score.value for score in steps.score_identity(sample).scores["identity"].values()]
    tried = {}
    for tau in np.quantile(scores, QUANTILES).tolist():
        tried[tau] = run(anchored, "adaptive", tau)
        if tried[tau].spent == DEFAULTS.budget:
            break
    return max(tried.items(), key=lambda item: item[1].spent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, required=True, metavar="DIR")
    footage, consent = parser.parse_args().footage, Statement("synthetic")
    stock, tracker = teraflops(FRAMES // STRIDE + 1, 832, 480), registry.tracker(DEFAULTS.encoder, "cpu")
    print(f"One stock pass: {stock:.0f} TFLOPs a forward pass. Below, shares of it for each {FRAMES} minted frames.\n")
    print(f"| Clip | Frames | τ | Anchors spent | {' | '.join(PLACEMENTS)} |\n|{'---|' * 7}")
    whole: list[list[Run]] = []
    for clip, face in zip(sorted(footage.glob("clips/*")), itertools.cycle(sorted(footage.glob("faces/*")))):
        tracked = steps.track(gate.load_clip(clip, consent, frames=FRAMES), tracker)
        anchored = steps.anchor(tracked, gate.load_identity([face], consent), registry.swapper(DEFAULTS.swapper))
        tau, adaptive = demanding(anchored)
        runs = [adaptive, *(run(anchored, placement, tau) for placement in PLACEMENTS[1:])]
        spent = ", ".join(str(each.spent) for each in runs)
        row(
            f"{clip.stem} | {len(tracked.track.observations)} | {tau:.3f} | {spent}",
            [runs],
            stock,
            DEFAULTS.longest_pass,
        )
        whole += [runs] if adaptive.spent == DEFAULTS.budget else []
    if whole:
        row(f"The {len(whole)} that spent all {DEFAULTS.budget} | | |", whole, stock, DEFAULTS.longest_pass)
        row(f"The same, with passes of up to {FRAMES} | | |", whole, stock, FRAMES)


def row(label: str, clips: list[list[Run]], stock: float, longest: int) -> None:
    frames = sum(len(runs[0].mint.patches) for runs in clips)
    shares = (sum(each.cost(longest) for each in runs) * FRAMES / frames / stock for runs in zip(*clips, strict=True))
    print(f"| {label} | {' | '.join(f'{share:.3f}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
