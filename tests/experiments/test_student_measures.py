"""The students' measures and verdicts, on cases whose answers are known."""

import numpy as np
import pytest
import torch
from scipy import linalg
from scipy.spatial.transform import Rotation

from aia_core.experiments import e3, e4, e7, fvd
from aia_core.experiments.measures import MEASURES, expression_errors, pose_errors
from aia_core.geometry.landmarks import LIPS
from aia_core.geometry.topology import mean_shape
from aia_core.ops.frechet import frechet


def test_pose_and_expression_are_told_apart_from_each_other_and_from_shape():
    face = 100 * mean_shape()
    turned, opened = face @ Rotation.from_euler("y", 12, degrees=True).as_matrix(), face.copy()
    opened[list(LIPS), 1] += 5
    assert pose_errors([face] * 2, [turned, opened]) == pytest.approx([12, 0], abs=1e-3)
    assert expression_errors([face] * 2, [face, turned]) == pytest.approx([0, 0], abs=1e-6)
    assert expression_errors([face] * 2, [opened] * 2) == pytest.approx([0, 0], abs=1e-6)
    assert all(1 < error < 2.5 for error in expression_errors([face] * 2, [face, opened]))


def test_the_frechet_distance_is_the_usual_formula_s():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(30, 4)), 1 + random.normal(size=(20, 4)) @ random.normal(size=(4, 4))
    first, second = np.cov(a.T), np.cov(b.T)
    spread = np.trace(first + second - 2 * linalg.sqrtm(first @ second).real)
    assert frechet(a, b) == pytest.approx(np.square(a.mean(0) - b.mean(0)).sum() + spread)


class Brightness(torch.nn.Module):
    def forward(self, x, rescale: bool, resize: bool, return_features: bool):
        return x.mean((2, 3, 4))


def test_fvd_runs_only_where_its_weights_are(tmp_path, monkeypatch):
    monkeypatch.setattr("aia_core.runtime.fetch.model_folders", lambda: [tmp_path])
    red = [np.full((fvd.SIDE, fvd.SIDE, 3), (255, 0, 0), np.uint8)] * 40
    assert fvd.features(red, "cpu") == []
    torch.jit.script(Brightness()).save(tmp_path / fvd.I3D.name)
    assert np.array_equal(fvd.features(red, "cpu"), [[1, -1, -1]] * 2)


def marked(stratum="all", **given):
    """Four clips that differ a little. The numbers among `given` are measures, and the rest are labels."""
    values = dict.fromkeys([*MEASURES, "detail", "fvd"], 1.0) | given
    return [
        {"clip": str(n), "stratum": stratum}
        | {name: value * (1 + n / 100) if isinstance(value, float) else value for name, value in values.items()}
        for n in range(4)
    ]


def verdicts(module, *groups):
    found = module.conclude([row for rows in groups for row in rows], {}).verdicts
    return [next(word for word in ("supported", "contradicted", "not shown") if word in line) for line in found]


def test_e3_reads_each_claim_the_right_way_round():
    stock = [marked(stratum, pairs="stock") for stratum in ("all", "generic", "profile")]
    aia = marked(pairs="aia", identity=1.2, variance=2.0), marked("profile", pairs="aia", identity=1.5)
    assert verdicts(e3, *stock, *aia, marked("generic", pairs="aia", pose=1.05, expression=1.5)) == [
        *("supported", "contradicted"),
        *("supported", "not shown", "not shown"),
        *("supported", "contradicted", "supported"),
    ]


def test_e4_compares_the_two_benefits():
    without = (marked(pairs=mint, irl="without") for mint in ("stock", "aia"))
    stock = marked(pairs="stock", irl="with", identity=1.3, variance=0.9)
    aia = marked(pairs="aia", irl="with", identity=1.1, variance=0.5)
    assert verdicts(e4, *without, stock, aia) == ["supported", "contradicted"]


@pytest.mark.parametrize(("kept", "bare", "word"), [(-0.01, -0.3, "supported"), (-0.3, 0.1, "contradicted")])
def test_e7_reads_the_slope_over_generations(kept, bare, word):
    arms = {"with": kept, "without": bare}
    rows = (marked(texture=arm, generation=n, detail=n * slope) for arm, slope in arms.items() for n in (1, 2, 3))
    assert verdicts(e7, *rows) == [word] * 2
