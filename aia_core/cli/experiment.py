"""`aia experiment` and `aia study`."""

import argparse
from dataclasses import replace
from pathlib import Path

from aia_core.cli.console import AddParser, bars
from aia_core.cli.fields import add_fields, fields_of
from aia_core.cli.options import add_consent, add_settings, consent_of, settings_of
from aia_core.settings import (
    HELP_DESIGN,
    HELP_STUDENT_CONFIG,
    HELP_TRAINING,
    VIDEO_SCHEDULE,
    Design,
    Schedule,
    Settings,
    StudentConfig,
)

_NAMES = {
    "e1": "drift against gap",
    "e2": "placement",
    "e3": "students of stock and AIA pairs",
    "e4": "re-weighting",
    "e5": "cost",
    "e6": "texture",
    "e7": "generations of students",
}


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
    about = f"They also take --backbone (by default {Design.backbone}), --crop, --shift, --prompt and --steps."
    students = command.add_argument_group("the students of e3, e4 and e7", about)
    words = "keeps their data sets and training runs, and resumes them (default: beside the output, as DIR-work)"
    students.add_argument("--work", type=Path, metavar="DIR", help=words)
    training = HELP_TRAINING | {"epochs": "Each student's passes over its pairs."}
    for defaults, helps in (
        (Design(), HELP_DESIGN),
        (VIDEO_SCHEDULE, training),
        (StudentConfig(), HELP_STUDENT_CONFIG),
    ):
        add_fields(students, defaults, {name: text for name, text in helps.items() if not hasattr(Settings, name)})
    command.set_defaults(run=run)

    command = add("study", help="score the answers to experiment e6's page")
    command.add_argument("folder", type=Path, metavar="DIR", help="the experiment's e6 folder")
    command.add_argument("answers", type=Path, nargs="+", metavar="ANSWERS", help="one file from each rater")
    command.set_defaults(run=run_study)


def run(options: argparse.Namespace) -> int:
    settings, consents = settings_of(options), (consent_of(options, "clip"), consent_of(options, "face"))
    given = vars(options) | vars(settings) | {"backbone": settings.backbone or Design.backbone}
    design, schedule = (fields_of(argparse.Namespace(**given), kind) for kind in (Design, Schedule))
    config = StudentConfig(
        design, replace(schedule, device=options.device or Schedule.device), options.photos, options.generations
    )

    from tqdm import tqdm

    from aia_core.experiments import run as experiments
    from aia_core.experiments.material import Material

    material = Material(options.footage, *consents, options.frames, options.skip)
    with bars() as progress:
        experiments.run(
            options.names,
            material,
            options.output,
            settings,
            config=config,
            work=options.work,
            progress=progress,
            say=tqdm.write,
        )
    return 0


def run_study(options: argparse.Namespace) -> int:
    from aia_core.experiments.answers import score

    print(score(options.folder, options.answers))
    return 0
