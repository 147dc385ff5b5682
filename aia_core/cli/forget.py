"""`aia forget`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from aia_core.cli.console import AddParser


def register(add: AddParser) -> None:
    command = add("forget", help="list, and then remove, every pair made from one person")
    command.add_argument("photo", type=Path, metavar="PHOTO", help="a clear photo of the person")
    command.add_argument("folder", type=Path, metavar="DIR", help="a data set, or any folder with mints in it")
    command.add_argument("--yes", action="store_true", help="remove the matches without asking")
    command.add_argument("--threshold", type=float, metavar="X", help="the least similarity to remove (default: 0.7)")
    command.add_argument(
        "--keep", nargs="+", action="extend", default=[], metavar="NAME", help="mint folders that show someone else"
    )
    command.add_argument(
        "--checkpoints",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="also look here for what learnt from them",
    )
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from aia_core.factory.cells import printable
    from aia_core.factory.people.forget import forget
    from aia_core.factory.people.matches import Match

    def confirm(matches: Sequence[Match]) -> bool:
        listed.extend(matches)
        for match in matches:
            print(f"{'remove' if match.sure else 'check '}  {match}")
        if not all(match.sure for match in matches):
            print("A data set holds those marked check out of service until you settle them with aia review.")
            print("Elsewhere, look at their report.png; to remove them too, lower --threshold.")
        if options.yes or not any(match.sure for match in matches):
            return True
        print("Remove those marked remove, for good? [y/N] ", end="", flush=True)
        return sys.stdin.readline().strip().casefold() in ("y", "yes")

    listed: list[Match] = []
    removal = forget(
        options.photo, options.folder, confirm, options.threshold, options.keep, checkpoints=options.checkpoints
    )
    print(*map(printable, removal.lines()), sep="\n")
    return int(bool(listed) and not removal.count)
