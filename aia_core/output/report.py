"""report.png: the score curves, and real frames above minted ones."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from aia_core.arrays import Bytes
from aia_core.faces.track import runs
from aia_core.mint import Mint
from aia_core.output.certificate import Certificate
from aia_core.output.sheet import TILE, contact_sheet, telling_frames, worst_frame

_COLUMNS = 6
_CHARTS = 560  # Pixels above the contact sheet.
_DPI = 100
_COLOURS = {"accepted": "#1a7f37", "flagged": "#9a6700", "rejected": "#cf222e"}


def draw_report(mint: Mint, certificate: Certificate) -> Bytes:
    """(H, W, 3), for a mint as it was saved."""
    width = _COLUMNS * TILE
    figure = Figure((width / _DPI, _CHARTS / _DPI), _DPI)
    upper, lower = figure.subplots(
        2, sharex=True, gridspec_kw={"left": 0.05, "right": 0.87, "top": 0.78, "bottom": 0.12}
    )
    verdict = certificate["verdict"]
    figure.text(0.01, 0.98, verdict.upper(), color=_COLOURS[verdict], size=16, weight="bold", va="top")
    figure.text(0.99, 0.98, "AI-generated", size=12, ha="right", va="top")
    reasons = (textwrap.shorten(reason, 170) for reason in certificate["reasons"][:5])
    figure.text(0.01, 0.925, "\n".join(reasons), size=9, va="top")

    identity, spectral = certificate["identity"], certificate["spectral"]
    _curve(upper, identity["scores"], "to the photo (B)", "#0969da")
    _curve(upper, identity["source_scores"], "to the clip (A)", "#8c959f")
    upper.axhline(identity["tau"], color="#cf222e", ls="--", lw=1, label=f"τ = {identity['tau']:g}")
    _curve(lower, spectral["scores"], "h", "#8250df")
    if epsilon := spectral["epsilon"]:
        lower.axhline(epsilon, color="#cf222e", ls="--", lw=1, label=f"±ε = {epsilon:g}")
        lower.axhline(-epsilon, color="#cf222e", ls="--", lw=1)
    upper.set_ylabel("identity")
    lower.set_ylabel("skin detail")
    for axes in (upper, lower):
        _events(axes, certificate, named=axes is lower)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1.05), frameon=False, fontsize=9)

    frames, worst = telling_frames(mint, _COLUMNS), worst_frame(mint)
    for column, frame in enumerate(frames):
        notes = ["worst"] * (frame == worst) + ["anchor"] * (frame in mint.anchors)
        caption = ", ".join([f"frame {frame}: {identity['scores'][frame]:.3f}", *notes])
        figure.text((column + 0.5) / _COLUMNS, 0.012, caption, ha="center", size=10)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    sheet = contact_sheet(mint, frames)
    sheet = np.pad(sheet, ((0, 0), (0, width - sheet.shape[1]), (0, 0)), constant_values=255)
    return np.vstack([np.asarray(canvas.buffer_rgba())[..., :3], sheet])


def _curve(axes: Axes, scores: list[float | None], label: str, colour: str) -> None:
    axes.plot(np.array(scores, float), color=colour, label=label, marker="." if len(scores) < 130 else "", ms=3, lw=1.3)


def _events(axes: Axes, certificate: Certificate, named: bool) -> None:
    hidden = "" if named else "_"  # Matplotlib leaves labels that begin with an underscore out of the legend.
    tall = axes.get_xaxis_transform()
    axes.vlines(certificate["anchors"], 0, 1, transform=tall, color="#1a7f37", lw=1, alpha=0.6, label=f"{hidden}anchor")
    if cuts := [cut - 0.5 for cut in certificate["cuts"]]:
        axes.vlines(cuts, 0, 1, transform=tall, color="black", ls=":", label=f"{hidden}cut")
    if spans := [(run[0] - 0.5, len(run)) for run in runs(certificate["untracked"])]:
        axes.broken_barh(spans, (0, 1), transform=tall, color="#cf222e", alpha=0.15, label=f"{hidden}untracked")
    axes.set_xlim(-0.5, certificate["frames"] - 0.5)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
