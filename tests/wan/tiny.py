"""Wan VACE's real architecture at a tiny size, with seeded random weights, in diffusers' layout."""

import torch


def write_pipeline(folder):
    from diffusers import AutoencoderKLWan, UniPCMultistepScheduler, WanVACEPipeline, WanVACETransformer3DModel
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast, UMT5Config, UMT5EncoderModel

    words = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1, "face": 2, "blurry": 3}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        WanVACEPipeline(
            tokenizer=PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>"),
            text_encoder=UMT5EncoderModel(
                UMT5Config(vocab_size=4, d_model=16, d_kv=4, d_ff=16, num_layers=1, num_heads=2)
            ),
            vae=AutoencoderKLWan(base_dim=3, z_dim=16, dim_mult=[1, 1, 1, 1], num_res_blocks=1),
            scheduler=UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=3.0),
            transformer=WanVACETransformer3DModel(
                num_attention_heads=2, attention_head_dim=12, text_dim=16, ffn_dim=32, num_layers=2, vace_layers=[0]
            ),
        ).save_pretrained(folder)
    return folder
