"""A hand in front of the face, and every clip once, on saved videos.

python benchmarks/picture.py --footage DIR [hand] [clips]
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import Footage, row, run

from aia_core import pipeline
from aia_core.media.clip import open_clip
from aia_core.ops.arrays import Bytes
from aia_core.output.certificate import Certificate
from aia_core.output.folder import next_free
from aia_core.output.save import save
from aia_core.types.mint import Mint

# The fingers in front of the face in four frames of woman_hand_over_face, model-labelled, with the frame's side as 546.
HANDS = {
    10: (266, 300, 272, 245, 290, 195, 318, 160, 345, 145, 385, 138, 412, 170, 424, 215, 395, 290),
    14: (178, 300, 182, 190, 205, 125, 224, 97, 234, 110, 258, 97, 274, 100, 300, 115, 312, 175, 334, 175, 334, 300),
    24: (148, 300, 158, 190, 186, 105, 206, 105, 232, 92, 252, 100, 282, 122, 286, 190, 310, 178, 310, 300),
    40: (160, 300, 168, 190, 198, 102, 218, 102, 244, 92, 262, 98, 292, 122, 296, 185, 320, 176, 322, 300),
}


def minted(footage: Footage, clip: str, face: str, format: str = "mp4") -> tuple[Mint, Certificate, list[Bytes]]:
    mint = pipeline.make(footage.tracked(clip), footage.identity(face))
    with tempfile.TemporaryDirectory() as scratch:
        certificate = save(mint, Path(scratch, "mint"), format)
        return mint, certificate, list(open_clip(Path(scratch, "mint", "swap.mp4")).frames())


def hand(footage: Footage) -> None:
    mint, _, saved = minted(footage, "woman_hand_over_face", "woman_long_auburn_hair", "lossless")
    real = list(mint.track.clip.frames())
    row("frame", "share of the hand unchanged")
    for frame, outline in HANDS.items():
        corners = (np.reshape(outline, (-1, 2)) * len(real[0]) / 546).round().astype(np.int32)
        inside = cv2.fillPoly(np.zeros(real[0].shape[:2], np.uint8), [corners], 1) > 0
        row(frame, float((saved[frame] == real[frame]).all(2)[inside].mean()))


def clips(footage: Footage) -> None:
    """Every clip once, saved under mints/ to be looked at."""
    row("clip", "tracked", "untracked", "anchors", "lowest identity", "largest |h|", "verdict")
    for clip in footage.names("clips"):
        face = "man_brown_hair_stubble" if clip.startswith("man") else "woman_red_long_hair"
        mint = pipeline.make(footage.tracked(clip), footage.identity(face))
        found = save(mint, next_free(Path("mints", clip)))
        counts = f"{len(mint.patches)} of {found['frames']}", len(found["untracked"]), len(found["anchors"])
        row(clip, *counts, found["identity"]["min"], found["spectral"]["max_abs"], found["verdict"])


if __name__ == "__main__":
    run(__doc__, {"hand": hand, "clips": clips})
