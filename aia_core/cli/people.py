"""`--also`: more people in one mint."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aia_core.cli.options import consent_of
from aia_core.errors import InputError, RefusedError
from aia_core.settings import CHOICES

if TYPE_CHECKING:
    from aia_core.pipeline import Swap

_HELP = (
    "Swap one more person in the same mint: who, as for --subject, and then photos of their new face. The --clip-* and "
    "--face-* consent options, --pin and --veto that follow it are that person's. It can be repeated."
)
_OWN = (
    "pins",
    "vetoes",
    *(f"{who}_{what}" for who in ("clip", "face") for what in ("consent", "reference", "expires")),
)


class _Also(argparse.Action):
    """Sets aside the options of the person so far, and starts the next person's afresh."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, values: Any, _: Any = None
    ) -> None:
        options.also = [*options.also, (values, _own(options))]
        vars(options).update({name: parser.get_default(name) for name in _OWN})


def add_also(command: argparse.ArgumentParser) -> None:
    command.add_argument("--also", action=_Also, nargs="+", default=[], metavar=("WHO FACE", "FACE"), help=_HELP)


def subject_of(typed: str) -> str | int | Path:
    return typed if typed in CHOICES["subject"] else int(typed) if typed.isdecimal() else Path(typed)


def split_people(options: argparse.Namespace) -> tuple[argparse.Namespace, list["Swap"]]:
    """The options as they are for the first person, and the other people."""
    each = [*(before for _, before in options.also), _own(options)]
    first, *rest = (argparse.Namespace(**vars(options) | own) for own in each)
    return first, [_swap(words, own) for (words, _), own in zip(options.also, rest, strict=True)]


def _own(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _OWN}


def _swap(words: list[str], own: argparse.Namespace) -> "Swap":
    from aia_core.pipeline import Swap

    who, *faces = words
    if not faces:
        raise InputError(f"--also {who} has no photo; say who and then give their new face, as in --also right b.png")
    try:
        consents = consent_of(own, "clip"), consent_of(own, "face")
    except RefusedError as refusal:
        raise RefusedError(f"for --also {who}, {refusal}, or --clip-consent and --face-consent after it") from None
    return Swap(subject_of(who), [Path(face) for face in faces], *consents, tuple(own.pins), tuple(own.vetoes))
