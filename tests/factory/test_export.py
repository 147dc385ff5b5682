import hashlib
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from batches import QUICK, pairs_of
from footage import sample_frames, scaled, write_video

from aia_core.cli.main import main
from aia_core.factory import batch
from aia_core.factory.people.uses import noted_uses
from aia_core.factory.review.decisions import decide
from aia_core.factory.store import Store
from aia_core.media.clip import open_clip
from aia_core.output.verify import verify
from aia_core.provenance import credentials


@pytest.fixture(scope="module")
def exported(inputs, reference, tmp_path_factory):
    """Of four pairs, the first has expired, the second has a later release, and the fourth was rejected in review."""
    folder = shutil.copytree(inputs, tmp_path_factory.mktemp("export") / "inputs")
    data, manifest, names = shutil.copytree(reference, folder / "set"), folder / "manifest.csv", pairs_of(reference)
    manifest.write_text(manifest.read_text("utf-8").replace("2999", "2020").replace("release 2", "later"), "utf-8")
    batch.run(manifest, data)
    decide(data / "pairs" / names[3], "rejected")
    assert main(["export", str(data), "-o", str(folder / "shards"), "--shard-mb", "0.01"]) == 0
    assert list(noted_uses(Store(data), names[1:2])) == [("export", folder / "shards")]
    return folder / "shards", names[1:3]


def unpacked(shards, folder):
    for shard in shards.glob("*/*.tar"):
        with tarfile.open(shard) as tar:
            tar.extractall(folder, filter="data")
    return folder


def frames(*clip):
    return np.stack(list(open_clip(*clip).frames()))


def test_webdataset_reads_the_pairs_in_service_with_their_latest_consent(exported):
    webdataset, (shards, names) = pytest.importorskip("webdataset"), exported
    urls = [str(path) for path in sorted(shards.glob("train/*.tar"))]
    samples = {one["__key__"]: one for one in webdataset.WebDataset(urls, shardshuffle=False).decode("rgb8")}
    assert len(urls) == 2 and samples.keys() == set(names)
    sample = samples[names[0]]
    assert sample["json"]["consent"][0]["reference"] == "later" and len(sample["json"]["valid"]) == 3
    assert sample["a.png"].shape[2] == 3 and json.loads(sample["certificate.txt"])["frames"] == 3


def test_hugging_face_datasets_reads_the_folder(exported, tmp_path, monkeypatch):
    datasets, (shards, names) = pytest.importorskip("datasets"), exported
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    data = datasets.load_dataset(str(shards), split="train", cache_dir=str(tmp_path))
    assert set(data["__key__"]) == set(names)
    for video in ("real.mp4", "swap.mp4", "matte.mp4"):
        data = data.cast_column(video, datasets.Video(decode=False))
    for sample in data:
        assert (
            sample["swap.mp4"]["bytes"] == (shards.parent / "set/pairs" / sample["__key__"] / "swap.mp4").read_bytes()
        )
        assert sample["b.png"].mode == "RGB" and sample["json"]["consent"][1]["basis"] == "synthetic"


def test_marks_go_along_and_nothing_private_does(exported, inputs, reference, tmp_path):
    (shards, (name, _)), files = exported, unpacked(exported[0], tmp_path)
    assert verify(files / f"{name}.swap.mp4").outcome == "marked as AI-generated"
    signed = credentials.read(files / f"{name}.swap.mp4", None).statement["certificate_sha256"]
    assert signed == hashlib.sha256((files / f"{name}.certificate.txt").read_bytes()).hexdigest()
    assert np.array_equal(frames(files / f"{name}.real.mp4"), frames(inputs / "first.mp4", 1))
    stored = json.loads((reference / "pairs" / name / "embeddings.json").read_bytes())["a"]["dlib"]
    everything = b"".join(path.read_bytes() for path in shards.rglob("*.*"))
    assert not any(word.encode() in everything for word in (str(stored[:3])[1:-1], "first.mp4", str(shards.parent)))
    assert "| Left out: rejected in review | 1 |" in (shards / "README.md").read_text("utf-8")


def test_a_format_1_set_is_exported_without_its_embeddings(tmp_path):
    data = shutil.copytree(Path(__file__).parents[1] / "released" / "data" / "set", tmp_path / "set")
    assert main(["export", str(data)]) == 0
    (certificate,) = unpacked(tmp_path / "set_shards_00001", tmp_path / "files").glob("*.certificate.txt")
    assert b"embedding" not in certificate.read_bytes() and json.loads(certificate.read_bytes())["frames"] == 3


def test_png_frames_become_a_signed_video_and_a_yuv_clip_keeps_its_colours(inputs, tmp_path):
    clip = write_video(
        tmp_path / "clip.mp4", [scaled(sample_frames()[0], 224)], pixels="yuv420p", tags={"colorspace": 1}
    )
    (tmp_path / "rows.csv").write_text(f"clip,face,consent,format\nclip.mp4,{inputs}/third.png,synthetic,png")
    batch.run(tmp_path / "rows.csv", tmp_path / "set", QUICK)
    assert main(["export", str(tmp_path / "set"), "-o", str(tmp_path / "shards")]) == 0
    (name,), files = pairs_of(tmp_path / "set"), unpacked(tmp_path / "shards", tmp_path / "files")
    assert credentials.read(files / f"{name}.swap.mp4", None).synthetic
    assert np.array_equal(frames(files / f"{name}.swap.mp4"), frames(tmp_path / "set" / "pairs" / name / "swap"))
    assert np.array_equal(frames(files / f"{name}.real.mp4"), frames(clip))
