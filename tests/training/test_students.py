"""`aia train student`, and E3, E4 and E7 from footage to report, on tiny seeded weights."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from footage import sample_frames, sample_portrait, scaled, write_video
from PIL import Image
from safetensors.torch import load_file

from aia_core import registry
from aia_core.cli.main import main
from aia_core.errors import InputError, RefusedError
from aia_core.experiments import run
from aia_core.experiments.material import Material
from aia_core.factory.people.uses import noted_uses
from aia_core.factory.store import Store
from aia_core.output.verify import verify
from aia_core.provenance import screen
from aia_core.runtime.fetch import sha256_of
from aia_core.runtime.progress import silent
from aia_core.settings import Design, Schedule, Settings, StudentConfig
from aia_core.synthesizers.ivs.checkpoint import open_checkpoint
from aia_core.training.coherence import chunk_weights, similarities
from aia_core.training.curriculum import Curriculum, Unsteady
from aia_core.training.student import StudentTask
from aia_core.training.student_pairs import StudentPairs, segments_in


@pytest.fixture(scope="module")
def training(clips, backbone, consent, tmp_path_factory):
    root = tmp_path_factory.mktemp("students")
    shutil.copytree(clips, root / "clips")
    write_video(root / "clips" / "held.mp4", [scaled(frame, 128) for frame in sample_frames()[1:19:2]])
    (root / "faces").mkdir()
    for name, side in (("held", 200), ("seen", 224)):
        Image.fromarray(scaled(sample_portrait(), side)).save(root / "faces" / f"{name}.png")
    config = StudentConfig(
        Design(str(backbone), 32, 9, 2), Schedule(2, 2, learning_rate=0.01, device="cpu"), generations=2
    )

    def experiment(output, **changes):
        settings, judge = Settings(budget=3, guard=1, steps=1, **changes), registry.encoder("dlib", "cpu")
        given = {"config": config, "work": root / "work", "judge": judge}
        return run.run(["e3", "e4", "e7"], Material(root, consent, consent), root / output, settings, **given)

    experiment("results")
    return SimpleNamespace(root=root, work=root / "work", experiment=experiment)


def certificate(training, data):
    (file,) = training.work.glob(f"pairs/{data}/pairs/*/certificate.json")
    return json.loads(file.read_bytes())


def student(training, name):
    return training.work / "students" / name / "student.safetensors"


def test_each_writes_a_report_that_claims_nothing_from_one_clip(training):
    for name, count in (("e3", 2), ("e4", 4), ("e7", 4)):
        folder = training.root / "results" / name
        report = (folder / "report.md").read_text(encoding="utf-8")
        assert "is not shown" in report and "is supported" not in report and "nan" not in report
        assert (folder / "measurements.csv").read_text(encoding="utf-8").count('"held.mp4","all"') == count


def test_the_arms_differ_as_the_paper_says(training):
    stock, aia, plain = (certificate(training, name)["settings"] for name in ("stock", "aia", "plain"))
    assert (stock["loop"]["budget"], aia["loop"]["budget"]) == (2, 3)
    assert stock["texture"] == aia["texture"] != plain["texture"] == []
    weighted, control = (student(training, f"aia-{stage}-irl") for stage in ("with", "without"))
    assert len({json.loads(file.with_name("run.json").read_bytes())["step"] for file in (weighted, control)}) == 1
    assert not torch.equal(load_file(weighted)["source.weight"], load_file(control)["source.weight"])


def test_a_student_s_pairs_and_samples_are_its_own_and_are_marked(training):
    for name in ("aia", "plain"):
        made = certificate(training, f"{name}-2")
        assert made["settings"]["swapper"] == made["settings"]["engine"] == "student"
        assert sha256_of(student(training, name)) in {model["sha256"] for model in made["models"]}
        assert bool(made["settings"]["texture"]) == (name == "aia")
    assert verify(next(training.work.glob("pairs/plain-2/pairs/*"))).passed
    assert verify(training.work / "samples" / "aia").passed


def test_a_student_has_seen_no_held_out_file(training):
    seen = {record["sha256"] for record in open_checkpoint(student(training, "aia-2"), "student").card.consent}
    assert seen == {sha256_of(training.root / file) for file in ("clips/turn.mp4", "faces/seen.png")}


def test_a_work_folder_is_not_mixed_with_other_settings(training):
    with pytest.raises(InputError, match="other footage or settings"):
        training.experiment("again", seed=1)


def test_each_direction_has_the_photo_and_the_embedding_of_its_target(training, monkeypatch):
    data = training.work / "pairs" / "aia"
    encoder = registry.encoder(Store(data).encoder(), "cpu")
    pairs = StudentPairs(segments_in(data, None, encoder, 96, silent, print), 9)
    to_b, to_a = (pairs.example(index, np.random.default_rng(0)) for index in range(2))
    assert torch.equal(to_b["source"], to_a["target"]) and torch.equal(to_b["target"], to_a["source"])
    for own, other in ((to_b, to_a), (to_a, to_b)):
        for part in ("photo", "target"):
            pictures = (one[part].reshape(-1, 3, 96, 96)[:1] for one in (own, other))
            near, far = (similarities(picture, own["embedding"], encoder) for picture in pictures)
            assert near > far
    monkeypatch.setattr(screen, "score", lambda rgb: 1.0)
    with pytest.raises(RefusedError, match="sexual content"):
        segments_in(data, None, encoder, 96, silent, print)


def test_a_generated_frame_that_failed_is_no_target_and_forget_can_name_the_student(training):
    data = training.work / "pairs" / "aia"
    (segment,) = segments_in(data, None, registry.encoder(Store(data).encoder(), "cpu"), 32, silent, print)
    pairs = StudentPairs([replace(segment, frames=segment.frames[:9], valid=torch.arange(9) != 3)], 9)
    task = StudentTask(None, None, 0)
    weights = [task.weights(pairs.example(side, np.random.default_rng(0)), None).tolist() for side in range(2)]
    assert weights == [[1, 0, 1], [1, 1, 1]]
    assert ("checkpoint", student(training, "aia")) in noted_uses(Store(data), [segment.pair])


def test_the_command_resumes_exactly_and_refuses_what_does_not_fit(training, tmp_path, capsys):
    def train(folder, *more):
        data, start = training.work / "pairs" / "aia", student(training, "aia")
        return main(["train", "student", str(data), "-o", str(tmp_path / folder), "--start", str(start), *more])

    assert train("a", "--epochs", "2") == train("b", "--epochs", "1") == train("b", "--epochs", "2") == 0
    assert sha256_of(tmp_path / "a" / "student.safetensors") == sha256_of(tmp_path / "b" / "student.safetensors")
    assert train("c", "--crop", "64") == 2 and "another crop" in capsys.readouterr().err


def segments(*accepted):
    return [SimpleNamespace(accepted=bool(one), variance=place % 3) for place, one in enumerate(accepted)]


@pytest.mark.parametrize(("epoch", "hardest", "real"), [(0, 1, 0), (2, 4, 0.25), (3, 6, 0.375)])
def test_the_curriculum_goes_from_easy_and_synthetic_to_hard_and_real(epoch, hardest, real):
    config, random = Curriculum(segments(1, 1, 0, 0, 0, 0, 0, 0), 4), np.random.default_rng(0)
    numbers, sides = np.divmod(config(4000, epoch, random), 2)
    assert set(numbers) == set(range(hardest + 1)) and sides.mean() == pytest.approx(real, abs=0.03)
    assert sorted(replace(config, epochs=epoch)(16, epoch, random)) == list(range(16))


def test_re_weighting_takes_the_unsteady_pairs_and_the_chunks_least_like_the_photo():
    order = Unsteady(segments(1, 1, 1, 1))(8, 0, np.random.default_rng(0))
    assert sorted(order) == [2, 2, 3, 3, 4, 4, 5, 5]
    weights = chunk_weights(torch.tensor([1, 1, 1, 0.5, 0.5, *[0.2] * 4]))
    assert weights.tolist() == pytest.approx([0.4, 0.6, 2])
