"""`aia review`."""

import argparse
import contextlib
from pathlib import Path

from aia_core.cli.console import AddParser


def register(add: AddParser) -> None:
    command = add("review", help="look at a data set's pairs in a browser, and accept or reject them")
    command.add_argument("folder", type=Path, metavar="DIR", help="a data set")
    command.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: any that is free)")
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from aia_core.factory.review.server import reviewing

    with reviewing(options.folder, options.port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"Open {server.url}\nThe link works once. Each decision is saved at once; stop with Ctrl+C.", flush=True)
        server.serve_forever()
    return 0
