"""A model of grain, measured from flat tiles: its spectrum, its colour, and its strength over brightness."""

from dataclasses import dataclass

import torch
from torch import Tensor

from aia_core.ops.convert import from_floats
from aia_core.ops.spectrum import frequencies
from aia_core.ops.tiles import TILE, detrending
from aia_core.runtime.cache import device_cache

KNOTS = (0.0625, 0.125, 0.1875, 0.25, 0.33, 0.42, 0.55)
"""The frequencies, in cycles per pixel, at which a spectrum is held."""

LEVELS = 9
"""The response curve is held at this many even steps of brightness, from 0 to 1."""

_QUIET = (0.1 / 255) ** 2


@dataclass(frozen=True)
class Grain:
    """`spectrum` (knots, 3, 3) is the RGB covariance at each frequency; `response` (levels,) scales the variance."""

    spectrum: Tensor
    response: Tensor


def between(values: Tensor, knots: Tensor) -> Tensor:
    """(..., K): weights that interpolate linearly between sorted `knots` (K,), and hold level beyond them."""
    passed = ((values[..., None] - knots[:-1]) / knots.diff()).clamp(0, 1)
    return -torch.cat([torch.ones_like(passed[..., :1]), passed, torch.zeros_like(passed[..., :1])], -1).diff()


@device_cache()
def _analysis(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The smooth shading's basis, a taper, and each knot's weights over the two parts of a tile's Fourier terms."""
    smooth = from_floats(detrending(), device)
    taper = torch.signal.windows.cosine(TILE, device=device)
    taper = taper[:, None] * taper
    radius = frequencies(TILE, TILE, device)
    copies = radius.new_tensor([1, *[2] * (TILE // 2 - 1), 1]) * (radius > 0)  # `rfft2` leaves out the mirrored terms.
    weights = between(radius.flatten(), radius.new_tensor(KNOTS)).T * copies.flatten()
    # Scaled so that white noise of variance 1 reads 1 at every knot, whatever detrending and the taper take away.
    impulses = (torch.eye(TILE**2, device=device) - smooth @ smooth.T).view(-1, TILE, TILE) * taper
    white = torch.fft.rfft2(impulses).abs().square().sum(0).flatten()
    return smooth, taper, (weights / (weights @ white)[:, None]).T.repeat_interleave(2, dim=0)


def _detrended(tiles: Tensor) -> Tensor:
    smooth, flat = _analysis(tiles.device)[0], tiles.reshape(-1, TILE**2)
    return flat.addmm(flat @ smooth, smooth.T, alpha=-1).view(tiles.shape)


def variances(tiles: Tensor) -> Tensor:
    """(..., N) for tiles (..., N, C, 16, 16), without their smooth shading."""
    return _detrended(tiles).square_().mean((-3, -2, -1))


def spectrum_of(tiles: Tensor) -> Tensor:
    """(..., knots, 3, 3): the mean over tiles (..., N, 3, 16, 16)."""
    _, taper, weights = _analysis(tiles.device)
    terms = torch.view_as_real(torch.fft.rfft2(_detrended(tiles).mul_(taper))).flatten(-3)
    products = (terms.unsqueeze(-2) * terms.unsqueeze(-3)).mean(-4)
    return (products @ weights).movedim(-1, -3)


def live(tiles: Tensor, later: Tensor) -> Tensor:
    """Tiles (N, 3, 16, 16) less their texture, wherever the next frame's `later` shows it to be standing still.

    Grain is new in every frame, so a difference keeps it and cancels the rest. Frames that repeat tell nothing.
    """
    change = (tiles - later) / 2**0.5 + tiles.mean((2, 3), keepdim=True)
    still = (variances(change) < 0.8 * variances(tiles)) & (tiles != later).any()
    return torch.where(still.view(-1, 1, 1, 1), change, tiles)


def measure(tiles: Tensor) -> Grain:
    """The grain of flat tiles (N, 3, 16, 16) in 0..1."""
    variance, brightness = variances(tiles) + _QUIET, tiles.mean((1, 2, 3))
    # Grain varies with brightness by a few times at most. A tile far above the quietest ones shows texture.
    plausible = variance <= 12 * variance.quantile(0.25)
    tiles, variance, brightness = tiles[plausible], variance[plausible], brightness[plausible]
    nearness = -0.5 * ((torch.linspace(0, 1, LEVELS, device=tiles.device)[:, None] - brightness) / 0.06) ** 2
    return Grain(spectrum_of(tiles / variance.sqrt().view(-1, 1, 1, 1)), nearness.softmax(1) @ variance)


def root(covariance: Tensor, power: float = 0.5) -> Tensor:
    """A power of symmetric matrices (..., 3, 3), with their negative part left out."""
    values, vectors = torch.linalg.eigh(covariance)
    result: Tensor = vectors * values.clamp_min(1e-12).pow(power)[..., None, :] @ vectors.mT
    return result


def at_most(covariance: Tensor, ceiling: Tensor) -> Tensor:
    """`covariance`, held between zero and `ceiling` along every direction of colour."""
    ceiling = ceiling + _QUIET * 0.01 * torch.eye(3, device=ceiling.device)
    down, up = root(ceiling, -0.5), root(ceiling)
    values, vectors = torch.linalg.eigh(down @ covariance @ down)
    result: Tensor = up @ (vectors * values.clamp(0, 1)[..., None, :] @ vectors.mT) @ up
    return result
