"""Section 3.1: H-Net's keys and values join S-Net's in self-attention."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

KeysAndValues = dict[str, tuple[Tensor, Tensor]]
"""(B, N, C) each, by the name of a self-attention layer."""


def self_attentions(unet: Any) -> dict[str, Any]:
    return {name: module for name, module in unet.named_modules() if name.endswith(".attn1")}


def recorded(unet: Any, run: Callable[[], object]) -> KeysAndValues:
    """What each self-attention layer of `unet` computes during `run`."""
    layers = self_attentions(unet)
    seen: dict[Any, Tensor] = {}
    hooks = [
        projection.register_forward_hook(lambda module, _, output: seen.__setitem__(module, output))
        for layer in layers.values()
        for projection in (layer.to_k, layer.to_v)
    ]
    try:
        run()
    finally:
        for hook in hooks:
            hook.remove()
    return {name: (seen[layer.to_k], seen[layer.to_v]) for name, layer in layers.items()}


def refer(unet: Any, features: KeysAndValues) -> None:
    """Have `unet` attend to `features` from now on. They outlast a call, since a backward pass may run it again."""
    for name, layer in self_attentions(unet).items():
        layer.set_processor(_Joined(features.get(name)))


class _Joined:
    """A diffusers attention processor."""

    def __init__(self, reference: tuple[Tensor, Tensor] | None) -> None:
        self.reference = reference

    def __call__(
        self, attn: Any, hidden_states: Tensor, encoder_hidden_states: None = None, attention_mask: None = None
    ) -> Tensor:
        query, key, value = (project(hidden_states) for project in (attn.to_q, attn.to_k, attn.to_v))
        if self.reference:
            key, value = (
                torch.cat([own, other.to(own)], 1) for own, other in zip((key, value), self.reference, strict=True)
            )
        heads = [part.unflatten(2, (attn.heads, -1)).transpose(1, 2) for part in (query, key, value)]
        attended = functional.scaled_dot_product_attention(heads[0], heads[1], heads[2])
        result: Tensor = attn.to_out[1](attn.to_out[0](attended.transpose(1, 2).flatten(2)))
        return result
