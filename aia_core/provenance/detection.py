"""Find the watermark with nothing but the pixels.

Each face is turned into evidence x, one number for each term of the pattern, without any use of the key. For the
key's signs s, the score is z = Σ s·x / ‖x‖. If the picture was made without the key, then whatever it shows and
however alike its frames are, Hoeffding's inequality gives P(z ≥ t) ≤ exp(-t² / 2). A union bound covers every score
that is tried.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from aia_core.geometry.box import box_around
from aia_core.geometry.mesh import face_size, rotated_box_around
from aia_core.media.clip import Clip
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import blur
from aia_core.provenance import pattern
from aia_core.render import uv
from aia_core.runtime.progress import Progress, silent
from aia_core.tracking.detect import TiledDetector
from aia_core.tracking.mesh import fit, fit_once, rotated_box_of
from aia_core.tracking.multi_face import track_faces
from aia_core.types.encoder import Encoder

FALSE_ALARM = 5e-7
"""The most that the chance can be of finding the mark in one unmarked file."""

_CPU = torch.device("cpu")
_STRETCH = 96  # Frames judged together. A long clip is read only until the mark is found.
_LIKELY = 0.2
_NUDGES = ((0, 0, 1), (0.04, 0, 1), (-0.04, 0, 1), (0, 0.04, 1), (0, -0.04, 1), (0, 0, 1.08), (0, 0, 0.92))
_READ_FACE = 128  # Pixels. A larger face is shrunk to this first.
_NEIGHBOURHOOD = 3.0  # Texels over which the face's own colour detail is estimated.
_NOISE = 0.3  # Levels squared. A patch that a codec has flattened holds no mark either, and must not count for more.


@dataclass(frozen=True)
class Finding:
    """A search's best score, the score that it had to reach, and how many scores it tried: 0 if it saw no face."""

    score: float
    threshold: float
    tried: int

    @property
    def found(self) -> bool:
        return self.score >= self.threshold


def in_picture(rgb: Bytes) -> Finding:
    """Search every face in (H, W, 3) RGB, doubtful ones too: a wrong guess costs only a slightly higher threshold."""
    fits = (fit(rgb, rotated_box_of(detection)) for detection in TiledDetector(_LIKELY).find(rgb))
    meshes = (mesh for found in fits if found.confidence > _LIKELY for mesh in _refits(rgb, found.mesh))
    return judge([evidence(rgb, mesh) for mesh in meshes])


def _refits(rgb: Bytes, mesh: Floats) -> Iterator[Floats]:
    """On a turned or half-hidden face the mesh depends on where the model looks. A clip averages that out."""
    at = rotated_box_around(mesh)
    for right, down, zoom in _NUDGES:
        yield fit_once(rgb, replace(at, x=at.x + right * at.side, y=at.y + down * at.side, side=at.side * zoom)).mesh


def in_clip(clip: Clip, encoder: Encoder, progress: Progress = silent) -> Finding:
    """Search every face in a clip. The encoder only keeps faces that cross each other apart."""
    stretches = math.ceil(clip.length / _STRETCH)
    findings = []
    for faces in _stretches(clip, encoder, progress):
        findings.append(judge(faces, FALSE_ALARM / stretches))
        if findings[-1].found:
            break
    return max(findings, key=lambda finding: (finding.tried > 0, finding.score - finding.threshold))


def _stretches(clip: Clip, encoder: Encoder, progress: Progress) -> Iterator[list[Floats]]:
    """For each stretch of the clip, each face's evidence, summed over its frames."""
    # Two decoders, one behind the other, so that no frame is held.
    ahead, behind = clip.frames(), clip.frames()
    followed = itertools.count(1)

    def report(_: int) -> None:
        progress("Looking for the watermark", next(followed), clip.length)

    for first in ahead:
        found = track_faces(
            itertools.chain([first], itertools.islice(ahead, _STRETCH - 1)), encoder, TiledDetector(), "cpu", report
        )
        sums = [np.zeros_like(pattern.signs()) for _ in found.tracklets]
        for frame, rgb in enumerate(itertools.islice(behind, found.length)):
            for total, tracklet in zip(sums, found.tracklets, strict=True):
                if frame in tracklet.fits:
                    # The mark was laid by this model. The tracker's own can lie half a cycle away from it.
                    total += evidence(rgb, fit_once(rgb, rotated_box_around(tracklet.fits[frame].mesh)).mesh)
        yield sums


def judge(faces: Sequence[Floats], false_alarm: float = FALSE_ALARM, key: bytes = pattern.KEY) -> Finding:
    """Try each face's evidence, and all of it together, in each form of the mark, as it is and mirrored."""
    sums = [*faces, np.sum(faces, axis=0)] if len(faces) > 1 else faces
    candidates = [x * np.reshape(form, (3, 1, 1)) for x in sums for form in (pattern.IN_COLOUR, pattern.IN_BRIGHTNESS)]
    signs = pattern.signs(key)
    mirrored = signs * (-1.0) ** np.arange(pattern.SIZE)  # A flip negates the odd cosines.
    scores = [float(np.vdot(s, x) / (np.linalg.norm(x) + 1e-20)) for x in candidates for s in (signs, mirrored)]
    return Finding(max(scores, default=0.0), math.sqrt(2 * math.log(max(len(scores), 1) / false_alarm)), len(scores))


def evidence(rgb: Bytes, mesh: Floats) -> Floats:
    """(3, SIZE, SIZE): a matched filter's output for each term, with the face's own detail played down."""
    box, face = box_around(mesh[:, :2]), face_size(mesh)
    if any(part.stop <= part.start for part in box.shared(rgb.shape[1], rgb.shape[0])[0]):
        return np.zeros_like(pattern.signs())
    carriers = from_floats(box.cut(rgb) @ np.linalg.inv(pattern.COLOURS), _CPU).permute(2, 0, 1)[None]
    seen, cosine = uv.unwrap(carriers, from_floats(box.local(mesh), _CPU)[None], pattern.SIZE, face / _READ_FACE)
    waves, whitening = from_floats(pattern.cosines(), _CPU), _whitening()
    detail = waves.T @ (waves @ seen[0] @ waves.T * whitening) @ waves
    # A wrinkle or a lip changes all three carriers in step. Dividing by their local covariance cancels it.
    covariance = blur(detail[:, None] * detail, _NEIGHBOURHOOD).permute(2, 3, 0, 1) + _NOISE * torch.eye(3)
    surprise = torch.linalg.solve(covariance, detail.permute(1, 2, 0)).permute(2, 0, 1)
    weight = (uv.regions(_CPU, pattern.SIZE).face * pattern.weight(cosine))[0]
    return (waves @ (surprise * weight) @ waves.T * whitening).numpy() * pattern.amplitudes(face)


@functools.cache
def _whitening() -> torch.Tensor:
    """(SIZE, SIZE): a gain that levels a face's falling spectrum, and ends above the pattern's last band."""
    cycles = np.hypot(*np.indices((pattern.SIZE, pattern.SIZE))) / 2
    return from_floats((cycles / 20) ** 1.3 / (1 + (cycles / 40) ** 4), _CPU)
