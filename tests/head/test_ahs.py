"""The AHS model, on tiny seeded weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from diffusers import UNet2DConditionModel

from aia_core import headswap
from aia_core.errors import InputError, RefusedError
from aia_core.head.ahs import checkpoint, sampling
from aia_core.head.ahs.assemble import assemble, loaded
from aia_core.provenance import screen
from aia_core.settings import HeadSettings

TIME = torch.tensor([500])
QUICK = HeadSettings(resolution=64, steps=3, device="cpu")


@pytest.fixture
def model(tiny_weights):
    return loaded(None, "cpu")


@pytest.fixture
def trained(model, tmp_path):
    checkpoint.write(path := tmp_path / "ahs.safetensors", model.trained())
    return replace(QUICK, model=str(path))


def picture(seed):
    return torch.rand(1, 3, 64, 64, generator=torch.Generator().manual_seed(seed))


def guess(model, target=0, mask=1, normal=2, **told):
    scene = model.scene(picture(target), (picture(mask)[:, :1] > 0.99).float(), picture(normal))
    conditions = replace(model.conditions(picture(3), picture(4), [""]), **told)
    return model.noise_in(model.encode(picture(5)), TIME, scene, conditions)


def test_the_widened_s_net_is_the_stock_inpainting_unet(tiny_weights):
    model = assemble(None, "cpu")
    stock = UNet2DConditionModel.from_pretrained(tiny_weights / "ahs/inpainting/unet", variant="fp16")
    model.sdxl.set_ip_adapter_scale(0)
    told = replace(model.conditions(picture(0), picture(1), [""]), features={})
    inputs = torch.randn(1, 13, 8, 8, generator=torch.Generator().manual_seed(0))
    added = {"text_embeds": told.pooled, "time_ids": torch.tensor([[64.0, 64, 0, 0, 64, 64]])}
    wanted = stock(inputs[:, :9], TIME, told.text, added_cond_kwargs=added).sample
    assert model.s_net.conv_in.weight.shape[1] == 13
    torch.testing.assert_close(model.noise_in(inputs[:, :4], TIME, inputs[:, 4:], told), wanted)


def test_each_path_changes_the_output(model):
    usual, other = guess(model), model.conditions(picture(8), picture(4), [""])
    changed = {
        "H-Net": guess(model, features=other.features),
        "head encoder": guess(model, head=other.head),
        "face encoder": guess(model, text=model.conditions(picture(3), picture(8), [""]).text),
        "caption": guess(model, text=model.conditions(picture(3), picture(4), ["red hair"]).text),
        "masked target": guess(model, target=8),
        "mask": guess(model, mask=8),
    }
    assert torch.equal(usual, guess(model))
    assert [name for name, output in changed.items() if (output - usual).abs().max() < 1e-5] == []


def test_the_normal_map_counts_once_its_weights_have_moved(tiny_weights):
    model = assemble(None, "cpu")
    assert torch.equal(guess(model), guess(model, normal=8))
    model.s_net.conv_in.weight[:, 9:] += 0.1
    assert (guess(model) - guess(model, normal=8)).abs().max() > 1e-4


def test_the_face_changes_only_the_word_for_the_person(model):
    first, second = (model.conditions(picture(0), picture(seed), ["red hair"]).text[0] for seed in (1, 2))
    (word,) = (first != second).any(1).nonzero()[:, 0].tolist()
    tokenizer = model.sdxl.tokenizer
    assert tokenizer.decode(tokenizer("a photo of a person, red hair").input_ids[1 : word + 1]).endswith("person")


def test_the_second_mask_is_the_union_and_h_net_runs_once(people, trained, monkeypatch):
    masks, found, passes = [], [], []
    paint, two_stages = sampling.Painter.paint, sampling.two_stages

    def spied(painter, target, old, size, find):
        def finding(first):
            assert not torch.equal(first, target)
            extra = find(first).clone()
            extra[..., :4, :4] = 1  # Whatever the tiny model drew, the new head now differs from the old.
            found.extend([old, extra])
            return extra

        return two_stages(painter, target, old, size, finding)

    monkeypatch.setattr(sampling.Painter, "paint", lambda *given: masks.append(given[2]) or paint(*given))
    monkeypatch.setattr(headswap, "two_stages", spied)
    loaded(headswap.Path(trained.model), "cpu").h_net.register_forward_hook(lambda *_: passes.append(1))
    swapped = headswap.swap(*people, trained)

    (box, union), (old, new) = (mask[0, 0].bool() for mask in masks), (mask[0, 0].bool() for mask in found)
    assert torch.equal(box, box.any(1, keepdim=True) & box.any(0)) and box[old].all() and box.sum() > old.sum()
    assert torch.equal(union, old | new) and not torch.equal(union, old)
    assert len(passes) == 1 and "AHS checkpoint ahs.safetensors" in swapped.notes[0]
    outside = swapped.matte == 0
    assert outside.any() and np.array_equal(swapped.rgb[outside], people[1].portraits[0].photo.read()[outside])


def test_refining_says_so_follows_its_settings_and_is_screened(people, tiny_weights, monkeypatch):
    chosen = replace(QUICK, model="refine")
    first, again, unguided = (headswap.swap(*people, one) for one in (chosen, chosen, replace(chosen, cfg=1.0)))
    assert first.notes[0].startswith("No AHS checkpoint")
    assert np.array_equal(first.rgb, again.rgb) and not np.array_equal(first.rgb, unguided.rgb)
    monkeypatch.setattr(screen, "score", lambda rgb: 0.99)
    with pytest.raises(RefusedError, match="that the model drew"):
        headswap.swap(*people, chosen)


def test_a_checkpoint_of_other_weights_is_refused(model, tmp_path):
    checkpoint.write(path := tmp_path / "other.safetensors", {"conv_in.weight": torch.zeros(1)})
    with pytest.raises(InputError, match="other public weights"):
        checkpoint.read_into(model.trained(), path)
