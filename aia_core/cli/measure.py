"""`aia measure`."""

import argparse
import json
from pathlib import Path

from aia_core.cli.console import AddParser, bars
from aia_core.cli.fields import add_fields
from aia_core.settings import DEFAULTS, HELP


def register(add: AddParser) -> None:
    command = add("measure", help="score a folder of head swaps, and print the scores as JSON")
    command.add_argument("folder", type=Path, metavar="DIR", help="holds head/, body/ and result/, with like names")
    add_fields(command, DEFAULTS, {name: HELP[name] for name in ("encoder", "device")})
    command.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from aia_core import registry
    from aia_core.training.head_measures import measure

    device = registry.usable(options.device)
    with bars() as progress:
        scores = measure(options.folder, registry.encoder(options.encoder, device), device, progress)
    print(json.dumps(scores, indent=1))
    return 0
