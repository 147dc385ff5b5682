"""Options that are the fields of a settings class."""

import argparse
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from aia_core.settings import CHOICES


def add_fields(command: "argparse._ActionsContainer", defaults: object, helps: Mapping[str, str]) -> None:
    for name, words in helps.items():
        default, flag = getattr(defaults, name), f"--{name.replace('_', '-')}"
        words = f"{words} Default: {str(default).rstrip('.')}."
        command.add_argument(flag, type=type(default), default=default, choices=CHOICES.get(name), help=words)


def fields_of(options: argparse.Namespace, kind: Any) -> Any:
    return kind(**{field.name: getattr(options, field.name) for field in fields(kind)})
