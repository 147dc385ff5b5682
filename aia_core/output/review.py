"""review.mp4: the clip and the saved swap side by side, labelled, above the identity score of every frame."""

from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from aia_core.media.clip import Clip
from aia_core.media.movie import Codec, movie
from aia_core.media.samples import Samples
from aia_core.media.yuv import yuv_from
from aia_core.ops.arrays import Bytes
from aia_core.output.audit import margins
from aia_core.output.certificate import Certificate
from aia_core.runtime.progress import Progress, counted
from aia_core.types.certificate import per_person
from aia_core.types.track import runs

REVIEW = "review.mp4"

_CODEC = Codec("libx264", {"crf": "12", "preset": "superfast"})  # Fine enough to keep the watermark.
_NARROWEST, _LONGEST = 320, 2048  # Each half's least width, for the captions, and its longest side, for the players.
_PAPER, _INK, _DIM, _BLUE, _GREEN, _RED = "#181818", "white", "#8c959f", "#58a6ff", "#3fb950", "#ff6b6b"


def write_review(folder: Path, real: Clip, swap: Clip, certificate: Certificate, progress: Progress) -> None:
    """The swapped half is decoded from the saved file, so it has the watermark and any label."""
    board = _Board(certificate)
    with (
        movie(folder / REVIEW, real, lambda _: _CODEC) as written,
        closing(real.pictures()) as pictures,
        closing(swap.frames(flat=True)) as swaps,
    ):
        pairs = counted(zip(pictures, swaps, strict=True), "Writing the review", certificate["frames"], progress)
        for frame, (picture, swapped) in enumerate(pairs):
            written.add(yuv_from(Samples(board.showing(frame, real.seen(picture), swapped)), "yuv420p"), picture)


def _least_alike(people: list[Certificate]) -> dict[str, Any]:
    """The identity scores, in each frame, of whoever scores lowest in it."""
    blocks = [one["identity"] for one in people]
    frames = zip(*(zip(block["scores"], block["source_scores"], strict=True) for block in blocks), strict=True)
    least = [min((pair for pair in pairs if pair[0] is not None), default=(None, None)) for pairs in frames]
    scores, source_scores = zip(*least, strict=True)
    return {"tau": min(block["tau"] for block in blocks), "scores": scores, "source_scores": source_scores}


class _Board:
    """What is the same in every frame is drawn once."""

    def __init__(self, certificate: Certificate) -> None:
        people, clip = per_person(certificate), certificate["inputs"]["clip"]
        self._identity, self._margins = _least_alike(people), np.fmin.reduce([margins(one) for one in people])
        self._first, self._untracked = clip["first_number"], {frame for one in people for frame in one["untracked"]}
        scale = min(1, _LONGEST / max(clip["width"], clip["height"]))
        self._size = width, height = round(clip["width"] * scale), round(clip["height"] * scale)
        self._half = max(width + width % 2, _NARROWEST)
        self._line = line = 2 * max(12, self._half // 40)
        self._font = ImageFont.load_default(0.55 * line)
        self._image = Image.new("RGB", (2 * self._half, height + height % 2 + 5 * line), _PAPER)
        self._top, self._bottom = height + 2 * line, height + 4.6 * line
        pen = ImageDraw.Draw(self._image)
        for side, words in enumerate(("Original", f"AI-generated swap: {certificate['verdict']}")):
            pen.text(((side + 0.5) * self._half, line / 2), words, _INK, self._font, "mm")
        self._draw_chart(pen, [anchor for one in people for anchor in one["anchors"]])

    def _x(self, frame: float) -> float:
        return self._line / 2 + (frame + 0.5) / len(self._margins) * (2 * self._half - 5 * self._line)

    def _draw_chart(self, pen: ImageDraw.ImageDraw, anchors: list[int]) -> None:
        tau, thin = self._identity["tau"], max(1, self._line // 16)
        known = {frame: score for frame, score in enumerate(self._identity["scores"]) if score is not None}
        low, high = min(tau, *known.values()) - 0.01, max(tau, *known.values()) + 0.01

        def y(score: float) -> float:
            return float(np.interp(score, (low, high), (self._bottom, self._top)))

        for run in runs(np.flatnonzero(self._margins < 0).tolist()):
            pen.rectangle((self._x(run[0] - 0.5), self._top, self._x(run[-1] + 0.5), self._bottom), "#4a1f1f")
        for anchor in anchors:
            pen.line((self._x(anchor), self._bottom, self._x(anchor), self._bottom + self._line / 4), _GREEN, 2 * thin)
        right = self._x(len(self._margins) - 0.5)
        pen.line((self._x(-0.5), y(tau), right, y(tau)), _DIM, thin)
        pen.text((right + self._line / 4, y(tau)), f"limit {tau:.3f}", _DIM, self._font, "lm")
        for run in runs(known):
            points = [(self._x(frame), y(known[frame])) for frame in run]
            pen.line([(points[0][0] - 2, points[0][1]), *points], _BLUE, 2 * thin)  # So that a lone frame shows.

    def _caption(self, frame: int) -> str:
        name = f"frame {frame}" + (f" (number {self._first + frame})" if self._first is not None else "")
        score, source = (self._identity[key][frame] for key in ("scores", "source_scores"))
        if score is None:
            return f"{name}: {'the real face may show' if frame in self._untracked else 'the subject is absent'}"
        outcome = "fails" if self._margins[frame] < 0 else "passes"
        return f"{name} {outcome}: identity {score:.3f} to the photo, {source:.3f} to the original"

    def showing(self, frame: int, real: Bytes, swapped: Bytes) -> Bytes:
        image, (width, height), line = self._image.copy(), self._size, self._line
        for side, rgb in enumerate((real, swapped)):
            fitted = cv2.resize(rgb, self._size, interpolation=cv2.INTER_AREA)
            image.paste(Image.fromarray(fitted), (side * self._half + (self._half - width) // 2, line))
        pen, colour = ImageDraw.Draw(image), _RED if self._margins[frame] < 0 else _INK
        pen.text((line / 2, height + 1.5 * line), self._caption(frame), colour, self._font, "lm")
        pen.line((self._x(frame), self._top, self._x(frame), self._bottom), _INK, max(1, line // 16))
        return np.asarray(image)
