"""Between pictures and latents. The first frame has a latent to itself, and each later latent holds four frames."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from aia_core.synthesizers.wan.passes import STRIDE

SCALE = 8
"""Pixels to a latent's cell, each way."""


def in_fours(frames: Tensor) -> Tensor:
    """(4n + 1, ...) as (n + 1, 4, ...): the frames of each latent, with the first repeated."""
    return torch.cat([frames[:1]] * (STRIDE - 1) + [frames]).unflatten(0, (-1, STRIDE))


class Codec(nn.Module):
    """Pictures are (T, 3, H, W) RGB bytes. Latents are (C, t, H / 8, W / 8), with a spread of about 1."""

    @torch.no_grad()
    def encode(self, pictures: Tensor) -> Tensor:
        return self._encode(pictures.float() / 127.5 - 1)

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Tensor:
        return ((self._decode(latents) + 1) * 127.5).round().clamp(0, 255).byte()

    def stills(self, pictures: Tensor) -> Tensor:
        """A latent for each picture, which owes nothing to the others."""
        return torch.cat([self.encode(picture) for picture in pictures.split(1)], dim=1)

    def _encode(self, video: Tensor) -> Tensor:
        raise NotImplementedError

    def _decode(self, latents: Tensor) -> Tensor:
        raise NotImplementedError


class WanCodec(Codec):
    """diffusers' AutoencoderKLWan, normalised as its pipelines do."""

    def __init__(self, vae: Any) -> None:
        super().__init__()
        self.vae = vae
        self.mean, self.spread = (
            nn.Buffer(torch.tensor(values).view(-1, 1, 1, 1))
            for values in (vae.config.latents_mean, vae.config.latents_std)
        )

    def _encode(self, video: Tensor) -> Tensor:
        return (self.vae.encode(video.transpose(0, 1)[None]).latent_dist.mode()[0] - self.mean) / self.spread

    def _decode(self, latents: Tensor) -> Tensor:
        return self.vae.decode((latents * self.spread + self.mean)[None]).sample[0].transpose(0, 1)


class LinearCodec(Codec):
    """The principal components of 4×8×8 blocks: Wan's latent shape, for a backbone that must be made in minutes."""

    def __init__(self, mean: Tensor, axes: Tensor, spread: Tensor) -> None:
        super().__init__()
        self.mean, self.axes, self.spread = nn.Buffer(mean), nn.Buffer(axes), nn.Buffer(spread)

    @classmethod
    def fitted(cls, videos: list[Tensor], channels: int) -> "LinearCodec":
        blocks = torch.cat([_blocks(video.float() / 127.5 - 1).flatten(0, 2) for video in videos])
        variances, axes = torch.linalg.eigh(torch.cov(blocks.T))
        variances, axes = variances[-channels:], axes[:, -channels:]
        # Half whitened: fully whitened, the faintest component would count as much in the loss as brightness does.
        spread = variances**0.25 * variances.sqrt().mean().sqrt()
        return cls(blocks.mean(0), axes.contiguous(), spread)

    def _encode(self, video: Tensor) -> Tensor:
        return ((_blocks(video) - self.mean) @ self.axes / self.spread).permute(3, 0, 1, 2)

    def _decode(self, latents: Tensor) -> Tensor:
        blocks = (latents.permute(1, 2, 3, 0) * self.spread) @ self.axes.T + self.mean
        video = functional.pixel_shuffle(blocks.permute(0, 3, 1, 2), SCALE)
        return video.unflatten(1, (STRIDE, 3)).flatten(0, 1)[STRIDE - 1 :]


def _blocks(video: Tensor) -> Tensor:
    """(t, h, w, 768)."""
    return functional.pixel_unshuffle(in_fours(video).flatten(1, 2), SCALE).permute(0, 2, 3, 1)
