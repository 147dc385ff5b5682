"""report.png: the score curves, and real frames above minted ones.

Drawn with Pillow, because importing and running Matplotlib takes as long as minting twenty frames.
"""

import functools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distribution

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from aia_core.ops.arrays import Bytes
from aia_core.output.certificate import Certificate
from aia_core.output.sheet import TILE, contact_sheet, representative_frames, worst_frame
from aia_core.types.certificate import per_person, whose
from aia_core.types.mint import Mint
from aia_core.types.track import runs

_COLUMNS = 6
_WIDTH, _HEIGHT = _COLUMNS * TILE, 560  # Above the contact sheet.
_LEFT, _RIGHT, _TALL = 70, _WIDTH - 190, 165
_FINER = 2  # Drawn this much larger and then shrunk, since Pillow's lines have hard edges.
_GREEN, _RED, _PALE_GREEN, _PALE_RED = "#1a7f37", "#cf222e", "#76b287", "#f8dee0"
_VERDICTS = {"accepted": _GREEN, "flagged": "#9a6700", "rejected": _RED}


@dataclass(frozen=True)
class _Curve:
    label: str
    colour: str
    scores: Sequence[float | None]


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, for τ and ε, which Pillow's own font lacks."""
    file = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(file), size * _FINER)


class _Page:
    def __init__(self) -> None:
        self.image = Image.new("RGB", (_WIDTH * _FINER, _HEIGHT * _FINER), "white")
        self._pen = ImageDraw.Draw(self.image)

    def text(self, x: float, y: float, words: str, anchor: str, size: int = 13, colour: str = "black") -> None:
        self._pen.text((x * _FINER, y * _FINER), words, colour, _font(size), anchor)

    def line(self, points: Sequence[tuple[float, float]], colour: str, width: float = 1.5) -> None:
        self._pen.line((np.array(points) * _FINER).ravel().tolist(), colour, round(width * _FINER))


def draw_report(people: Sequence[Mint], certificate: Certificate) -> Bytes:
    """(H, W, 3), for each person's mint as it was saved, one below another."""
    return np.vstack([_section(mint, own) for mint, own in zip(people, per_person(certificate), strict=True)])


def _section(mint: Mint, certificate: Certificate) -> Bytes:
    page, identity, spectral = _Page(), certificate["identity"], certificate["spectral"]
    page.text(
        14, 10, (whose(certificate) + certificate["verdict"]).upper(), "la", 24, _VERDICTS[certificate["verdict"]]
    )
    page.text(_WIDTH - 14, 12, "AI-generated", "ra", 17)
    for row, reason in enumerate(certificate["reasons"][:5]):
        page.text(14, 42 + 16 * row, textwrap.shorten(reason, 190), "la")

    to_b = _Curve("to the photo (B)", "#0969da", identity["scores"])
    to_a = _Curve("to the clip (A)", "#8c959f", identity["source_scores"])
    _chart(page, certificate, 145, "identity", [to_b, to_a], f"τ = {identity['tau']:g}", [identity["tau"]])
    epsilon, detail = spectral["epsilon"], _Curve("h", "#8250df", spectral["scores"])
    limit = (f"±ε = {epsilon:g}", [epsilon, -epsilon]) if epsilon else ("", [])
    _chart(page, certificate, 355, "skin detail", [detail], *limit)

    frames, worst = representative_frames(mint, _COLUMNS), worst_frame(mint)
    for column, frame in enumerate(frames):
        notes = ["worst"] * (frame == worst) + ["anchor"] * (frame in mint.anchors)
        caption = ", ".join([f"frame {frame}: {identity['scores'][frame]:.3f}", *notes])
        page.text((column + 0.5) * TILE, _HEIGHT - 4, caption, "md")
    sheet = contact_sheet(mint, frames)
    sheet = np.pad(sheet, ((0, 0), (0, _WIDTH - sheet.shape[1]), (0, 0)), constant_values=255)
    return np.vstack([np.asarray(page.image.reduce(_FINER)), sheet])


def _chart(
    page: _Page, certificate: Certificate, top: int, title: str, curves: list[_Curve], rule: str, limits: list[float]
) -> None:
    values = [*limits, *(score for curve in curves for score in curve.scores if score is not None)]
    low, high, bottom = min(values), max(values) + 1e-6, top + _TALL
    step = (_RIGHT - _LEFT) / certificate["frames"]

    def x(frame: float) -> float:
        return _LEFT + (frame + 0.5) * step

    def y(score: float) -> float:
        return bottom - 8 - (score - low) / (high - low) * (_TALL - 16)

    events = {
        ("untracked", _PALE_RED, step + 1): certificate["untracked"],
        ("anchor", _PALE_GREEN, 1.5): certificate["anchors"],
        ("cut", "black", 1.5): [cut - 0.5 for cut in certificate["cuts"]],
    }
    for (_, colour, width), frames in events.items():
        for frame in frames:
            page.line([(x(frame), top), (x(frame), bottom)], colour, width)
    for limit in limits:
        page.line([(_LEFT, y(limit)), (_RIGHT, y(limit))], _RED, 1)
    for curve in curves:
        known = {frame: score for frame, score in enumerate(curve.scores) if score is not None}
        for run in runs(known):
            points = [(x(frame), y(known[frame])) for frame in run]
            page.line([(points[0][0] - 2, points[0][1]), *points], curve.colour, 2)  # So that a lone frame shows.

    page.line([(_LEFT, top), (_LEFT, bottom), (_RIGHT, bottom), (_RIGHT, top), (_LEFT, top)], "black", 1)
    page.text(_LEFT, top - 3, title, "ld")
    for score in np.linspace(low, high, 5):
        page.text(_LEFT - 6, y(score), f"{score:.3f}", "rm")
    for frame in np.unique(np.linspace(0, certificate["frames"] - 1, 9).round().astype(int)):
        page.text(x(frame), bottom + 3, str(frame), "ma")
    legend = [(curve.label, curve.colour) for curve in curves] + [(rule, _RED)] * bool(limits)
    for row, (label, colour) in enumerate(legend + [event[:2] for event, frames in events.items() if frames]):
        page.line([(_RIGHT + 14, top + 10 + 20 * row), (_RIGHT + 38, top + 10 + 20 * row)], colour, 3)
        page.text(_RIGHT + 46, top + 10 + 20 * row, label, "lm")
