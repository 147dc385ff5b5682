import json
import shutil

import numpy as np
import pytest
import torch
from batches import QUICK, pairs_of, third_person
from footage import backdrop, pasted, sample_frames, scaled, write_video
from PIL import Image
from torch.utils.data import DataLoader

from aia_core.errors import InputError
from aia_core.factory import batch
from aia_core.factory.dataset import Quadruplets
from aia_core.factory.loading.crops import steady_squares, without_streaks
from aia_core.factory.review.decisions import decide
from aia_core.geometry.box import Box


@pytest.fixture(scope="module")
def moving(tmp_path_factory):
    """One pair of a whole clip, in which the face crosses the frame, and a photo that is cut close."""
    folder = tmp_path_factory.mktemp("moving")
    frames = [pasted(backdrop(320, 200), scaled(rgb, 176), 8 * n, 12) for n, rgb in enumerate(sample_frames()[:12])]
    write_video(folder / "clip.mp4", frames)
    Image.fromarray(third_person()[40:330, 90:310]).save(folder / "tight.png")
    (folder / "rows.csv").write_text("clip,face,consent,budget,texture\nclip.mp4,tight.png,synthetic,2,no")
    assert batch.run(folder / "rows.csv", folder / "set", QUICK).minted.total() == 1
    return folder / "set"


def test_whole_frames_come_in_both_directions_with_flagged_pairs_last(reference):
    data = Quadruplets(reference)
    samples = list(data)
    assert [one["verdict"] for one in samples] == ["accepted"] * data.certified + ["flagged"] * (8 - data.certified)
    there, back = [sample for sample in samples if len(sample["source"]) == 3][:2]
    real = torch.from_numpy(np.stack([scaled(frame, 224) for frame in sample_frames()[1:4]])).permute(0, 3, 1, 2)
    assert (there["direction"], back["direction"]) == ("to_generated", "to_real")
    assert torch.equal(there["source"], real) and torch.equal(back["target"], real)
    assert torch.equal(there["target"], back["source"])
    change, inside = (there["target"].float() - real).abs().mean(1, keepdim=True), there["matte"] > 127
    assert change[inside].mean() > 2 * change[~inside].mean()


def test_unequal_pairs_batch_with_the_default_collate_and_workers(data_set):
    for folder in (data_set / "pairs").iterdir():
        decide(folder, "accepted")
    data = Quadruplets(data_set, "train", frames=5, size=32)
    batches = list(DataLoader(data, batch_size=4, num_workers=2))
    assert [one["target"].shape for one in batches] == [(4, 5, 3, 32, 32)] * 2
    assert (batches[0]["identity"].shape, batches[0]["matte"].shape) == ((4, 3, 32, 32), (4, 5, 1, 32, 32))
    valid = torch.cat([one["valid"] for one in batches])
    assert valid[:, 0].any() and not valid[:, 3:].any()
    uncached = Quadruplets(data_set, "train", frames=5, size=32, cache_gb=0)
    assert any((data_set / "cache").glob("*/*.npy"))
    assert all(torch.equal(data[n]["source"], uncached[n]["source"]) for n in range(8))


def test_windows_follow_the_face_and_depend_only_on_seed_and_epoch(moving):
    def starts(**options):
        data = Quadruplets(moving, None, 3, 64, **options)
        return [data.set_epoch(epoch) or data[0]["start"] for epoch in range(8)]

    assert starts() == starts(cache_gb=0) != starts(seed=1) and len(set(starts())) > 2
    matte = Quadruplets(moving, None, 12, 64)[0]["matte"][:, 0].float()
    centres = (matte.sum(1) * torch.arange(64)).sum(1) / matte.sum((1, 2))
    assert (centres - 32).abs().max() < 6 and centres.diff().abs().max() < 1.5


def test_a_steady_crop_drops_jitter_and_keeps_up_with_a_pan():
    noise = np.random.default_rng(0).normal(0, 2, 60)
    squares = steady_squares([[5 * n + noise[n], 50, 40, 0] for n in range(60)] + [None], [list(range(60))])
    xs = np.array([square.x for square in squares])
    assert np.abs(xs[:60] - 5 * np.arange(60)).max() < 4 and np.diff(xs[:60]).std() < 0.4 and xs[60] == xs[59]


def test_the_real_reference_is_no_frame_of_the_window(moving, reference):
    whole, data = (Quadruplets(moving, None, frames, 64, direction="to_real") for frames in (12, 5))
    assert whole[0]["identity_in_window"]
    for epoch in range(6):
        data.set_epoch(epoch)
        sample = data[0]
        differences = (sample["target"].float() - sample["identity"]).abs().mean((1, 2, 3))
        assert not sample["identity_in_window"] and differences.min() > 1
    # These takes leave out their clip's first frame. The other is a whole clip of one frame.
    found = {len(one["target"]): one["identity_in_window"] for one in Quadruplets(reference, direction="to_real")}
    assert found == {3: False, 1: True}


def test_a_tight_photo_gets_no_streaks(moving):
    photo = Quadruplets(moving, None, 1)[0]["identity"].int()
    for lines in (photo.transpose(0, 1), photo.transpose(0, 2)):
        lit = lines[lines.flatten(1).any(1)]
        assert lit.diff(dim=0).flatten(1).any(1).all()
    assert np.array_equal(without_streaks(Box(-9, -4, 420, 300).cut(third_person())), third_person()[:296])


def test_frames_that_failed_or_show_a_are_not_valid(moving, tmp_path):
    folder = shutil.copytree(moving, tmp_path / "set")
    (file,) = folder.glob("pairs/*/certificate.json")
    certificate = json.loads(file.read_bytes())
    certificate["verdict"], certificate["pulse"]["limit"], certificate["spectral"]["epsilon"] = "flagged", 99, None
    certificate["expression"]["limit"], certificate["untracked"] = 9, [7]
    certificate["identity"] |= {"tau": 0.5, "scores": [0.9] * 12, "source_scores": [0.1] * 12}
    certificate["identity"]["scores"][2], certificate["identity"]["source_scores"][4] = 0.4, 0.95
    file.write_text(json.dumps(certificate))
    batch.run(moving.parent / "rows.csv", folder)
    assert (~Quadruplets(folder, None)[0]["valid"]).nonzero().flatten().tolist() == [2, 4, 7]
    decide(file.parent, "accepted")
    assert (~Quadruplets(folder, None)[0]["valid"]).nonzero().flatten().tolist() == [4, 7]


def test_filters(reference, data_set):
    def pairs(**filters):
        return [sample["pair"] for sample in Quadruplets(data_set, frames=1, **filters)]

    flagged = pairs_of(reference)[2]
    assert pairs(verdict="flagged", direction="to_real").count(flagged) == 1 and flagged not in pairs(
        verdict="accepted"
    )
    assert len(pairs(pose=["frontal", "three-quarter"], min_score=0.5)) == 8
    assert pairs(pose="profile") == pairs(min_score=1) == []
    for wrong in ({"pose": "side"}, {"size": 64, "frames": None}, {"frames": 0}, {"split": "val"}):
        with pytest.raises(InputError):
            Quadruplets(data_set, **wrong)
