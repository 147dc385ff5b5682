"""Wan's real architectures with seeded random weights, in diffusers' layout. They are tiny unless sizes are given."""

import torch

TRANSFORMER = {"num_attention_heads": 2, "attention_head_dim": 12, "text_dim": 16, "ffn_dim": 32, "num_layers": 2}
VAE = {"base_dim": 3, "z_dim": 16, "dim_mult": [1, 1, 1, 1], "num_res_blocks": 1}


def write_pipeline(folder, transformer=TRANSFORMER, vae=VAE, *, vace=True):
    """Wan VACE, or else the text-to-video model that an IVS is trained on."""
    import diffusers
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast, UMT5Config, UMT5EncoderModel

    words = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1, "face": 2, "blurry": 3}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    text = UMT5Config(vocab_size=4, d_model=transformer["text_dim"], d_kv=4, d_ff=16, num_layers=1, num_heads=2)
    pipeline, model = diffusers.WanPipeline, diffusers.WanTransformer3DModel
    if vace:
        pipeline, model = diffusers.WanVACEPipeline, diffusers.WanVACETransformer3DModel
        transformer = {**transformer, "vace_layers": list(range(0, transformer["num_layers"], 2))}
    scheduler = diffusers.UniPCMultistepScheduler(
        prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=3.0
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        pipeline(
            tokenizer=PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>"),
            text_encoder=UMT5EncoderModel(text),
            vae=diffusers.AutoencoderKLWan(**vae),
            scheduler=scheduler,
            transformer=model(**transformer),
        ).save_pretrained(folder)
    return folder
