"""What the nodes save in ComfyUI's output folder: its name, and whether it is still there."""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from aia_core.errors import InputError

from . import files

_PICTURES, _VIDEOS = (".png", ".jpg", ".jpeg"), (".mp4", ".mov")
_TIMES = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S", "date": "%Y-%m-%d"}
_DATE_LETTERS = {"y": "year", "M": "month", "d": "day", "h": "hour", "m": "minute", "s": "second"}

_written: defaultdict[str, set[Path]] = defaultdict(set)
_losses: Counter[str] = Counter()


def next_folder(name: str, size: Sequence[int] = (0, 0)) -> Path:
    """A numbered name that is free. `size` is the width and height of what will be saved."""
    from aia_core.output.folder import next_free

    return next_free(_split(name, size, _VIDEOS)[0])


def next_picture(name: str, size: Sequence[int]) -> Path:
    from aia_core.output.folder import next_free

    stem, suffix = _split(name, size, _PICTURES)
    return next_free(stem, suffix or _PICTURES[0])


def refusal(name: str | None) -> bool | str:
    """For `validate_inputs`: why nothing could be saved under this name, or True. On a wire, the name is None."""
    from aia_core.output.folder import check_creatable

    try:
        if name is not None:
            check_creatable(next_folder(name))
    except InputError as error:
        return str(error)
    return True


def remember(name: str, paths: Sequence[Path]) -> list[dict[str, str]]:
    """Note the files that were saved under a name, and give them as the editor asks for them."""
    _written[name].update(paths)
    return [files.address(path) for path in paths]


def losses(name: str | None) -> int:
    """For `fingerprint_inputs`: it grows when a file saved under this name has gone, so that the node runs again."""
    names = list(_written) if name is None else [name]
    for each in names:
        if not all(path.exists() for path in _written[each]):
            _written[each].clear()
            _losses[each] += 1
    return sum(_losses[each] for each in names)


def _split(name: str, size: Sequence[int], suffixes: tuple[str, ...]) -> tuple[Path, str]:
    """The path without a suffix of these kinds, which would end up before the number, and that suffix."""
    path = files.writable(_expanded(name, size))
    return (path.with_suffix(""), path.suffix) if path.suffix.lower() in suffixes else (path, "")


def _expanded(name: str, size: Sequence[int]) -> str:
    """With the forms that ComfyUI's own savers take, such as %year%, %width% and %date:yyyy-MM-dd%."""
    now = datetime.datetime.now()
    values = {word: now.strftime(form) for word, form in _TIMES.items()} | {"width": size[0], "height": size[1]}

    def date_part(letters: re.Match[str]) -> str:
        number = getattr(now, _DATE_LETTERS[letters[0][0]])
        return str(number % 100 if letters[0] == "yy" else number).zfill(len(letters[0]))

    name = re.sub("%date:([^%]+)%", lambda form: re.sub("yyyy|yy|MM?|dd?|hh?|mm?|ss?", date_part, form[1]), name)
    return re.sub(f"%({'|'.join(values)})%", lambda form: str(values[form[1]]), name)
