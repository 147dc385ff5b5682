"""The backbone with what is trained on top of it. Each latent has its own noise level and its own place in time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from aia_core.synthesizers.ivs.pose import Context, PoseAttention, PoseGuider

_TIMESTEPS = 1000
_LOW_RANK = r"blocks\.\d+\.(attn1\.(to_q|to_k|to_v|to_out\.0)|ffn\.net\.(0\.proj|2))"


class Latents(NamedTuple):
    """One video, followed by its clamped pictures.

    Attributes:
        values: (C, N, h, w).
        levels: (N,) noise, from 0 for clean to 1.
        times: (N,) in latents. They need not be whole or in order.
        guide: The IVS's poses, (N, 4, 3, H, W), or the latents of a student's source, shaped as `values`.
    """

    values: Tensor
    levels: Tensor
    times: Tensor
    guide: Tensor


class Network(nn.Module):
    """Wan's forward pass, put together from its own layers because diffusers' takes positions only from the shape."""

    def __init__(self, transformer: Any, text: Tensor | None) -> None:
        super().__init__()
        self.wan = transformer
        self.text = nn.Buffer(torch.zeros(1, 1, transformer.config.text_dim) if text is None else text)

    def forward(self, videos: Sequence[Latents], strength: float = 1.0) -> list[Tensor]:
        """The velocity toward noise. Videos go one by one, as their lengths and their anchors differ."""
        return [self._velocity(video, strength) for video in videos]

    def stored(self) -> dict[str, Tensor]:
        """What a checkpoint holds."""
        return {"text": self.text, **{name: w for name, w in self.named_parameters() if w.requires_grad}}

    def _guided(self, video: Latents, tokens: Tensor, turns: list[Tensor], strength: float) -> tuple[Tensor, Any]:
        """The tokens and the rotary embedding that the blocks are given."""
        return tokens, turns

    def _velocity(self, video: Latents, strength: float) -> Tensor:
        wan, (_, rows, columns) = self.wan, self.wan.config.patch_size
        grid = wan.patch_embedding(video.values[None])
        count, height, width = grid.shape[2:]
        turns = self._turns(video.times, height, width)
        tokens, context = self._guided(video, grid.flatten(2).mT.contiguous(), turns, strength)
        level, blocks_level, text, _ = wan.condition_embedder(video.levels * _TIMESTEPS, self.text)
        level, blocks_level = (one.repeat_interleave(height * width, 0)[None] for one in (level, blocks_level))
        for block in wan.blocks:
            given = tokens, text, blocks_level.unflatten(2, (6, -1)), context
            again = wan.gradient_checkpointing and torch.is_grad_enabled()
            tokens = checkpoint(block, *given, use_reentrant=False) if again else block(*given)
        shift, scale = (wan.scale_shift_table + level[:, :, None]).unbind(2)
        cells = wan.proj_out((wan.norm_out(tokens.float()) * (1 + scale) + shift).type_as(tokens))
        cells = cells.view(count, height, width, rows, columns, -1).permute(5, 0, 1, 3, 2, 4)
        return cells.reshape(video.values.shape).float()

    def _turns(self, times: Tensor, height: int, width: int) -> list[Tensor]:
        from diffusers.models.embeddings import get_1d_rotary_pos_embed

        side = 2 * (self.wan.config.attention_head_dim // 6)
        sizes = self.wan.config.attention_head_dim - 2 * side, side, side
        places: Any = torch.cartesian_prod(times, *(torch.arange(count).to(times) for count in (height, width)))
        axes = (get_1d_rotary_pos_embed(size, places[:, axis], use_real=True) for axis, size in enumerate(sizes))
        return [torch.cat(parts, 1)[None, :, None] for parts in zip(*axes, strict=True)]

    def _adapt(self, rank: int) -> None:
        """Freeze Wan under a LoRA, through which it learns clamped frames: it knows only one noise level to a video."""
        from peft import LoraConfig, inject_adapter_in_model

        self.wan.requires_grad_(False)
        inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=_LOW_RANK), self.wan)
        for weight in self.wan.parameters():
            if weight.requires_grad:
                weight.data = weight.data.float()  # Small steps vanish in half precision.


class IvsNetwork(Network):
    def __init__(self, transformer: Any, text: Tensor | None, rank: int) -> None:
        super().__init__(transformer, text)
        branches = [PoseAttention(block.attn1).float().requires_grad_() for block in transformer.blocks]
        self._adapt(rank)
        for block, branch in zip(transformer.blocks, branches, strict=True):
            block.attn1.set_processor(branch)
        self.guider = PoseGuider(transformer.proj_out.in_features, tuple(transformer.config.patch_size[1:]))

    def _guided(self, video: Latents, tokens: Tensor, turns: list[Tensor], strength: float) -> tuple[Tensor, Any]:
        return tokens, Context(turns[0], turns[1], self.guider(video.guide), strength)


class StudentNetwork(Network):
    """The source video comes in as further input channels, whose weights start at zero."""

    def __init__(self, transformer: Any, text: Tensor | None, rank: int) -> None:
        super().__init__(transformer, text)
        self._adapt(rank)
        own = transformer.patch_embedding
        self.source = nn.Conv3d(own.in_channels, own.out_channels, own.kernel_size, own.stride, bias=False)
        nn.init.zeros_(self.source.weight)

    def _guided(self, video: Latents, tokens: Tensor, turns: list[Tensor], strength: float) -> tuple[Tensor, Any]:
        return tokens + self.source(video.guide[None]).flatten(2).mT, turns
