"""Flow matching with a noise level for each latent. A picture is clamped by holding its level at zero (section 3.1).

Wan's VAE puts four frames into each latent, so one of them cannot be clamped where it lies. It is encoded alone
instead, and joins the video as one more latent, at its frame's own time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from aia_core.synthesizers.ivs.codec import Codec, in_fours
from aia_core.synthesizers.ivs.network import Latents
from aia_core.synthesizers.wan.passes import STRIDE

_TOGETHER = 0.5  # The share of training videos whose latents all have one level, as they do in sampling.
_PHOTO_TIME = -1.0


@dataclass(frozen=True)
class Given:
    """What a video of `count` latents is made from: `clamped` (C, A, h, w), their `times`, and `Latents.guide`."""

    count: int
    clamped: Tensor
    times: Tensor
    guide: Tensor

    def joined(self, video: Tensor, levels: Tensor) -> Latents:
        return Latents(
            torch.cat([video, self.clamped], 1),
            torch.cat([levels.to(video), torch.zeros_like(self.times)]),
            torch.cat([torch.arange(self.count).to(self.times), self.times]),
            self.guide,
        )


def time_of(frames: Tensor) -> Tensor:
    """In latents: latent n lies in the middle of frames 4n − 3 to 4n, and latent 0 on frame 0."""
    return torch.where(frames > 0, (frames + (STRIDE - 1) / 2) / STRIDE, 0)


def from_anchors(codec: Codec, pictures: Tensor, poses: Tensor, anchors: Tensor) -> Given:
    """For the IVS. Of `pictures` (T, 3, H, W), only those that `anchors` (T,) marks are read."""
    moving, held = in_fours(poses), poses[anchors, None].expand(-1, STRIDE, -1, -1, -1)
    times = time_of(anchors.nonzero()[:, 0])
    return Given(len(moving), codec.stills(pictures[anchors]), times, torch.cat([moving, held]))


def from_source(codec: Codec, source: Tensor, photo: Tensor) -> Given:
    """For a student: the video (T, 3, H, W) whose face is to change, and a photo (3, H, W) of the new one."""
    video, still = codec.encode(source), codec.stills(photo[None])
    return Given(video.shape[1], still, video.new_tensor([_PHOTO_TIME]), torch.cat([video, still * 0], 1))


def noised(given: Given, clean: Tensor, shift: float, random: torch.Generator) -> tuple[Latents, Tensor]:
    """A training input, and the velocity that is wanted of its video."""
    levels = torch.rand(given.count, generator=random)
    if torch.rand((), generator=random) < _TOGETHER:
        levels = levels[:1].expand(given.count)
    levels, noise = _shifted(levels, shift).to(clean), torch.randn(clean.shape, generator=random).to(clean)
    return given.joined(torch.lerp(clean, noise, levels.view(-1, 1, 1)), levels), noise - clean


def errors(net: nn.Module, examples: Sequence[tuple[Latents, Tensor]]) -> list[Tensor]:
    """The squared error of each latent of each video. Clamped pictures have none."""
    guesses = net([latents for latents, _ in examples])
    return [
        (guess[:, : wanted.shape[1]] - wanted).square().mean((0, 2, 3))
        for guess, (_, wanted) in zip(guesses, examples, strict=True)
    ]


@torch.no_grad()
def sample(net: nn.Module, given: Given, steps: int, shift: float, seed: int, strength: float = 1.0) -> Tensor:
    """Euler steps from noise to the video's latents, (C, count, h, w)."""
    channels, _, height, width = given.clamped.shape
    noise = torch.randn(channels, given.count, height, width, generator=torch.Generator().manual_seed(seed))
    state = given.joined(noise.to(given.clamped), torch.ones(given.count))
    free, device = state.levels, given.clamped.device.type
    for level in _shifted(torch.linspace(1, 0, steps + 1), shift)[1:].tolist():
        with torch.autocast(device, torch.bfloat16, enabled=device != "cpu"):
            (velocity,) = net([state], strength)
        step = (free * level - state.levels).view(-1, 1, 1)
        state = state._replace(values=state.values + step * velocity, levels=free * level)
    return state.values[:, : given.count]


def _shifted(levels: Tensor, shift: float) -> Tensor:
    return shift * levels / (1 + (shift - 1) * levels)
