"""`aia headswap`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, bars
from aia_core.cli.fields import add_fields, fields_of
from aia_core.cli.options import add_consent, consent_of
from aia_core.settings import HELP_HEAD, HELP_LABEL, HELP_POSE, HeadSettings

_PEOPLE = {"head": "the person in HEAD", "body": "the person in BODY"}


def register(add: AddParser) -> None:
    command = add("headswap", help="put a whole head, hair and all, on the body in another picture")
    command.add_argument("head", type=Path, metavar="HEAD", help="a photo of the new head")
    command.add_argument("body", type=Path, metavar="BODY", help="the picture whose head is replaced")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="a new .png or .jpg")
    command.add_argument("--matte", type=Path, metavar="FILE", help="a new .png, white where the picture changed")
    command.add_argument("--pose", type=Path, metavar="PICTURE", help=HELP_POSE)
    command.add_argument("--label", action="store_true", help=HELP_LABEL)
    add_consent(command, _PEOPLE)
    add_fields(command, HeadSettings(), HELP_HEAD)
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    chosen = fields_of(options, HeadSettings)
    head, body = (consent_of(options, who, _PEOPLE) for who in _PEOPLE)

    from aia_core.headswap import swap_files

    with bars() as progress:
        notes = swap_files(
            options.head,
            options.body,
            options.output,
            head,
            body,
            chosen,
            pose=options.pose,
            matte=options.matte,
            label=options.label,
            progress=progress,
        )
    print(options.output, *notes, sep="\n  ")
    return 0
