"""A spreadsheet's cells: values as people type them, and text that stays text."""

import datetime
import re

from dateutil import parser

from aia_core.errors import InputError

_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0"), False),
}
# Whatever a date leaves out is filled in from these, so that the two readings then differ.
_FILLERS = datetime.datetime(2001, 1, 1), datetime.datetime(2002, 2, 2)


def real(column: str, text: str) -> float:
    """With a decimal point or a decimal comma. No setting that takes a fraction reaches a thousand."""
    if not re.fullmatch(r"\+?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?", text):
        raise InputError(f"{column} is {text!r}; write a plain number, as in 0.93")
    return float(text.replace(",", "."))


def whole(column: str, text: str) -> int:
    """8.0 is 8. But 1.000 is one or a thousand, depending on who saved it."""
    if not (match := re.fullmatch(r"\+?([0-9]{1,12})([.,]0{1,2})?", text)):
        raise InputError(f"{column} is {text!r}; write a whole number without separators, as in 1000")
    return int(match[1])


def flag(column: str, text: str) -> bool:
    if text.casefold() not in _FLAGS:
        raise InputError(f"{column} is {text!r}; write yes or no")
    return _FLAGS[text.casefold()]


def day(column: str, text: str) -> datetime.date:
    """Any spelling that can mean only one day. A wrong guess would outlast someone's consent."""
    orders = (False, not re.match(r"[0-9]{4}", text))
    try:
        readings = {
            parser.parse(text, default=filler, ignoretz=True, dayfirst=first).date()
            for filler, first in zip(_FILLERS, orders, strict=True)
        }
    except (ValueError, OverflowError):
        readings = set()
    if len(readings) != 1 or not re.search(r"[0-9]{4}", text):
        raise InputError(f"{column} is {text!r}, which is not one certain day; write it as YYYY-MM-DD")
    return readings.pop()


def inert(value: object) -> object:
    """A value for a CSV file. Text that a spreadsheet would run as a formula gets an apostrophe."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def printable(text: str) -> str:
    """One line with no control characters, for a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
