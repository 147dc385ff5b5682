"""`aia train`."""

import argparse
from pathlib import Path

from aia_core.cli.console import AddParser, bars
from aia_core.cli.fields import add_fields, fields_of
from aia_core.cli.options import date
from aia_core.provenance.consent import Statement
from aia_core.settings import (
    CONSENT_BASES,
    HELP_DESIGN,
    HELP_HEAD,
    HELP_IVS,
    HELP_STUDENT,
    HELP_TRAINING,
    VIDEO_SCHEDULE,
    Design,
    HeadSettings,
    IvsSettings,
    Schedule,
    StudentSettings,
)


def register(add: AddParser) -> None:
    models = add("train", help="train a model").add_subparsers(required=True, metavar="MODEL")
    command = _model(models.add_parser, "ivs", "the paper's synthesizer, from real clips", VIDEO_SCHEDULE)
    command.add_argument("clips", type=Path, metavar="CLIPS", help="a folder; each clip's largest face is learnt from")
    command.add_argument("--consent", choices=CONSENT_BASES, required=True, help="the basis, for everyone filmed")
    command.add_argument("--expires", type=date, metavar="YYYY-MM-DD", help="its last day, and so the checkpoint's")
    command.add_argument("--held-out", type=Path, metavar="DIR", help="clips that are only scored")
    add_fields(command, Design(), HELP_DESIGN)
    add_fields(command, IvsSettings(), HELP_IVS)
    command.set_defaults(run=run_ivs)

    command = _model(models.add_parser, "student", "a video face swapper, from a batch's pairs", VIDEO_SCHEDULE)
    command.add_argument("data", type=Path, metavar="DATA", help="a data set from aia batch, which holds the consent")
    command.add_argument("--start", type=Path, metavar="FILE", help="a student to begin from, at its own size")
    add_fields(command, Design(), HELP_DESIGN)
    add_fields(command, StudentSettings(), HELP_STUDENT)
    command.set_defaults(run=run_student)

    command = _model(models.add_parser, "ahs", "the head swap's model, from single pictures of people", Schedule())
    command.add_argument("pictures", type=Path, metavar="PICTURES", help="a folder; NAME.txt is a picture's caption")
    command.add_argument("--consent", choices=CONSENT_BASES, required=True, help="the basis, for everyone pictured")
    for flag, words in (
        ("--held-out", "pictures that are only scored"),
        ("--reenacted", "GAGAvatar's versions of each picture, in DIR/NAME/ (default: made with the mesh)"),
        ("--relit", "IC-Light's versions of those, in DIR/NAME/ (default: a random coloured light)"),
    ):
        command.add_argument(flag, type=Path, metavar="DIR", help=words)
    add_fields(command, HeadSettings(), {"resolution": HELP_HEAD["resolution"]})
    command.set_defaults(run=run_ahs)


def _model(add: AddParser, name: str, words: str, schedule: Schedule) -> argparse.ArgumentParser:
    command = add(name, help=words)
    command.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder, or a run to resume"
    )
    add_fields(command.add_argument_group("the run"), schedule, HELP_TRAINING)
    return command


def run_ivs(options: argparse.Namespace) -> int:
    design, settings, schedule = (fields_of(options, kind) for kind in (Design, IvsSettings, Schedule))

    from tqdm import tqdm

    from aia_core.training.ivs import IvsRun

    with bars() as progress:
        run = IvsRun(options.output, design, settings, schedule, progress, tqdm.write)
        print(run.on_clips(options.clips, Statement(options.consent, expires=options.expires), options.held_out))
    return 0


def run_student(options: argparse.Namespace) -> int:
    chosen = [fields_of(options, kind) for kind in (Design, StudentSettings, Schedule)]

    from tqdm import tqdm

    from aia_core.training.student import train_student

    with bars() as progress:
        print(
            train_student(options.data, options.output, *chosen, start=options.start, progress=progress, say=tqdm.write)
        )
    return 0


def run_ahs(options: argparse.Namespace) -> int:
    schedule = fields_of(options, Schedule)

    from tqdm import tqdm

    from aia_core.training.ahs import train_ahs

    folders = {name: getattr(options, name) for name in ("held_out", "reenacted", "relit")}
    with bars() as progress:
        print(
            train_ahs(
                options.pictures,
                options.output,
                Statement(options.consent),
                schedule,
                options.resolution,
                **folders,
                progress=progress,
                say=tqdm.write,
            )
        )
    return 0
