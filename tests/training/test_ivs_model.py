"""The adapted backbone, its clamps and its anchor sets, on tiny seeded weights."""

from collections import Counter

import numpy as np
import pytest
import torch

from aia_core.synthesizers.ivs import flow
from aia_core.synthesizers.ivs.backbone import find_backbone
from aia_core.synthesizers.ivs.codec import LinearCodec
from aia_core.synthesizers.ivs.network import IvsNetwork, Latents, StudentNetwork
from aia_core.training.anchor_sets import anchor_set
from aia_core.training.ivs import AnchoredWindows
from tests.training.small import noise, shots


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def adapted(folder, kind=IvsNetwork, trained=""):
    """With random values in those of its trained weights whose names match."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        net = kind(find_backbone(str(folder)).transformer("cpu"), normal(1, 3, 16), 2)
    for name, weight in net.named_parameters():
        if trained and trained in name:
            weight.data = normal(*weight.shape)
    return net


def anchored(codec, frames):
    marked = torch.isin(torch.arange(9), torch.tensor(frames))
    return flow.from_anchors(codec, noise(9, 3, 32, 48), noise(9, 3, 32, 48, seed=1), marked)


@pytest.mark.parametrize(
    ("kind", "trained", "strength", "same"),
    [
        (IvsNetwork, "", 1.0, True),
        (StudentNetwork, "", 1.0, True),
        (IvsNetwork, "gate", 0.0, True),
        (IvsNetwork, "gate", 1.0, False),
        (IvsNetwork, "lora_B", 0.0, False),
        (StudentNetwork, "source", 1.0, False),
    ],
)
def test_it_is_the_frozen_backbone_until_it_is_trained(wan, kind, trained, strength, same):
    values, levels = normal(16, 3, 4, 6), torch.tensor([0.0, 0.3, 0.9])
    guide = noise(3, 4, 3, 32, 48) if kind is IvsNetwork else normal(16, 3, 4, 6, seed=1)
    (ours,) = adapted(wan, kind, trained)([Latents(values, levels, torch.arange(3.0), guide)], strength)
    frozen = find_backbone(str(wan)).transformer("cpu")
    stock = frozen(values[None], 1000 * levels.repeat_interleave(6)[None], normal(1, 3, 16)).sample[0]
    assert torch.allclose(ours, stock, atol=1e-5) == same


def test_anchors_stay_exact_and_clean_at_every_sampling_step(wan):
    net, codec, seen = adapted(wan, trained="gate"), find_backbone(str(wan)).codec(), []
    net.register_forward_pre_hook(lambda _, given: seen.extend(given[0]))
    video = flow.sample(net, anchored(codec, [0, 2, 3, 8]), 5, 3.0, 0)
    alone = torch.cat([codec.encode(noise(9, 3, 32, 48)[[frame]]) for frame in (0, 2, 3, 8)], 1)
    assert len(seen) == 5
    for step in seen:
        assert torch.equal(step.values[:, 3:], alone) and not step.levels[3:].any() and step.levels[:3].all()
        assert step.times.tolist() == [0, 1, 2, 0, 0.875, 1.125, 2.375]
    assert codec.decode(video).shape == (9, 3, 32, 48)
    assert not torch.equal(video, flow.sample(net, anchored(codec, [0, 8]), 5, 3.0, 0))


def test_the_true_velocity_has_no_error_and_samples_the_true_video(backbone):
    given, clean = anchored(find_backbone(str(backbone)).codec(), [0, 5]), normal(16, 3, 4, 6, seed=2)
    whole = torch.cat([clean, given.clamped], 1)

    def oracle(videos, strength=1.0):
        return [(v.values - whole) / v.levels.clamp_min(1e-9).view(-1, 1, 1) for v in videos]

    examples = [flow.noised(given, clean, 3.0, torch.Generator().manual_seed(seed)) for seed in range(12)]
    assert torch.stack(flow.errors(oracle, examples)).max() < 1e-8
    assert {len(set(latents.levels[:3].tolist())) for latents, _ in examples} == {1, 3}
    torch.testing.assert_close(flow.sample(oracle, given, 3, 3.0, 0), clean)


def test_a_gpu_s_half_precision_and_checkpointing_give_nearly_the_same_gradients(backbone):
    given = anchored(find_backbone(str(backbone)).codec(), [0, 8])
    examples = [flow.noised(given, normal(16, 3, 4, 6), 3.0, torch.Generator().manual_seed(s)) for s in range(2)]
    plain, lean = adapted(backbone, trained="gate"), adapted(backbone, trained="gate")
    lean.wan.enable_gradient_checkpointing()
    for weight in (w for name, w in lean.named_parameters() if not w.requires_grad and "norm" not in name):
        weight.data = weight.data.bfloat16()
    torch.cat(flow.errors(plain, examples)).mean().backward()
    with torch.autocast("cpu", torch.bfloat16):
        loss = torch.cat(flow.errors(lean, examples)).mean()
    loss.backward()
    for part in ("guider", "processor", "lora_B"):
        a, b = (torch.cat([w.grad.flatten() for n, w in net.named_parameters() if part in n]) for net in (plain, lean))
        assert torch.cosine_similarity(a, b, 0) > 0.99
    reached = {name for name, weight in plain.named_parameters() if weight.grad is not None}
    assert all(any(part in name for part in ("guider", "processor", "lora_")) for name in reached)


def test_the_linear_codec_returns_what_it_can_hold():
    video = noise(9, 3, 4, 4).repeat_interleave(8, 2).repeat_interleave(8, 3)  # Twelve values to a block.
    codec = LinearCodec.fitted([video], 12)
    assert codec.encode(video).shape == (12, 3, 4, 4) and torch.equal(codec.decode(codec.encode(video)), video)


def test_anchor_sets_have_the_stated_distribution():
    random = np.random.default_rng(0)
    sets = [anchor_set(21, random) for _ in range(10_000)]
    counts, wanted = Counter(len(set(one)) for one in sets), 1 / np.arange(2, 9)
    assert sorted(counts) == list(range(2, 9))
    assert [counts[k] / len(sets) for k in range(2, 9)] == pytest.approx(wanted / wanted.sum(), abs=0.012)
    assert np.mean([(one[0], one[-1]) == (0, 20) for one in sets]) == pytest.approx(0.905, abs=0.01)
    interior = np.bincount(np.concatenate(sets))[1:-1]
    assert len(interior) == 19 and interior == pytest.approx(interior.mean(), rel=0.1)


def test_training_on_the_ends_shows_no_other_anchor():
    def anchors(kind):
        windows = AnchoredWindows(shots(1), 13, kind)
        examples = (windows.example(0, np.random.default_rng(seed)) for seed in range(40))
        return {(one["length"], *one["anchors"].nonzero()[:, 0].tolist()) for one in examples}

    assert anchors("ends") == {(9, 0, 8), (13, 0, 12)} and len(anchors("random")) > 20
