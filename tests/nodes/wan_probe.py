"""Test-only nodes for Wan: tiny checkpoints, stand-ins for the text encoder, and a view of what the sampler did."""

from pathlib import Path

import folder_paths
import torch
from safetensors.torch import save_file


def probe(returns, **inputs):
    def declare(run):
        kinds = {"required": {name: (kind,) for name, kind in inputs.items()}}
        members = {"FUNCTION": "run", "RETURN_TYPES": returns, "OUTPUT_NODE": not returns, "run": staticmethod(run)}
        NODE_CLASS_MAPPINGS[run.__name__] = type(
            run.__name__, (), {"INPUT_TYPES": classmethod(lambda _: kinds), **members}
        )

    return declare


NODE_CLASS_MAPPINGS = {}


@probe((), model="STRING", vae="STRING", lora="STRING")
def WriteTinyWan(model, vae, lora):
    """The host's own architectures with seeded weights, under the names that its loaders will be given."""
    from comfy.ldm.wan.model import VaceWanModel, WanModel
    from comfy.ldm.wan.vae import WanVAE
    from comfy.ops import disable_weight_init

    seeded = torch.Generator().manual_seed(0)

    def write(folder, name, shapes):
        def weight(key, shape):
            gain = key.endswith("gamma") or ("norm" in key and key.endswith("weight"))
            return (
                torch.ones(shape) if gain else torch.randn(shape, generator=seeded) / max(shape[1:].numel(), 64) ** 0.5
            )

        path = Path(folder_paths.models_dir, folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file({key: weight(key, shape) for key, shape in shapes.items()}, path)

    def shapes_of(module):
        return {key: value.shape for key, value in module.state_dict().items()}

    tiny = {"dim": 128, "ffn_dim": 64, "num_heads": 1, "num_layers": 2, "operations": disable_weight_init}
    write("diffusion_models", model, shapes_of(VaceWanModel(vace_layers=1, vace_in_dim=96, **tiny)))
    write("diffusion_models", "not_vace.safetensors", shapes_of(WanModel(**tiny)))
    write("vae", vae, shapes_of(WanVAE(dim=4, z_dim=16, temperal_downsample=[False, True, True])))
    halves = {"up": torch.Size([128, 4]), "down": torch.Size([4, 128])}
    write("loras", lora, {f"diffusion_model.blocks.0.self_attn.v.lora_{k}.weight": v for k, v in halves.items()})
    return ()


@probe(("CONDITIONING",), number="INT")
def SeededPrompt(number):
    return ([[torch.randn(1, 8, 4096, generator=torch.Generator().manual_seed(number)), {}]],)


@probe(("VAE",), vae="VAE")
def WatchedVae(vae):
    class Watched:
        def __getattr__(self, name):
            return getattr(vae, name)

        def decode(self, latents):
            self.decoded = latents
            return vae.decode(latents)

    return (Watched(),)


@probe(("IMAGE", "MASK", "IMAGE", "*"), mint="AIA_MINT")
def WhatWanDid(mint):
    """For a mint of one pass through a WatchedVae: the control frames, masks and reference, and the latents."""
    wan = mint.synthesizer
    control = wan.control(mint.track, mint.anchors, sorted(mint.patches))
    pictures = (torch.tensor(pixels) / 255 for pixels in (control.video, control.masks, control.reference[None]))
    return (*pictures, wan.sampler.vae.decoded)


@probe(("*",), latent="LATENT")
def Samples(latent):
    return (latent["samples"],)
