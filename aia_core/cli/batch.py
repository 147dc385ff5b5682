"""`aia batch`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, bars
from aia_core.cli.options import add_settings, typed_settings


def register(add: AddParser) -> None:
    command = add("batch", help="mint every row of a manifest into a data set; run it again to resume")
    command.add_argument("manifest", type=Path, metavar="MANIFEST", help="a CSV file with clip, face and consent")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a data set, or a new folder")
    command.add_argument("--dry-run", action="store_true", help="check the rows, and estimate time and disk")
    command.add_argument("--workers", type=int, metavar="N", help="clips at once (default: 1, or a cluster's all)")
    command.add_argument("--cluster", metavar="ADDRESS", help="a running Ray cluster's head node, as HOST:PORT")
    command.add_argument("--workflow", type=Path, metavar="JSON", help="take settings from a ComfyUI API workflow")
    add_settings(command)
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from aia_core.factory import batch
    from aia_core.factory.resume import resumed_settings
    from aia_core.factory.workflow import workflow_settings

    typed = typed_settings(options)
    given = (workflow_settings(options.workflow) if options.workflow else {}) | typed
    job = options.manifest, options.output, resumed_settings(options.manifest, options.output, given)
    if options.dry_run:
        summary = batch.dry_run(*job, workers=options.workers, say=tqdm.write)
    else:
        with bars() as progress:
            summary = batch.run(
                *job, workers=options.workers, address=options.cluster, progress=progress, say=tqdm.write
            )
    return int(summary.lines["failed"] > 0)
