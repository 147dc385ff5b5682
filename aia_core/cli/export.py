"""`aia export`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, bars


def register(add: AddParser) -> None:
    command = add("export", help="write a data set's pairs as WebDataset shards, to share")
    command.add_argument("folder", type=Path, metavar="DIR", help="a data set")
    command.add_argument("-o", "--output", type=Path, metavar="DIR", help="a new folder (default: one beside it)")
    command.add_argument("--shard-mb", type=float, default=500, metavar="N", help="a shard's size (default: 500)")
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from aia_core.factory.export import export
    from aia_core.output.folder import next_free

    output = options.output or next_free(Path(f"{options.folder.resolve()}_shards"))
    with bars() as progress:
        counts = export(options.folder, output, options.shard_mb, progress, tqdm.write)
    print(", ".join(f"{count} pairs in {split}" for split, count in counts.items()) + f": {output}")
    return 0
