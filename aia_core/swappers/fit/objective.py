"""What the fit minimises: unlikeness to B, likeness to A, a change of expression or pose, and the prior."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_floats, in_batches
from aia_core.runtime.executor import parallel_map
from aia_core.swappers.fit.prior import Prior
from aia_core.swappers.fit.view import View
from aia_core.types.encoder import Differentiable, chip
from aia_core.types.identity import Identity
from aia_core.types.patch import interleaved
from aia_core.types.track import Track

_AWAY = 0.2  # The weight of unlikeness to A, where that of likeness to B is 1.
_EXPRESSION, _TOLERATED = 1.3, 0.05  # The weight of an action's squared error, beyond this much.
_POSE, _TURN = 0.002, 1.0  # The same for an angle, in degrees. Unchecked, the face turns to the photo's pose.
_JITTER = 0.03  # Of half a chip. With random mirroring, it keeps the fit from exploiting one alignment.
_MOMENTS = 0.8, 0.95
_SAMPLES = 4  # Frames of A.


@dataclass(frozen=True)
class Schedule:
    """Adam's steps and rate, and the weight of the prior.

    Adam takes full steps along modes whose gradient is only noise. `damping` shortens those.
    """

    steps: int
    rate: float
    stiffness: float
    damping: float = 0.0


@dataclass(frozen=True)
class Objective:
    """`targets` has, for each encoder, the direction in which its features should move. `slopes` is (M, 5)."""

    encoders: Sequence[Differentiable]
    targets: Sequence[Tensor]
    prior: Prior
    slopes: Tensor

    def minimise(
        self, groups: Sequence[Sequence[View]], start: Tensor, mean: Tensor, schedule: Schedule, seed: int
    ) -> Tensor:
        """The coefficients that suit these views, held near `mean`. Each group of views can take a core."""
        random, count = np.random.default_rng(seed), sum(map(len, groups))
        coefficients, first, second = start, torch.zeros_like(start), torch.zeros_like(start)
        for step in range(1, schedule.steps + 1):
            jobs = [(views, _jitters(random, len(views))) for views in groups]
            parts = parallel_map(functools.partial(self._gradient, coefficients), jobs, str(start.device))
            gradient = torch.stack(list(parts)).sum(0) / count + 2 * schedule.stiffness * (coefficients - mean)
            # Adam, written out: importing torch's optimisers takes longer than the whole fit.
            first, second = gradient.lerp(first, _MOMENTS[0]), gradient.square().lerp(second, _MOMENTS[1])
            spread = (second / (1 - _MOMENTS[1] ** step)).sqrt()
            spread = spread + schedule.damping * spread.mean() + 1e-8
            coefficients = coefficients - schedule.rate * first / (1 - _MOMENTS[0] ** step) / spread
        return coefficients

    @torch.inference_mode(False)
    @torch.enable_grad()
    def _gradient(self, at: Tensor, job: tuple[Sequence[View], Floats]) -> Tensor:
        coefficients, views = at.clone().requires_grad_(), job[0]
        jitters = from_floats(job[1], at.device)
        chips = zip(*(v.chips(self.prior, coefficients, j) for v, j in zip(views, jitters, strict=True)), strict=True)
        errors = torch.stack([view.expression_error(coefficients, self.slopes) for view in views])
        loss = _EXPRESSION * (errors.abs() - _TOLERATED).relu().square().sum()
        turns = torch.stack([view.pose_error(coefficients) for view in views])
        loss = loss + _POSE * (turns.abs() - _TURN).relu().square().sum()
        for encoder, target, batch in zip(self.encoders, self.targets, chips, strict=True):
            features = encoder.features(torch.cat(batch).contiguous(memory_format=torch.channels_last))
            loss = loss - (features @ target).sum() / len(self.encoders)
        return torch.autograd.grad(loss, coefficients)[0]


@torch.inference_mode(False)
def objective_for(
    track: Track, identity: Identity, encoders: Sequence[Differentiable], prior: Prior, slopes: Floats
) -> Objective:
    samples = list(track.observations.values())[:: 1 + len(track.observations) // _SAMPLES]

    def target(encoder: Differentiable) -> Tensor:
        def features(chips: list[Bytes]) -> Floats:
            return in_batches(encoder.features, [*chips, *(one[:, ::-1] for one in chips)], 16, track.device).mean(0)

        b = features([chip(encoder, portrait.rgb, portrait.mesh) for portrait in identity.portraits])
        a = features([chip(encoder, interleaved(seen.plate.read()), seen.box.local(seen.mesh)) for seen in samples])
        return from_floats(b - _AWAY * a, track.device)

    return Objective(encoders, [target(encoder) for encoder in encoders], prior, from_floats(slopes, track.device))


def _jitters(random: np.random.Generator, count: int) -> Floats:
    """(count, 2, 3): small similarity transforms, half of them mirrored."""
    zoom, turn, x, y = random.normal(0, _JITTER, (4, count))
    side = random.choice((-1, 1), count)
    return np.array([[side * (1 + zoom), turn, x], [-side * turn, 1 + zoom, y]]).transpose(2, 0, 1)
