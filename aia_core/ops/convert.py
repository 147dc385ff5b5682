"""Between stored bytes and working tensors, and from colour to grey."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.executor import parallel_map


def from_bytes(planes: Sequence[Bytes], device: str) -> Tensor:
    """(C, H, W) arrays of 0..255 as one (B, C, H, W) tensor of 0..1."""
    return torch.from_numpy(np.stack(planes)).to(device).float().mul_(1 / 255)


def to_bytes(image: Tensor) -> Bytes:
    """A tensor of 0..1 as an array of 0..255, of the same shape. Straight from floats to bytes is slower."""
    return (image * 255).round_().clamp_(0, 255).short().byte().cpu().numpy()


def luma(rgb: Tensor) -> Tensor:
    """(B, 1, H, W), by the weights of BT.601."""
    return (rgb[:, :1] * 0.299).add_(rgb[:, 1:2], alpha=0.587).add_(rgb[:, 2:3], alpha=0.114)


def from_floats(array: Floats, device: str | torch.device) -> Tensor:
    return torch.tensor(array, dtype=torch.float32, device=device)


def in_batches(network: Callable[[Tensor], Tensor], pictures: Sequence[Bytes], batch: int, device: str) -> Floats:
    """The outputs of a network that takes (B, 3, H, W) in 0..255, for (H, W, 3) pictures."""
    stacks = (torch.from_numpy(np.stack(pictures[at : at + batch])) for at in range(0, len(pictures), batch))

    @torch.inference_mode()
    def run(stack: Tensor) -> Floats:
        return network(stack.to(device).permute(0, 3, 1, 2).float()).cpu().numpy()

    return np.concatenate(list(parallel_map(run, stacks, device)))
