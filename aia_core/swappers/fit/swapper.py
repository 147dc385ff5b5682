"""The fit: one identity over several poses of the clip, and then a small residual for each anchor."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from aia_core import registry
from aia_core.errors import InputError
from aia_core.render.context import RenderContext
from aia_core.render.performance import identity_offsets
from aia_core.runtime.assets import Asset
from aia_core.runtime.executor import on_one_core, parallel_map
from aia_core.runtime.memo import Memo
from aia_core.settings import DEFAULTS
from aia_core.swappers.fit.objective import Objective, Schedule, objective_for
from aia_core.swappers.fit.prior import prior
from aia_core.swappers.fit.view import View, action_slopes, view_of
from aia_core.swappers.mesh import draw
from aia_core.types.encoder import Differentiable
from aia_core.types.engines import Swapper
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch
from aia_core.types.track import Track

_ROUNDS = Schedule(steps=9, rate=0.26, stiffness=0.0004), Schedule(steps=9, rate=0.13, stiffness=0.0004)
_VIEWS = 4  # Frames in a round. Each round renders other frames, with what has been fitted so far.
_RESIDUAL = Schedule(steps=5, rate=0.09, stiffness=0.002, damping=1.0)
_NEIGHBOURS = 2  # Frames to either side of an anchor that its residual must suit too.


@dataclass(frozen=True)
class _Fitted:
    """`by_frame` keeps each anchor's coefficients, so that a loop that is run again does not fit them again."""

    objective: Objective
    coefficients: Tensor
    by_frame: dict[int, Tensor] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FitSwapper(Swapper):
    """The `mesh` swapper, with B's shape and shading adjusted until `encoders` see B."""

    encoders: Sequence[Differentiable]
    name: str = "fit"
    batched: bool = True
    _fits: Memo[_Fitted] = field(default_factory=lambda: Memo(8), init=False, repr=False)

    @property
    def models(self) -> tuple[Asset, ...]:
        return tuple(asset for encoder in self.encoders for asset in encoder.models)

    @property
    def drivers(self) -> tuple[str, ...]:
        return tuple(encoder.name for encoder in self.encoders)

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        (patch,) = self.swap_all(track, identity, [frame])
        return patch

    def swap_all(self, track: Track, identity: Identity, frames: Sequence[int]) -> Iterator[Patch]:
        if not frames:
            return iter(())
        (fitted,) = self._fits.get([([track, identity], None, functools.partial(self._fit, track, identity))])

        def swapped(frame: int) -> Patch:
            if frame not in fitted.by_frame:
                start = fitted.coefficients
                views = [self._view(track, identity, start, near) for near in _with_neighbours(track, frame)]
                # One seed for all, so that anchors differ by what their frames ask for and not by chance.
                fitted.by_frame[frame] = fitted.objective.minimise([views], start, start, _RESIDUAL, len(_ROUNDS))
            return _draw(track, identity, fitted.by_frame[frame], frame)[0]

        return parallel_map(swapped, frames, track.device)

    def _fit(self, track: Track, identity: Identity) -> _Fitted:
        frames, count = sorted(track.observations), len(_ROUNDS) * _VIEWS
        spread = [frames[(2 * index + 1) * len(frames) // (2 * count)] for index in range(count)]
        frontal = max(spread, key=lambda frame: track.observations[frame].pose.rotation[2, 2])

        def set_up() -> tuple[Objective, Tensor]:
            modes = prior(torch.device(track.device))
            slopes = action_slopes(track.observations[frontal], modes)
            return objective_for(track, identity, self.encoders, modes, slopes), modes.shadings.new_zeros(modes.count)

        objective, zero = on_one_core(set_up, track.device)
        coefficients = zero
        for index, schedule in enumerate(_ROUNDS):
            view = functools.partial(self._view, track, identity, coefficients)
            views = list(parallel_map(view, dict.fromkeys(spread[index :: len(_ROUNDS)]), track.device))
            groups = [group for group in (views[::2], views[1::2]) if group]
            coefficients = objective.minimise(groups, coefficients, zero, schedule, index)
        return _Fitted(objective, coefficients)

    def _view(self, track: Track, identity: Identity, coefficients: Tensor, frame: int) -> View:
        patch, context = _draw(track, identity, coefficients, frame)
        return view_of(patch, context, prior(torch.device(track.device)), coefficients, self.encoders)


def build(device: str, against: Sequence[str] = DEFAULTS.fit_against) -> FitSwapper:
    encoders = [registry.encoder(name, device) for name in dict.fromkeys(against)]
    usable = [encoder for encoder in encoders if isinstance(encoder, Differentiable)]
    if not usable or len(usable) < len(encoders):
        raise InputError(f"fit_against is {list(against)}; name one encoder or more, each of which gives gradients")
    return FitSwapper(usable)


def _draw(track: Track, identity: Identity, coefficients: Tensor, frame: int) -> tuple[Patch, RenderContext]:
    modes = prior(torch.device(track.device))
    offsets = identity_offsets(track, identity) + modes.offsets(coefficients)
    return draw(track, identity, frame, offsets, modes.shading(coefficients))


def _with_neighbours(track: Track, frame: int) -> list[int]:
    """The frame, and the farthest within reach on each side. One view alone would fit its own grain."""
    near = [
        other
        for other in range(frame - _NEIGHBOURS, frame + _NEIGHBOURS + 1)
        if other in track.observations and not any(min(frame, other) < cut <= max(frame, other) for cut in track.shots)
    ]
    return sorted({near[0], frame, near[-1]})
