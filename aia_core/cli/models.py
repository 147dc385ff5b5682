"""`aia models`."""

import argparse

from aia_core import registry
from aia_core.cli.console import AddParser
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch, locate


def register(add: AddParser) -> None:
    command = add("models", help="list every model with its licence, and whether it is on this machine")
    command.add_argument("--download", action="store_true", help="first get the embedded ones, for use offline")
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if options.download:
        for asset in assets.ALL:
            fetch(asset)
    rows = [("FILE", "SET", "LICENCE", "STATE", "PURPOSE")] + [
        (asset.name, group, asset.licence, "present" if locate(asset) else "absent", asset.purpose)
        for group, members in (("embedded", assets.ALL), ("studio", registry.optional_models()))
        for asset in members
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    return 0
