"""`aia train`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, bars
from aia_core.cli.fields import add_fields, fields_of
from aia_core.provenance.consent import Statement
from aia_core.settings import CONSENT_BASES, HELP_HEAD, HELP_TRAINING, HeadSettings, Schedule


def register(add: AddParser) -> None:
    models = add("train", help="train a model").add_subparsers(required=True, metavar="MODEL")
    command = models.add_parser("ahs", help="the head swap's model, from single pictures of people")
    command.add_argument("pictures", type=Path, metavar="PICTURES", help="a folder; NAME.txt is a picture's caption")
    command.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder, or a run to resume"
    )
    command.add_argument("--consent", choices=CONSENT_BASES, required=True, help="the basis, for everyone pictured")
    for flag, words in (
        ("--held-out", "pictures that are only scored"),
        ("--reenacted", "GAGAvatar's versions of each picture, in DIR/NAME/ (default: made with the mesh)"),
        ("--relit", "IC-Light's versions of those, in DIR/NAME/ (default: a random coloured light)"),
    ):
        command.add_argument(flag, type=Path, metavar="DIR", help=words)
    add_fields(command, HeadSettings(), {"resolution": HELP_HEAD["resolution"]})
    add_fields(command, Schedule(), HELP_TRAINING)
    command.set_defaults(run=run_ahs)


def run_ahs(options: argparse.Namespace) -> int:
    schedule = fields_of(options, Schedule)

    from tqdm import tqdm

    from aia_core.research.ahs import train_ahs

    folders = {name: getattr(options, name) for name in ("held_out", "reenacted", "relit")}
    with bars() as progress:
        print(
            train_ahs(
                options.pictures,
                options.output,
                Statement(options.consent),
                schedule,
                options.resolution,
                **folders,
                progress=progress,
                say=tqdm.write,
            )
        )
    return 0
