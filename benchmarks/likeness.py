"""Likeness by two independent judges, expression, flicker and pose, all from saved videos, with contact sheets.

python benchmarks/likeness.py --footage DIR --judges DIR -o DIR [--half tune] [--swapper mesh]
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import CONSENT, row
from judges import Judges
from pairs import HALVES, shots
from PIL import Image

from aia_core import gate, pipeline, steps
from aia_core.geometry.mesh import rotated_box_around
from aia_core.geometry.pose import pose_of
from aia_core.media.clip import open_clip
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.save import save
from aia_core.output.verdict import verdict_of
from aia_core.settings import DEFAULTS, Settings
from aia_core.tracking.landmarker import read_face
from aia_core.types.expression import ACTIONS
from aia_core.types.portrait import Portrait
from aia_core.types.track import Track

_TILE, _SHOWN, _ROWS = 240, 4, 7


def flicker(track: Track, frames: list[Bytes]) -> float:
    """The mean error inside the face after warping each frame onto the next by its own optical flow."""
    search, errors = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), []
    for frame, seen in track.observations.items():
        if frame - 1 in track.observations and frame not in track.shots:
            before, now = seen.box.cut(frames[frame - 1]), seen.box.cut(frames[frame])
            flow = search.calc(*(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (now, before)), None)
            warped = cv2.remap(before, flow + np.indices(flow.shape[:2], np.float32)[::-1].transpose(1, 2, 0), None, 1)
            outline = cv2.convexHull(seen.box.local(seen.mesh)[:, :2].astype(np.int32))
            inside = cv2.fillConvexPoly(np.zeros(now.shape[:2], np.uint8), outline, 1)
            errors.append(np.average(cv2.absdiff(warped, now).mean(2), weights=inside))
    return float(np.mean(errors))


def measure(judges: Judges, track: Track, photo: Portrait, real: list[Bytes], saved: list[Bytes]) -> dict[str, Any]:
    meshes = {frame: seen.mesh for frame, seen in track.observations.items()}
    a, seen = (np.array([judges(video[frame], mesh) for frame, mesh in meshes.items()]) for video in (real, saved))
    to_b, to_a = seen @ judges(photo.photo.read(), photo.placed), seen @ a.mean(0) / np.linalg.norm(a.mean(0))
    faces = [[read_face(video[frame], mesh) for frame, mesh in meshes.items()] for video in (real, saved)]
    actions = np.abs(np.subtract(*([expression.actions for _, expression in video] for video in faces))).mean(0)
    angles = np.abs(np.subtract(*([pose_of(mesh).angles for mesh, _ in video] for video in faces)))
    return {
        "to B": float(to_b.mean()),
        "to A": float(to_a.mean()),
        "nearer B": float((to_b > to_a).mean()),
        **dict(zip(ACTIONS, actions.tolist(), strict=True)),
        "flicker": flicker(track, saved) / flicker(track, real),
        "pose": float(angles.mean()),
    }


def strip(track: Track, photo: Portrait, real: list[Bytes], saved: list[Bytes]) -> Bytes:
    """The photo, a real frame, and saved frames from that one on."""

    def tile(rgb: Bytes, mesh: Floats) -> Bytes:
        box = rotated_box_around(mesh)
        return replace(box, side=0.85 * box.side, angle=0).cut(rgb, _TILE)

    frames = sorted(track.observations)
    shown = [frames[(2 * index + 1) * len(frames) // (2 * _SHOWN)] for index in range(_SHOWN)]
    views = [(real, shown[0]), *((saved, frame) for frame in shown)]
    return np.hstack([tile(photo.rgb, photo.mesh), *(tile(v[f], track.observations[f].mesh) for v, f in views)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--footage", "--judges", "-o"):
        parser.add_argument(flag, type=Path, required=True, metavar="DIR")
    parser.add_argument("--half", choices=HALVES, default="report")
    parser.add_argument("--swapper", default=DEFAULTS.swapper)
    options = parser.parse_args()
    judges, settings, results, strips = Judges(options.judges), Settings(swapper=options.swapper), [], []
    for shot in shots(options.footage, options.half):
        tracked = steps.track(gate.load_clip(shot.clip, CONSENT, shot.start, shot.frames), subject="largest")
        real = list(tracked.track.clip.frames())
        for photo in shot.photos:
            identity, folder = gate.load_identity([photo], CONSENT), options.o / f"{shot.clip.stem}-{photo.stem}"
            stock = pipeline.make(tracked, identity, replace(settings, budget=2))
            certificate = save(steps.close_loop(stock), folder)
            pair = tracked.track, identity.portraits[0], real, list(open_clip(folder / "swap.mp4").frames())
            figures = measure(judges, *pair)
            verdicts = {"two anchors": verdict_of(stock)[0], "verdict": certificate["verdict"]}
            if not results:
                row("pair", *figures, *verdicts)
            row(folder.name, *figures.values(), *verdicts.values())
            results.append({"pair": folder.name, **figures, **verdicts})
            strips.append(strip(*pair))
    row("mean", *(float(np.mean([result[name] for result in results])) for name in figures))
    accepted = [result for result in results if result["verdict"] == "accepted"]
    wrong = sum(result["to B"] < 0.4 or result["nearer B"] < 1 for result in accepted)
    failed = [result for result in results if result["two anchors"] != "accepted"]
    print(f"accepted: {len(accepted)} of {len(results)}; of those, under 0.4 or with a frame nearer A: {wrong}")
    print(f"rescued by the loop: {sum(result in accepted for result in failed)} of {len(failed)}")
    (options.o / "results.json").write_text(json.dumps(results), encoding="utf-8")
    for first in range(0, len(strips), _ROWS):
        Image.fromarray(np.vstack(strips[first : first + _ROWS])).save(options.o / f"sheet_{first // _ROWS}.png")


if __name__ == "__main__":
    main()
