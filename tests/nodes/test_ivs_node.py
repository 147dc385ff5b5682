"""WanAnchoredSynth with a trained checkpoint, on a real ComfyUI."""

from host import draft, up_to, wire

from aia_core.runtime.fetch import sha256_of
from tests.training.small import train_on_noise, write_backbone

WIDGETS = {"steps": 2, "cfg": 1.0, "plan": False, "tau": 0.0, "budget": 2, "guard": 3, "framing": "head"}
WIDGETS |= {"longest_pass": 41, "crop": 480, "sampler": "euler", "scheduler": "simple"}


def with_wan(**inputs):
    prompt = draft(LoadClip={"frames": 5}, AIALoop={"budget": 2})
    node = prompt[wire(prompt, "WarpAnchoredSynth")[0]]
    node["class_type"], node["inputs"] = "WanAnchoredSynth", {**node["inputs"], **WIDGETS, **inputs}
    return prompt


def test_a_checkpoint_needs_none_of_vace_s_wires(host, tmp_path):
    trained = train_on_noise(write_backbone(tmp_path / "backbone"), tmp_path / "run", 4, 1)
    file = host.base / "models" / "aia" / trained.name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(trained.read_bytes())
    try:
        certificate = host.certificate(host.run(with_wan(checkpoint=file.name, pose_strength=0.5)))
    finally:
        file.unlink()
    settings = certificate["settings"]
    assert settings["engine"] == "ivs" and sha256_of(trained) in {model["sha256"] for model in certificate["models"]}
    assert [settings["engine_settings"][name] for name in ("crop", "steps", "pose_strength")] == [32, 2, 0.5]


def test_without_either_it_says_what_to_connect(host):
    assert host.run(up_to("WanAnchoredSynth", with_wan())).error.startswith("model is not connected")
