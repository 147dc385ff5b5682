"""`aia verify`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, bars


def register(add: AddParser) -> None:
    command = add("verify", help="check a mint folder, or look for the marks on any video or picture")
    command.add_argument("path", type=Path, metavar="PATH", help="a mint folder, a video or a picture")
    command.add_argument("--trust", type=Path, metavar="PEM", help="the root certificates whose signers you trust")
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from aia_core.output.verify import verify

    with bars() as progress:
        result = verify(options.path, options.trust, progress)
    print(f"{result.outcome}: {options.path}", *result.lines, sep="\n  ")
    return int(not result.passed)
