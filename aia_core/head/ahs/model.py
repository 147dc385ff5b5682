"""Equations 1 and 2: S-Net, and the H-Net and encoders that condition it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from aia_core.head.ahs.attention import KeysAndValues, recorded, refer
from aia_core.head.ahs.encoders import FaceEncoder, for_clip

SUBJECT = "a photo of a person"
"""Every prompt begins with this. The face is fused into its last word."""


@dataclass(frozen=True)
class Conditions:
    """All that S-Net is told about B. None of it changes from step to step.

    Attributes:
        text: The prompt with the face in it, for K_f and V_f.
        head: CLIP's tokens of the head, for K_h and V_h.
        features: K_n and V_n.
    """

    text: Tensor
    pooled: Tensor
    head: Tensor
    features: KeysAndValues


@dataclass(eq=False)
class AHS:
    """Pictures are (B, 3, S, S) in 0..1 and masks (B, 1, S, S), with 1 for what is to be drawn.

    Attributes:
        sdxl: diffusers' inpainting pipeline, for its VAE and text encoders. Its UNet is `s_net`.
        s_net: With IP-Adapter's resampler, and its decoupled cross-attention, which is Equation 2.
    """

    sdxl: Any
    s_net: Any
    h_net: Any
    head_encoder: Any
    face_encoder: FaceEncoder
    scheduler: Any

    @property
    def frozen(self) -> list[nn.Module]:
        sdxl = self.sdxl
        return [sdxl.vae, sdxl.text_encoder, sdxl.text_encoder_2, self.h_net, self.head_encoder, self.face_encoder]

    def to(self, device: str | torch.device) -> "AHS":
        for module in (self.s_net, *self.frozen):
            nn.Module.to(module, device)  # diffusers' own `to` only adds warnings.
        return self

    @property
    def device(self) -> torch.device:
        return torch.device(self.s_net.device)

    def trained(self) -> dict[str, nn.Parameter]:
        """Section 4.1: all of S-Net, and of the head encoder only its last layer."""
        resampler = self.s_net.encoder_hid_proj.image_projection_layers[0]
        last = nn.ModuleList([resampler.layers[-1], resampler.proj_out, resampler.norm_out])
        held = set(resampler.parameters()) - set(last.parameters())
        return {name: weight for name, weight in self.s_net.named_parameters() if weight not in held}

    @torch.no_grad()
    def encode(self, rgb: Tensor) -> Tensor:
        vae = self.sdxl.vae
        latents: Tensor = vae.encode(rgb.to(self.device) * 2 - 1).latent_dist.mode() * vae.config.scaling_factor
        return latents

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Tensor:
        vae = self.sdxl.vae
        rgb: Tensor = vae.decode(latents.float() / vae.config.scaling_factor).sample
        return (rgb / 2 + 0.5).clamp(0, 1)

    def scene(self, target: Tensor, mask: Tensor, normal: Tensor) -> Tensor:
        """Equation 1's last three inputs, as 9 channels: the mask, the masked target and the normal map."""
        masked = self.encode(torch.where(mask > 0.5, 0.5, target))
        small = functional.adaptive_max_pool2d((mask > 0.5).to(masked), masked.shape[2:])
        return torch.cat([small, masked, self.encode(normal)], dim=1)

    @torch.no_grad()
    def conditions(self, head: Tensor, face: Tensor, captions: Sequence[str]) -> Conditions:
        """H-Net sees the clean head at timestep 0, in training too, so one pass serves every step of both stages."""
        text, pooled = self._prompts([f"{SUBJECT}, {caption}" if caption else SUBJECT for caption in captions])
        latents = self.encode(head).to(text)
        features = recorded(
            self.h_net, lambda: self.h_net(latents, 0, text, added_cond_kwargs=self._added(pooled, latents))
        )
        word = len(self.sdxl.tokenizer(SUBJECT).input_ids) - 2
        tokens = self._tokens(for_clip(head, self.head_encoder))
        return Conditions(self.face_encoder(face, text, word), pooled, tokens, features)

    @torch.no_grad()
    def unconditioned(self, count: int) -> Conditions:
        """What guidance steers away from: no words, a blank head, and no H-Net."""
        text, pooled = self._prompts([""] * count)
        blank = torch.zeros_like(for_clip(torch.zeros(count, 3, 1, 1), self.head_encoder))
        return Conditions(torch.zeros_like(text), torch.zeros_like(pooled), self._tokens(blank), {})

    def noise_in(self, noisy: Tensor, time: Tensor, scene: Tensor, told: Conditions, net: Any = None) -> Tensor:
        """Equation 1. `net` is S-Net as a trainer has wrapped it."""
        refer(self.s_net, told.features)
        kind = self.s_net.dtype
        added = {**self._added(told.pooled.to(kind), noisy), "image_embeds": [told.head[:, None].to(kind)]}
        inputs = torch.cat([noisy, scene], dim=1).to(kind)
        noise: Tensor = (net or self.s_net)(inputs, time, told.text.to(kind), added_cond_kwargs=added).sample
        return noise.float()

    def _prompts(self, prompts: list[str]) -> tuple[Tensor, Tensor]:
        text, _, pooled, _ = self.sdxl.encode_prompt(prompts, device=self.device, do_classifier_free_guidance=False)
        return text, pooled

    def _tokens(self, pixels: Tensor) -> Tensor:
        tokens: Tensor = self.head_encoder(pixels, output_hidden_states=True).hidden_states[-2]
        return tokens

    def _added(self, pooled: Tensor, latents: Tensor) -> dict[str, Any]:
        """SDXL's own conditions: an uncropped picture of this size."""
        side = latents.shape[2] * self.sdxl.vae_scale_factor
        sizes = pooled.new_tensor([side, side, 0, 0, side, side]).expand(len(pooled), -1)
        return {"text_embeds": pooled, "time_ids": sizes}


def widen(unet: Any) -> None:
    """Give the inpainting UNet 4 more input channels, for the normal map. They start at zero, and change nothing."""
    first = unet.conv_in
    first.weight = nn.Parameter(functional.pad(first.weight.detach(), (0, 0, 0, 0, 0, 4)))
    first.in_channels += 4
    # Loading IP-Adapter sets its key only as an attribute, which a new config would lose.
    unet.register_to_config(in_channels=first.in_channels, encoder_hid_dim_type=unet.config.encoder_hid_dim_type)
