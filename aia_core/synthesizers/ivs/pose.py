"""The pose guider and Adaptive Pose-Attention (section 2.1)."""

import copy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from aia_core.synthesizers.wan.passes import STRIDE


class Context(NamedTuple):
    """It travels as a block's rotary embedding, the one argument that diffusers hands on to an attention processor.

    `cos` and `sin` are (1, tokens, 1, head width). `pose` is (1, tokens, width).
    """

    cos: Tensor
    sin: Tensor
    pose: Tensor
    strength: float


class PoseGuider(nn.Module):
    """The four pose pictures of each latent, (N, 4, 3, H, W) bytes, as one token for each of the backbone's."""

    def __init__(self, width: int, patch: tuple[int, int]) -> None:
        super().__init__()
        inner = max(width // 16, 16)
        self.layers = nn.Sequential(
            nn.Conv2d(3 * STRIDE, inner, 4, 4),
            nn.SiLU(),
            nn.Conv2d(inner, 2 * inner, 3, 2, 1),
            nn.SiLU(),
            nn.Conv2d(2 * inner, width, patch, patch),
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, poses: Tensor) -> Tensor:
        pictures = poses.flatten(1, 2).float()
        # The dots are drawn large and shrunk, so they fade with the crop. This gives them one strength at any size.
        pictures = pictures / pictures.square().mean((1, 2, 3), keepdim=True).sqrt().clamp_min(1)
        return self.norm(self.layers(pictures).permute(0, 2, 3, 1).flatten(0, 2)[None])


class PoseAttention(nn.Module):
    """A self-attention processor with a second branch: the same queries and positions, over the pose's keys and values.

    The branch joins through a gate that starts at zero, so an untrained one changes nothing.
    """

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.key, self.value, self.norm = map(copy.deepcopy, (attention.to_k, attention.to_v, attention.norm_k))
        self.gate = nn.Linear(attention.inner_dim, attention.inner_dim, bias=False)
        nn.init.zeros_(self.gate.weight)

    def forward(self, attention: Any, tokens: Tensor, text: None, mask: None, context: Context) -> Tensor:
        def heads(values: Tensor) -> Tensor:
            return values.unflatten(2, (attention.heads, -1))

        def attended(keys: Tensor, values: Tensor) -> Tensor:
            q, k, v = (part.transpose(1, 2) for part in (queries, _turned(heads(keys), context), heads(values)))
            return functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)

        queries = _turned(heads(attention.norm_q(attention.to_q(tokens))), context)
        own = attended(attention.norm_k(attention.to_k(tokens)), attention.to_v(tokens))
        posed = attended(self.norm(self.key(context.pose)), self.value(context.pose))
        return attention.to_out[0](own + context.strength * self.gate(posed))


def _turned(values: Tensor, context: Context) -> Tensor:
    even, odd = values.unflatten(-1, (-1, 2)).unbind(-1)
    return (values * context.cos + torch.stack([-odd, even], -1).flatten(-2) * context.sin).type_as(values)
