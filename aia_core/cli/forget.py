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
    command.add_argument(
        "--threshold", type=float, metavar="X", help="the least similarity to remove (default: by encoder)"
    )
    command.add_argument(
        "--keep", nargs="+", action="extend", default=[], metavar="NAME", help="mint folders that show someone else"
    )
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from aia_core.factory.forget import Match, forget

    def confirm(matches: Sequence[Match]) -> bool:
        listed.extend(matches)
        for match in matches:
            print(f"{'remove' if match.sure else 'check '}  {match}")
        if not all(match.sure for match in matches):
            print("Those marked check stay. Look at their report.png; to remove them too, lower --threshold.")
        if options.yes or not any(match.sure for match in matches):
            return True
        print("Remove those marked remove, for good? [y/N] ", end="", flush=True)
        return sys.stdin.readline().strip().casefold() in ("y", "yes")

    listed: list[Match] = []
    removed = forget(options.photo, options.folder, confirm, options.threshold, options.keep)
    print(f"pairs removed: {removed}")
    return int(bool(listed) and not removed)
