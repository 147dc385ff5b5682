"""Options that subcommands share: consent, and a mint's settings."""

import argparse
import datetime
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from aia_core.errors import RefusedError
from aia_core.provenance.consent import Statement
from aia_core.settings import (
    CHOICES,
    CONSENT_BASES,
    DEFAULTS,
    HELP,
    HELP_FURTHER,
    HELP_LABEL,
    HELP_PINS,
    HELP_VETOES,
    HELP_WAN,
    RANGES,
    WAN_DEFAULTS,
    Settings,
    frame_numbers,
    settings_for,
)

_PEOPLE = {"clip": "the person in the clip", "face": "the person in the photos"}
_LISTS: dict[str, dict[str, Any]] = {
    "encoder": {"nargs": "+", "action": "extend"},
    "masks": {"nargs": "*"},
    "fit_against": {"nargs": "+"},
}


def add_consent(command: argparse.ArgumentParser, people: Mapping[str, str] = _PEOPLE) -> None:
    group = command.add_argument_group("consent", "Your statement that both people agreed, or are generated.")
    group.add_argument("--consent", choices=CONSENT_BASES, help="the basis, for both people")
    for who, words in people.items():
        group.add_argument(f"--{who}-consent", choices=CONSENT_BASES, help=f"the basis for {words}")
        group.add_argument(f"--{who}-reference", metavar="TEXT", help="where that release is filed")
        group.add_argument(f"--{who}-expires", type=date, metavar="YYYY-MM-DD", help="the last day on which it holds")


def date(text: str) -> datetime.date:
    return datetime.date.fromisoformat(text)


def consent_of(options: argparse.Namespace, who: str, people: Mapping[str, str] = _PEOPLE) -> Statement:
    given = vars(options)
    basis = given[f"{who}_consent"] or options.consent
    if basis is None:
        raise RefusedError(f"consent is needed from {people[who]}: add --consent {'|'.join(CONSENT_BASES)}")
    return Statement(basis, given[f"{who}_reference"], given[f"{who}_expires"])


def add_settings(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("settings")
    wan = command.add_argument_group("settings for --engine wan, ivs and student")
    for name, words in (HELP | HELP_WAN).items():
        (wan if name in HELP_WAN else group).add_argument(
            f"--{name.replace('_', '-')}",
            type=type(RANGES[name][0]) if name in RANGES else str,
            choices=CHOICES.get(name),
            help=f"{words} {HELP_FURTHER if name == 'encoder' else ''} Default: {_default(name).rstrip('.')}.",
            **_LISTS.get(name, {}),
        )
    for flag, name, words in (("--pin", "pins", HELP_PINS), ("--veto", "vetoes", HELP_VETOES)):
        group.add_argument(flag, dest=name, type=frame_numbers, action="extend", default=[], metavar="N,N", help=words)
    group.add_argument("--label", action="store_true", help=HELP_LABEL)
    group.add_argument("--no-texture", dest="texture", action="store_false", help="Skip band transfer and re-grain.")


def _default(name: str) -> str:
    def words(settings: Settings) -> str:
        value = (settings.encoder, *settings.further) if name == "encoder" else getattr(settings, name)
        if value is None and name == "tau":
            return "the encoder's own"
        return " ".join(value) or "none" if isinstance(value, tuple) else str(value).replace("None", "none")

    usual, wan = words(DEFAULTS), words(WAN_DEFAULTS)
    return usual if usual == wan or name == "engine" else f"{usual}, or with --engine wan {wan}"


def typed_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The settings that the command line names, by the names of `Settings`."""
    given = {name: tuple(value) if isinstance(value, list) else value for name, value in vars(options).items()}
    if options.encoder:
        given["encoder"], given["further"] = options.encoder[0], given["encoder"][1:]
    absent = {"pins": (), "vetoes": (), "label": False, "texture": True}
    names = (field.name for field in fields(Settings))
    return {name: given[name] for name in names if given.get(name) not in (None, absent.get(name))}


def settings_of(options: argparse.Namespace) -> Settings:
    return settings_for(**typed_settings(options))
