"""The face encoder, which reads PhotoMaker's weights, and CLIP's view of a picture."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from aia_core.ops.filters import resize

_HEAD_WIDTH = 64  # Of CLIP ViT-L's attention. The weights' shapes tell everything else.


def for_clip(rgb: Tensor, clip: Any) -> Tensor:
    """(B, 3, S, S) in 0..1 as a CLIP vision model takes it."""
    mean, spread = (rgb.new_tensor(values).view(3, 1, 1) for values in (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD))
    side = clip.config.image_size
    return ((resize(rgb, side, side) - mean) / spread).to(clip.device, clip.dtype)


def _mixer(inputs: int, width: int) -> nn.ModuleDict:
    return nn.ModuleDict(
        {"layernorm": nn.LayerNorm(inputs), "fc1": nn.Linear(inputs, width), "fc2": nn.Linear(width, width)}
    )


def _mixed(mixer: Any, values: Tensor) -> Tensor:
    result: Tensor = mixer.fc2(functional.gelu(mixer.fc1(mixer.layernorm(values))))
    return result


class FaceEncoder(nn.Module):
    """Fuses a face into the prompt's word for the person. Its parts have the names that PhotoMaker's file uses."""

    def __init__(self, config: CLIPVisionConfig, width: int) -> None:
        super().__init__()
        clip = CLIPVisionModelWithProjection(config)
        self.vision_model, self.visual_projection = clip.vision_model, clip.visual_projection
        self.visual_projection_2 = nn.Linear(
            config.hidden_size, width - clip.visual_projection.out_features, bias=False
        )
        self.fuse_module = nn.ModuleDict(
            {"mlp1": _mixer(2 * width, width), "mlp2": _mixer(width, width), "layer_norm": nn.LayerNorm(width)}
        )

    def forward(self, face: Tensor, text: Tensor, word: int) -> Tensor:
        """`text` (B, N, C) with token `word` standing for the `face`, (B, 3, S, S) in 0..1."""
        pooled, fuse = self.vision_model(for_clip(face, self.vision_model)).pooler_output, self.fuse_module
        joined = torch.cat([text[:, word], self.visual_projection(pooled), self.visual_projection_2(pooled)], dim=1)
        token = text[:, word] + _mixed(fuse["mlp1"], joined)
        token = fuse["layer_norm"](token + _mixed(fuse["mlp2"], token))
        return torch.cat([text[:, :word], token[:, None].to(text), text[:, word + 1 :]], dim=1)


def face_encoder(weights: Mapping[str, Tensor]) -> FaceEncoder:
    hidden, _, patch, _ = weights["vision_model.embeddings.patch_embedding.weight"].shape
    sizes: dict[str, Any] = {
        "hidden_size": hidden,
        "intermediate_size": len(weights["vision_model.encoder.layers.0.mlp.fc1.weight"]),
        "num_attention_heads": max(1, hidden // _HEAD_WIDTH),
        "num_hidden_layers": sum(name.endswith("layer_norm1.weight") for name in weights),
        "patch_size": patch,
        "image_size": patch * math.isqrt(len(weights["vision_model.embeddings.position_embedding.weight"]) - 1),
        "projection_dim": len(weights["visual_projection.weight"]),
    }
    encoder = FaceEncoder(CLIPVisionConfig(**sizes), len(weights["fuse_module.layer_norm.weight"]))
    encoder.load_state_dict({name: value for name, value in weights.items() if not name.endswith("position_ids")})
    return encoder
