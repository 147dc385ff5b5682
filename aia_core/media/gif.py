"""A GIF states no length, so a decoder takes half of one for the whole. Only its closing byte tells."""

import os
from pathlib import Path

from aia_core.errors import InputError

_IMAGE, _EXTENSION, _TRAILER = b",", b"!", b";"


def check_gif(path: Path) -> None:
    """Walk the file's blocks, as GIF89a lays them out, to its trailer."""
    frames = 0
    with path.open("rb") as file:

        def skip_palette(flags: bytes) -> None:
            if flags and flags[0] & 0x80:
                file.seek(3 * 2 ** ((flags[0] & 7) + 1), os.SEEK_CUR)

        skip_palette(file.read(13)[10:])
        while (block := file.read(1)) in (_IMAGE, _EXTENSION):
            if block == _IMAGE:
                skip_palette(file.read(9)[8:])
            file.read(1)
            while (size := file.read(1)) not in (b"", b"\0"):
                file.seek(size[0], os.SEEK_CUR)
            frames += block == _IMAGE and bool(size)
    if block != _TRAILER:
        raise InputError(f"{path} is truncated: it breaks off after {frames} whole frames, and the rest are missing")
