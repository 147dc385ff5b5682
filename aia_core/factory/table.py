"""A manifest's lines as cells by column, from a CSV file as a spreadsheet saves it."""

import csv
import difflib
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_path

from aia_core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32"]  # The last two only with a byte order mark.
_REQUIRED = {"clip", "face"}
_HEADER_WITHIN = 50


@dataclass(frozen=True)
class Line:
    """`cells` leaves out the empty ones. `fault` says why they cannot be trusted to be in their columns."""

    number: int
    cells: Mapping[str, str]
    fault: str = ""


def read_table(path: Path, known: Collection[str], aliases: Mapping[str, str]) -> tuple[list[str], Iterator[Line]]:
    """The names of the columns, and the lines below them."""
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    # Only Unicode can be told from its bytes. A guess at a code page would be signed into the certificates.
    if (decoded := from_path(path, cp_isolation=_ENCODINGS, threshold=1.0).best()) is None:
        raise InputError(f"{path} is not Unicode text; save it as UTF-8, which a spreadsheet calls CSV UTF-8")
    text = str(decoded).lstrip("\ufeff")
    for delimiter in ",;\t|":
        records = _records(text, delimiter, path)
        try:
            heads = next(cells for n, cells in records if n > _HEADER_WITHIN or set(map(_name, cells)) >= _REQUIRED)
        except (StopIteration, InputError):  # Quoted cells are malformed when read with the wrong delimiter.
            continue
        columns = [aliases.get(name, name) for name in map(_name, heads)]
        if set(columns) >= _REQUIRED:
            _check(columns, known, path)
            return columns, (_line(n, cells, columns) for n, cells in records if any(cells) and cells != heads)
    raise InputError(f"{path} has no header with the columns clip, face and consent; save it as CSV UTF-8 with one")


def _records(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader, start = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num > start and any(cell.count(delimiter) > 1 and cell.endswith("\n") for cell in cells):
                raise csv.Error("a quotation mark is never closed")
            yield start, [cell.strip() for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV from line {start}: {error}") from None


def _name(head: str) -> str:
    return re.sub(r"[\W_]+", "_", head.casefold()).strip("_")


def _check(columns: list[str], known: Collection[str], path: Path) -> None:
    """Other columns are the user's own. A misspelt one is not, least of all an expiry."""
    for name in filter(None, columns):
        if name in known:
            if columns.count(name) > 1:
                raise InputError(f"{path} has two columns for {name}; keep one")
        elif meant := ["expires"] if "expir" in name else difflib.get_close_matches(name, known, 1, 0.85):
            raise InputError(f"{path} has a column {name!r}; name it {meant[0]}, or something unlike that")


def _line(number: int, cells: list[str], columns: list[str]) -> Line:
    fault = "it has more cells than the header; put quotation marks around a cell that holds the separator"
    named = {column: cell for column, cell in zip(columns, cells, strict=False) if cell}
    return Line(number, named, fault if any(cells[len(columns) :]) else "")
