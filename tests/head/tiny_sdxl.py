"""Tiny seeded models of the real classes, saved in the layouts of the four public repositories."""

import json
import string

import torch
from diffusers import AutoencoderKL, EulerDiscreteScheduler, StableDiffusionXLInpaintPipeline, UNet2DConditionModel
from safetensors.torch import save_file
from transformers import (
    CLIPTextConfig,
    CLIPTextModel,
    CLIPTextModelWithProjection,
    CLIPTokenizer,
    CLIPVisionConfig,
    CLIPVisionModelWithProjection,
)

from aia_core.head.ahs import sources
from aia_core.head.ahs.encoders import FaceEncoder

TEXT, RESAMPLER = 16, 64
VISION = CLIPVisionConfig(
    hidden_size=16,
    intermediate_size=16,
    num_attention_heads=1,
    num_hidden_layers=2,
    image_size=32,
    patch_size=8,
    projection_dim=8,
)


def write_all(root):
    """Into `root`, which is then a model folder."""
    torch.manual_seed(0)
    folder = {
        source: root / "ahs" / source.name
        for source in (sources.INPAINTING, sources.BASE, sources.ADAPTER, sources.FACE)
    }
    for made in folder.values():
        made.mkdir(parents=True)
    inpainting = _inpainting(root)
    inpainting.save_pretrained(folder[sources.INPAINTING], variant="fp16")
    _unet(4).save_pretrained(folder[sources.BASE] / "unet")
    CLIPVisionModelWithProjection(VISION).save_pretrained(folder[sources.ADAPTER] / sources.IMAGE_ENCODER)
    (folder[sources.ADAPTER] / sources.ADAPTER_FILE).parent.mkdir()
    save_file(_adapter(inpainting.unet), folder[sources.ADAPTER] / sources.ADAPTER_FILE)
    torch.save({"id_encoder": FaceEncoder(VISION, 2 * TEXT).state_dict()}, folder[sources.FACE] / sources.FACE_FILE)


def _unet(channels):
    return UNet2DConditionModel(
        in_channels=channels,
        block_out_channels=(16, 32),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        attention_head_dim=2,
        norm_num_groups=4,
        use_linear_projection=True,
        cross_attention_dim=2 * TEXT,
        addition_embed_type="text_time",
        addition_time_embed_dim=4,
        projection_class_embeddings_input_dim=6 * 4 + TEXT,
    )


def _inpainting(root):
    letters = [letter + end for letter in string.ascii_lowercase + "," for end in ("", "</w>")]
    words = {word: number for number, word in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])}
    (root / "vocab.json").write_text(json.dumps(words))
    (root / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = CLIPTokenizer.from_pretrained(root, model_max_length=32)
    text = CLIPTextConfig(
        vocab_size=len(words),
        hidden_size=TEXT,
        intermediate_size=TEXT,
        projection_dim=TEXT,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=0,
        eos_token_id=1,
        pad_token_id=1,
    )
    vae = AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        block_out_channels=[4] * 4,
        norm_num_groups=2,
        scaling_factor=1.0,
    )
    scheduler = EulerDiscreteScheduler(
        beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", steps_offset=1
    )
    encoders = CLIPTextModel(text), CLIPTextModelWithProjection(text)
    return StableDiffusionXLInpaintPipeline(
        vae, *encoders, tokenizer, tokenizer, _unet(9), scheduler, add_watermarker=False
    )


def _adapter(unet):
    """IP-Adapter Plus under its published names, with 16 tokens."""
    wide = RESAMPLER
    shapes = {"latents": (1, 16, wide), "proj_in.weight": (wide, VISION.hidden_size), "proj_in.bias": (wide,)}
    shapes |= {"proj_out.weight": (2 * TEXT, wide), "proj_out.bias": (2 * TEXT,)}
    shapes |= {"norm_out.weight": (2 * TEXT,), "norm_out.bias": (2 * TEXT,)}
    layer = {f"{norm}.{kind}": (wide,) for norm in ("0.norm1", "0.norm2", "1.0") for kind in ("weight", "bias")}
    layer |= {"0.to_q.weight": (wide, wide), "0.to_kv.weight": (2 * wide, wide), "0.to_out.weight": (wide, wide)}
    layer |= {"1.1.weight": (4 * wide, wide), "1.3.weight": (wide, 4 * wide)}
    shapes |= {f"layers.{depth}.{name}": shape for depth in range(4) for name, shape in layer.items()}
    shapes = {f"image_proj.{name}": shape for name, shape in shapes.items()}
    for number in range(1, len(unet.attn_processors), 2):
        shapes |= {f"ip_adapter.{number}.to_{kind}_ip.weight": (32, 2 * TEXT) for kind in "kv"}
    return {name: 0.2 * torch.randn(shape) for name, shape in shapes.items()}
