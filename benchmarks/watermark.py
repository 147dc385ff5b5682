"""The watermark's figures: what it survives, what it costs, and what unmarked footage scores.

    python benchmarks/watermark.py --footage DIR

DIR holds clips/ and faces/, all of generated people. FFmpeg must be on the PATH.
"""

import argparse
import io
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from aia_core import gate, pipeline, registry, steps
from aia_core.geometry.mesh import face_size
from aia_core.media.clip import open_clip
from aia_core.media.photo import read_photo
from aia_core.ops.arrays import Bytes
from aia_core.output import preview
from aia_core.output.save import save
from aia_core.provenance import detection, screen
from aia_core.provenance.consent import Statement
from aia_core.provenance.detection import Finding
from aia_core.provenance.watermark import marked
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.runtime.progress import silent
from aia_core.settings import DEFAULTS
from aia_core.tracking.portrait import faces_in
from aia_core.types.mint import Mint

FRAMES = 48
STILLS_EVERY = 4
HEAD_SIZED = 128  # Pixels from forehead to chin.
OTHER_KEYS = 1000


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def shown(finding: Finding) -> str:
    return f"{finding.score:.1f}{'' if finding.found else ' missed'}"


def after_h264(video: Path, scale: float) -> Finding:
    copy, size = video.parents[1] / f"{scale}.mp4", f"scale=trunc(iw*{scale}/2)*2:-2"
    options = ["-map_metadata", "-1", "-vf", size, "-c:v", "libx264", "-crf", "23", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, *options, copy], check=True)
    return detection.in_clip(open_clip(copy), registry.encoder(DEFAULTS.encoder, "cpu"))


def after_jpeg(rgb: Bytes) -> Finding:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "jpeg", quality=85)
    return detection.in_picture(np.array(Image.open(file)))


def stills(mint: Mint) -> str:
    """Heads cut from single frames: how many are found, and the lowest score."""
    frames = [f for f in sorted(mint.patches)[::STILLS_EVERY] if face_size(mint.patches[f].mesh) >= HEAD_SIZED]
    found = [after_jpeg(preview.face(mint, frame)[1]) for frame in frames]
    return f"{sum(f.found for f in found)}/{len(found)}, {min(f.score for f in found):.1f}" if found else "none"


def lowest_psnr(plain: Mint, with_mark: Mint) -> float:
    errors = (
        np.square(with_mark.patches[frame].rgb.astype(float) - patch.rgb)[patch.matte > 0].mean()
        for frame, patch in plain.patches.items()
        if patch.matte.any()
    )
    return float(10 * np.log10(255**2 / max(errors)))


def largest_move(plain: Mint, with_mark: Mint, channel: str) -> float:
    return max(abs(with_mark.scores[channel][f].value - score.value) for f, score in plain.scores[channel].items())


def measure(clip: Path, face: Path, scratch: Path) -> None:
    consent, began = Statement("synthetic"), time.process_time()
    footage, identity = gate.load_clip(clip, consent, frames=FRAMES), gate.load_identity([face], consent)
    mint = pipeline.make(steps.track(footage, registry.tracker(DEFAULTS.encoder, "cpu"), "largest"), identity)
    save(mint, scratch / "mint")
    minted = time.process_time()
    # Copies, because the mark of a patch that has been saved is remembered.
    with_mark = replace(mint, patches={frame: marked(p.showing(p.rgb)) for frame, p in mint.patches.items()})
    share = (time.process_time() - minted) / (minted - began)
    with_mark = with_mark.with_scores(sorted(mint.patches), mint.recipe.referees.values(), silent)
    row(
        clip.stem,
        round(np.median([face_size(patch.mesh) for patch in mint.patches.values()])),
        *(shown(after_h264(scratch / "mint" / "swap.mp4", scale)) for scale in (1, 0.75)),
        stills(mint),
        shown(detection.in_picture(preview.sheet(mint))),
        f"{lowest_psnr(mint, with_mark):.1f}",
        f"{largest_move(mint, with_mark, 'identity'):.4f}",
        f"{largest_move(mint, with_mark, 'spectral'):.3f}",
        f"{share:.1%}",
    )


def unmarked(clips: list[Path], faces: list[Path]) -> None:
    encoder, photos = registry.encoder(DEFAULTS.encoder, "cpu"), [read_photo(face) for face in faces]
    findings = [*(detection.in_clip(open_clip(clip), encoder) for clip in clips), *map(detection.in_picture, photos)]
    highest = max(finding.score for finding in findings)
    print(f"\nUnmarked: found in {sum(f.found for f in findings)} of {len(findings)}; highest score {highest:.1f}")
    evidence = [detection.evidence(rgb, found.mesh) for rgb in photos for found in faces_in(rgb)]
    keys = [f"another key {number}".encode() for number in range(OTHER_KEYS)]
    scores = [detection.judge([x], key=key).score for x in evidence for key in keys]
    print(f"The photos under {OTHER_KEYS} other keys: highest of {len(scores)} scores {max(scores):.1f}")
    for clip in clips:
        screen.check_clip(open_clip(clip))
    for face, rgb in zip(faces, photos, strict=True):
        screen.check_picture(rgb, face.name)
    print("Every file passes the content screen.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, required=True, metavar="DIR")
    footage = parser.parse_args().footage
    clips = [fetch(assets.SAMPLE_CLIP), *sorted((footage / "clips").iterdir())]
    faces = [fetch(assets.SAMPLE_FACE), *sorted((footage / "faces").iterdir())]
    columns = "Clip", "Face, px", "CRF 23", "At 75%", "JPEG 85", "Sheet", "PSNR, dB", "Δ identity", "Δ h", "Time"
    row(*columns)
    row(*["---"] * len(columns))
    for number, clip in enumerate(clips):
        with tempfile.TemporaryDirectory() as scratch:
            measure(clip, faces[number % len(faces)], Path(scratch))
    unmarked(clips, faces)


if __name__ == "__main__":
    main()
