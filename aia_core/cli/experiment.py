"""`aia experiment` and `aia study`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, bars
from aia_core.cli.options import add_consent, add_settings, consent_of, settings_of

_NAMES = {"e1": "drift against gap", "e2": "placement", "e5": "cost", "e6": "texture"}


def register(add: AddParser) -> None:
    command = add("experiment", help="run the paper's experiments on your footage")
    words = "; ".join(f"{name}: {about}" for name, about in _NAMES.items())
    command.add_argument("names", nargs="+", choices=_NAMES, metavar="NAME", help=words)
    command.add_argument("--footage", type=Path, required=True, metavar="DIR", help="holds clips/ and faces/")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder")
    command.add_argument("--frames", type=int, metavar="N", help="how many frames of each clip to track (default: all)")
    command.add_argument("--skip", nargs="+", default=[], metavar="STEM", help="files to leave out, without suffix")
    add_consent(command)
    add_settings(command)
    command.set_defaults(run=run)

    command = add("study", help="score the answers to experiment e6's page")
    command.add_argument("folder", type=Path, metavar="DIR", help="the experiment's e6 folder")
    command.add_argument("answers", type=Path, nargs="+", metavar="ANSWERS", help="one file from each rater")
    command.set_defaults(run=run_study)


def run(options: argparse.Namespace) -> int:
    settings, consents = settings_of(options), (consent_of(options, "clip"), consent_of(options, "face"))

    from tqdm import tqdm

    from aia_core.experiments import run as experiments

    material = experiments.Material(options.footage, *consents, options.frames, options.skip)
    with bars() as progress:
        experiments.run(options.names, material, options.output, settings, progress=progress, say=tqdm.write)
    return 0


def run_study(options: argparse.Namespace) -> int:
    from aia_core.experiments.answers import score

    print(score(options.folder, options.answers))
    return 0
