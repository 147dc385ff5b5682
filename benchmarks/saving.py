"""What saving does to each score, whether the loop's `accepted` holds, and whether the gate sees a blurred face."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import CONSENT, Footage, row, run

from aia_core import gate, pipeline, registry, steps
from aia_core.output.save import save
from aia_core.output.trial import saved_versions
from aia_core.output.verdict import verdict_of
from aia_core.runtime.progress import silent
from aia_core.settings import Settings
from aia_core.types.mint import Mint, Policy

FRAMES, PHOTOS = 8, 2
SHOTS = {
    "woman_smiling_backlit": 8,
    "man_glasses_expressive_talking": 20,
    "man_beard_turns_away": 0,
    "man_phone_profile_dark": 30,
    "man_singing_guitar": 100,
    "woman_hand_over_face": 0,
    "two_men_cuts_and_a_llama": 60,
    "man_teal_suit_cuts_profile": 34,
}


_mints: list[Mint] = []


def mints(footage: Footage) -> list[Mint]:
    """With two anchors each, and scored by both embedded encoders."""
    names, settings = footage.names("faces"), Settings(encoder="sface", further=("dlib",), budget=2)
    for place, (name, start) in enumerate({} if _mints else SHOTS.items()):
        clip = gate.load_clip(footage.clip(name), CONSENT, start, FRAMES)
        tracked = steps.track(clip, registry.tracker("sface", "cpu"), "largest")
        photos = (footage.identity(names[(place + 3 * photo) % len(names)]) for photo in range(PHOTOS))
        _mints.extend(pipeline.make(tracked, identity, settings) for identity in photos)
    return _mints


def readings(mint: Mint) -> dict[str, list[float]]:
    """Scored afresh, since the loop may have put a saved score in a frame's place."""
    scores = mint.with_scores(sorted(mint.patches), mint.recipe.referees.values(), silent).scores
    found = {channel: [score.value for _, score in sorted(own.items())] for channel, own in scores.items()}
    return found | {"identity by dlib": [score.notes["dlib"] for _, score in sorted(scores["identity"].items())]}


def moves(footage: Footage) -> None:
    """Each frame's score once marked and encoded, less its score before."""
    changes: dict[str, list[float]] = defaultdict(list)
    for mint in mints(footage):
        before, after = readings(mint), readings(next(saved_versions(mint, [], silent)))
        for name in before:
            changes[name] += np.subtract(after[name], before[name]).tolist()
    row("Score", "Frames", "Largest fall", "Median move", "Largest rise")
    for name, values in changes.items():
        row(name, len(values), *np.quantile(values, (0, 0.5, 1)).tolist())


def holds(footage: Footage) -> None:
    """The hardest case for the loop: τ lies just under the lowest frame, so that every mint passes before saving."""
    random, counts = np.random.default_rng(0), Counter[str]()
    for mint in mints(footage):
        bare = replace(mint, recipe=replace(mint.recipe, referees={}), scores={})
        for tau in min(readings(mint)["identity"]) - random.uniform(0, 0.02, 2):
            scored = steps.gate_spectrum(steps.score_identity(bare, max(float(tau), 0.0)))
            looped = steps.close_loop(scored, Policy(budget=3, guard=0))
            with tempfile.TemporaryDirectory() as folder:
                counts[f"{verdict_of(looped)[0]}, then {save(looped, Path(folder, 'mint'))['verdict']}"] += 1
    row("By the loop, then by the certificate", "Saves")
    for verdicts, count in counts.items():
        row(verdicts, count)


def blur(footage: Footage) -> None:
    """The middle band of each mint's first frame, with the face blurred before the texture passes."""
    row("Blur, σ in pixels", "Lowest", "Highest", "Fail on h", "Fail the gate", "Of")
    for sigma in (0, 3, 6):
        scores = []
        for mint in mints(footage):
            frame, patch = min(mint.anchors.items())
            soft, share = cv2.GaussianBlur(patch.rgb, (0, 0), sigma or 1e-3), patch.matte[..., None] / 255
            blurred = patch.showing((soft * share + patch.rgb * (1 - share)).round().astype(np.uint8))
            done = replace(mint, patches={frame: blurred}).with_texture([frame], mint.recipe.texture_passes, silent)
            scores += dict(mint.recipe.referees["spectral"].score(done.track, done.patches, (), [frame])).values()
        middles = [score.notes["middle"] for score in scores]
        failing = sum(abs(score.value) > Settings().epsilon for score in scores), sum(s.margin < 0 for s in scores)
        row(sigma, min(middles), max(middles), *failing, len(scores))


if __name__ == "__main__":
    run(__doc__, {"moves": moves, "holds": holds, "blur": blur})
