"""Where studio models are found, what is said when they are not, and how they share a GPU."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from aia_core import registry
from aia_core.errors import MissingAssetError
from aia_core.runtime import assets, fetch, sessions
from tests.runtime.studio import graphs


@pytest.fixture
def nowhere(tmp_path, monkeypatch):
    """An empty cache, and no other model folder."""
    monkeypatch.setenv("AIA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(fetch, "model_folders", lambda: [tmp_path / "models", tmp_path / "cache"])
    monkeypatch.setenv("AIA_SOURCES", "none")
    return tmp_path


@pytest.mark.parametrize(
    ("asset", "place"),
    [
        (assets.SCRFD, "models/insightface/models/buffalo_l/det_10g.onnx"),
        (assets.INSWAPPER, "models/insightface/inswapper_128.onnx"),
        (assets.HYPERSWAP, "models/hyperswap/hyperswap_1a_256.onnx"),
        (assets.DWPOSE, "custom_nodes/comfyui_controlnet_aux/ckpts/yzd-v/DWPose/dw-ll_ucoco_384.onnx"),
    ],
)
def test_another_tools_file_is_used_and_known_by_its_own_hash(asset, place, nowhere):
    (nowhere / "models").mkdir()
    (nowhere / place).parent.mkdir(parents=True)
    (nowhere / place).write_bytes(b"abc")
    assert fetch.fetch(asset).resolve() == (nowhere / place).resolve()
    assert fetch.as_found(asset).sha256.startswith("ba7816bf8f01")


def test_a_file_in_our_own_cache_must_match_its_pin(nowhere):
    graphs.encoder(nowhere / "cache" / assets.ARCFACE.name)
    with pytest.raises(MissingAssetError, match="damaged"):
        registry.encoder("arcface", "cpu")


def test_a_member_of_a_publishers_zip_is_unpacked_and_checked(nowhere, monkeypatch):
    with zipfile.ZipFile(nowhere / "buffalo_l.zip", "w") as archive:
        archive.writestr(assets.SCRFD.name, b"abc")
    monkeypatch.setenv("AIA_SOURCES", "all")
    monkeypatch.setattr(fetch, "_retrieve", lambda url, sha256, target: nowhere / target.name)
    with pytest.raises(MissingAssetError, match="SHA-256 differs"):
        fetch.fetch(assets.SCRFD)
    assert fetch.fetch(replace(assets.SCRFD, sha256="")).read_bytes() == b"abc"


def test_a_missing_model_says_where_to_get_it_and_a_missing_body_is_none(nowhere):
    with pytest.raises(MissingAssetError, match=r"buffalo_l\.zip.*AIA_MODELS"):
        registry.swapper("inswapper")
    assert registry.body("cpu") is None


def test_a_broken_file_is_named_at_once(nowhere):
    (nowhere / "models").mkdir()
    (nowhere / "models" / assets.ARCFACE.name).write_text("<html>")
    with pytest.raises(MissingAssetError, match=r"w600k_r50\.onnx cannot be loaded"):
        registry.encoder("arcface", "cpu")


def test_a_missing_runtime_says_which_to_install(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingAssetError, match="pip install onnxruntime-gpu"):
        registry.encoder("arcface", "cpu")


def test_a_gpu_model_asks_the_host_for_room_and_gives_it_back(models, monkeypatch, caplog):
    asked, on_cpu, real = [], sessions.net(assets.ARCFACE, "cpu").session, sessions.open_session
    monkeypatch.setattr(sessions, "_hosts", [])
    monkeypatch.setattr(sessions, "open_session", lambda file, device: real(file, "cpu"))
    sessions.make_room_with(lambda size, device: asked.append(str(device)))
    net = sessions.net(assets.ARCFACE, "cuda:1")
    first = net.session
    assert asked == ["cuda:1"] and "runs on the CPU" in caplog.text
    sessions.release()
    assert net.session is not first and asked == ["cuda:1"] * 2
    assert sessions.net(assets.ARCFACE, "cpu").session is on_cpu


def test_an_embedded_mint_imports_none_of_the_optional_libraries(sample_clip, sample_face, tmp_path):
    script = (
        "import sys; from aia_core.cli.main import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'onnx', 'onnxruntime', 'diffusers', 'transformers', 'safetensors', 'peft'} & sys.modules.keys()"
    )
    mint = ["mint", sample_clip, sample_face, "-o", tmp_path / "mint", "--consent", "synthetic", "--frames", "3"]
    subprocess.run([sys.executable, "-c", script, *mint], check=True)


def test_a_certificate_is_checked_with_the_sface_that_scored_it(models):
    for asset in (assets.SFACE, assets.SFACE_FULL):
        assert [model.name for model in registry.certified_encoder("sface", [asset.name]).models] == [asset.name]
