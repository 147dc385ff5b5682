"""`aia headswap` and `aia measure`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from aia_core.cli.main import main
from aia_core.media.photo import read_photo
from aia_core.provenance import screen
from aia_core.provenance.detection import in_picture
from aia_core.training.head_measures import INCEPTION

CONSENT = ["--consent", "synthetic"]


@pytest.fixture(scope="module")
def written(sample_face, sample_clip, tmp_path_factory):
    """Made in a process of its own, which also tells what it imported."""
    path = tmp_path_factory.mktemp("out") / "swap.png"
    code = "import sys; from aia_core.cli.main import main; print(main(sys.argv[1:]), 'diffusers' in sys.modules)"
    command = [sys.executable, "-c", code, "headswap", sample_face, sample_clip, "-o", path, *CONSENT]
    command += ["--matte", path.with_name("matte.png")]
    return path, subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_png_is_marked_signed_and_unchanged_outside_the_mask(written, sample_clip):
    path, printed = written
    assert "Draft" in printed and printed.endswith("0 False\n")
    result, body = read_photo(path), read_photo(sample_clip)
    outside = read_photo(path.with_name("matte.png"))[..., 0] == 0
    assert 0.05 < outside.mean() < 0.9 and np.array_equal(result[outside], body[outside])
    assert in_picture(result).found and b"c2pa" in path.read_bytes()


@pytest.mark.parametrize(
    ("pictures", "more", "words"),
    [
        (("nobody", "body"), CONSENT, "no face was found in"),
        (("head", "nobody"), CONSENT, "no face was found in"),
        (("head", "body"), ["--head-consent", "self"], "consent is needed from the person in BODY"),
        (("head", "body"), [*CONSENT, "--head-expires", "2001-01-01"], "expired"),
        (("head", "body"), [*CONSENT, "--matte", "matte.jpg"], "ends in .png"),
        (("head", "body"), [*CONSENT, "--resolution", "100"], "a multiple of 64"),
        (("head", "body"), [*CONSENT, "--model", "best"], "use draft, refine, or"),
        (("head", "body"), [*CONSENT, "--model", __file__], "is not an AHS checkpoint"),
        (("head", "body"), [*CONSENT, "--model", "refine"], "put a copy of it at ahs/inpainting"),
    ],
)
def test_bad_input_gets_one_line(photos, tmp_path, capsys, monkeypatch, pictures, more, words):
    monkeypatch.setenv("AIA_SOURCES", "index")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert main(["headswap", *(str(photos[name]) for name in pictures), "-o", str(tmp_path / "a.png"), *more]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and not list(tmp_path.glob("*.png"))


def test_it_overwrites_nothing_and_obeys_the_screen(photos, tmp_path, capsys, monkeypatch):
    before, command = photos["body"].read_bytes(), ["headswap", str(photos["head"]), str(photos["body"]), *CONSENT]
    assert main([*command, "-o", str(photos["body"])]) == 2 and photos["body"].read_bytes() == before
    monkeypatch.setattr(screen, "score", lambda rgb: 0.99 if len(rgb) == 224 else 0.0)
    assert main([*command, "-o", str(tmp_path / "a.png")]) == 2
    assert "sexual content" in capsys.readouterr().err and not list(tmp_path.iterdir())


class MeanColour(torch.nn.Module):
    def forward(self, levels: torch.Tensor, return_features: bool = False):
        return levels.mean((2, 3))


@pytest.mark.filterwarnings("ignore:.*jit")
def test_measures_tell_a_swap_from_no_swap(photos, tmp_path, capsys, tiny_weights, monkeypatch):
    results = {"pasted": "head", "untouched": "body", "failed": "nobody"}
    for name, result in results.items():
        for role, picture in {"head": "head", "body": "body", "result": result}.items():
            (tmp_path / role).mkdir(exist_ok=True)
            shutil.copy(photos[picture], tmp_path / role / f"{name}.png")
    torch.jit.script(MeanColour()).save(tiny_weights / INCEPTION)
    assert main(["measure", str(tmp_path)]) == 0
    scores = json.loads(capsys.readouterr().out)
    pasted, untouched = scores["pairs"]["pasted"], scores["pairs"]["untouched"]
    assert (pasted["identity"], pasted["clip_i"]) == pytest.approx((1, 1), abs=1e-4) and pasted["orientation"] > 5
    assert (
        untouched["orientation"] == untouched["expression"] == 0
        and untouched["identity"] < untouched["identity_to_body"]
    )
    assert scores["no_face"] == ["failed"] and scores["mean"]["fid"] > 0 and untouched["clip_i"] < pasted["clip_i"]
