"""`aia doctor` finds what is wrong and says how to fix it."""

import sys

from aia_core.cli.main import main
from aia_core.runtime import assets, checkup, fetch


def test_a_sound_installation_passes_and_names_its_provider_and_files(models, capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert "running on C" in report and f"{models / 'insightface' / 'inswapper_128.onnx'}, which is not" in report


def test_a_gpu_that_onnx_runtime_does_not_use_is_a_problem(monkeypatch):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(checkup, "_installed", lambda names: {"onnxruntime": "1"})
    finding = checkup._runtime("cuda")
    assert (finding.state, finding.fix) == ("problem", "pip uninstall -y onnxruntime, then pip install onnxruntime-gpu")


def test_builds_that_overwrite_each_other_are_a_problem(monkeypatch):
    monkeypatch.setattr(checkup, "_installed", lambda names: dict.fromkeys((names[0], names[-1]), "1"))
    monkeypatch.delattr("cv2.ximgproc", raising=False)
    assert checkup._runtime("cpu").state == "problem"
    assert checkup._opencv().fix.endswith("then pip install opencv-contrib-python")


def test_a_damaged_model_fails_and_a_missing_extra_does_not(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fetch, "model_folders", lambda: [tmp_path])
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["doctor"]) == 0
    assert "absent  onnxruntime: not installed" in capsys.readouterr().out
    (tmp_path / assets.FACE_MESH.name).write_bytes(b"half")
    assert main(["doctor"]) == 1
    assert "fix: delete it" in capsys.readouterr().out
