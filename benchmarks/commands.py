"""Every command as a whole process, on a small and a large input: python benchmarks/commands.py --footage DIR

`aia mint` has speed.py, and the training commands have training.py.
"""

import tempfile
from pathlib import Path

import inputs
from common import Footage, aia, row, run
from PIL import Image

_CONSENT = ("--consent", "synthetic")


def plain(footage: Footage) -> None:
    row("command", "seconds")
    row("--help", min(aia("--help").seconds for _ in range(5)))
    with tempfile.TemporaryDirectory() as folder:
        row("demo", f"{aia('demo', '-o', Path(folder, 'demo')).seconds:.1f}")
        for command in ("models", "doctor"):
            row(command, f"{aia(command).seconds:.1f}")
        study = ("e1", "--footage", footage.folder, "--frames", 20, "-o", Path(folder, "e1"), *_CONSENT)
        row("experiment e1, 20 frames a clip", f"{aia('experiment', *study).seconds:.1f}")


def sized(footage: Footage) -> None:
    small, large = _times(footage, "350²", 1), _times(footage, "4K", 4)
    row("command", "small, s", "large, s")
    for command in small:
        row(command, f"{small[command]:.1f}", f"{large[command]:.1f}")


def _times(footage: Footage, size: str, zoom: int) -> dict[str, float]:
    """45 frames of this size, and photos enlarged by `zoom`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        clip = inputs.staged(footage.clip(inputs.CLIP), folder / "clip.mp4", size, 45)
        for name, source in (
            ("face", inputs.FACE),
            ("other", "woman_grey_long_hair"),
            ("body", inputs.BODY),
        ):
            with Image.open(footage.face(source)) as photo:
                photo.convert("RGB").resize((photo.width * zoom, photo.height * zoom)).save(folder / f"{name}.jpg")
        rows = "".join(f"clip.mp4,{name}.jpg,synthetic\n" for name in ("face", "other"))
        (folder / "rows.csv").write_text(f"clip,face,consent\n{rows}", encoding="utf-8")
        face, batch = folder / "face.jpg", ("batch", folder / "rows.csv", "-o", folder / "set")
        commands = {
            "mint": ("mint", clip, face, "-o", folder / "mint", *_CONSENT),
            "verify, a folder": ("verify", folder / "mint"),
            "verify, a video": ("verify", folder / "mint" / "swap.mp4"),
            "headswap": ("headswap", face, folder / "body.jpg", "-o", folder / "head.png", *_CONSENT),
            "batch --dry-run": (*batch, "--dry-run"),
            "batch, two faces": batch,
            "batch, all done": batch,
            "forget": ("forget", face, folder / "set", "--yes"),
        }
        return {name: aia(*arguments).seconds for name, arguments in commands.items()}


if __name__ == "__main__":
    run(__doc__, {"plain": plain, "sized": sized})
