"""`aia mint`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, announce, bars
from aia_core.cli.options import add_consent, add_settings, consent_of, settings_of
from aia_core.cli.people import add_also, split_people, subject_of
from aia_core.cli.plate import add_plate_options, plate_options
from aia_core.settings import HELP_SUBJECT


def register(add: AddParser) -> None:
    command = add("mint", help="put a face on a clip, and certify the result")
    command.add_argument(
        "clip", type=Path, metavar="CLIP", help="a video, an animation, or a folder of numbered frames"
    )
    command.add_argument("faces", type=Path, nargs="+", metavar="FACE", help="photos of the one person to swap in")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the new mint folder")
    command.add_argument(
        "--subject", default="auto", type=subject_of, metavar="largest|left|right|N|PHOTO", help=HELP_SUBJECT
    )
    add_also(command)
    command.add_argument("--start", type=int, default=0, metavar="N", help="the first frame to use, counted from 0")
    command.add_argument("--frames", type=int, metavar="N", help="how many frames to use (default: all)")
    add_plate_options(command)
    add_consent(command)
    add_settings(command)
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    options, others = split_people(options)
    settings, clip_consent, face_consent = (
        settings_of(options),
        consent_of(options, "clip"),
        consent_of(options, "face"),
    )

    from aia_core import pipeline

    with bars() as progress:
        certificate = pipeline.mint(
            options.clip,
            options.faces,
            options.output,
            clip_consent=clip_consent,
            face_consent=face_consent,
            settings=settings,
            subject=options.subject,
            others=others,
            start=options.start,
            frames=options.frames,
            **plate_options(options),
            progress=progress,
        )
    return announce(certificate, options.output)
