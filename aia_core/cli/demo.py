"""`aia demo`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, announce, bars
from aia_core.output.folder import next_free


def register(add: AddParser) -> None:
    command = add("demo", help="mint the sample clip and portrait")
    command.add_argument("-o", "--output", type=Path, metavar="DIR", help="a new folder (default: mints/demo_00001)")
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from aia_core import pipeline

    folder = options.output or next_free(Path("mints", "demo"))
    with bars() as progress:
        certificate = pipeline.demo(folder, progress)
    return announce(certificate, folder)
