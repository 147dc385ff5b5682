"""The options of `aia mint` for an artist: a sequence's rate, mattes and painted anchors in, and layers out."""

import argparse
from pathlib import Path
from typing import Any

from aia_core.errors import InputError
from aia_core.media.timecode import frame_rate
from aia_core.settings import HELP_LAYERS, HELP_REVIEW

_MATTE = "It is a picture, a video or a folder of frames, at the clip's size."


def add_plate_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("for compositing").add_argument
    add("--rate", type=frame_rate, metavar="FPS", help="The rate of numbered frames. Default: their own, or else 24.")
    add("--hold-out", type=Path, metavar="MATTE", help=f"Keep the real pixels where this is white. {_MATTE}")
    add("--add-to-matte", type=Path, metavar="MATTE", help="Swap where this is white, whatever was found to cover it.")
    add(
        "--anchor",
        type=_anchor,
        action="append",
        default=[],
        metavar="FRAME=PICTURE",
        help="Use a picture of that whole frame, with the new face painted on it, as an anchor. It can be repeated.",
    )
    add("--carry", action="store_true", help="Make every other anchor from the painted ones too.")
    add("--layers", action="store_true", help=HELP_LAYERS)
    add("--review", action="store_true", help=HELP_REVIEW)


def _anchor(text: str) -> tuple[int, Path]:
    frame, _, picture = text.partition("=")
    if not (frame.isdecimal() and picture):
        raise InputError(f"--anchor is {text!r}; give a frame, counted from 0, and a picture, as in 12=painted.png")
    return int(frame), Path(picture)


def plate_options(options: argparse.Namespace) -> dict[str, Any]:
    """As `pipeline.mint` takes them."""
    from aia_core.edits.files import Edits

    anchors = dict(options.anchor)
    if len(anchors) < len(options.anchor):
        raise InputError("--anchor names the same frame twice; give one picture for each")
    edits = Edits(options.hold_out, options.add_to_matte, anchors, options.carry)
    return {"rate": options.rate, "edits": edits, "layers": options.layers, "review": options.review}
