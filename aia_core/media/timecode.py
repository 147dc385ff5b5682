"""SMPTE timecode, and frame rates as people type them."""

import re
from dataclasses import dataclass
from fractions import Fraction

from aia_core.errors import InputError


@dataclass(frozen=True)
class Timecode:
    """With `drop`, it skips the first numbers of each minute but every tenth, to keep up with 29.97 or 59.94 fps."""

    hours: int
    minutes: int
    seconds: int
    frames: int
    drop: bool = False

    def __str__(self) -> str:
        return f"{self.hours:02}:{self.minutes:02}:{self.seconds:02}{';' if self.drop else ':'}{self.frames:02}"

    def after(self, frames: int, rate: Fraction) -> "Timecode":
        base = max(1, round(rate))
        skipped = base // 15 if self.drop and base % 30 == 0 else 0
        minutes = 60 * self.hours + self.minutes
        count = (60 * minutes + self.seconds) * base + self.frames - skipped * (minutes - minutes // 10) + frames
        tens, rest = divmod(count, 600 * base - 9 * skipped)
        count += skipped * (9 * tens + max(rest - skipped, 0) // (60 * base - skipped))
        seconds, frame = divmod(count, base)
        return Timecode(seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, frame, bool(skipped))

    def packed(self) -> int:
        """As EXR and DPX store it (SMPTE 12M): two decimal digits to a byte. There is room for 30 frames a second."""
        return int(f"{self.hours:02}{self.minutes:02}{self.seconds:02}{self.frames:02}", 16) | self.drop << 6


def unpacked(bits: int) -> Timecode | None:
    digits = f"{bits & 0x3F7F7F3F:08x}"
    return timecode_of(f"{digits[:2]}:{digits[2:4]}:{digits[4:6]}{';' if bits & 0x40 else ':'}{digits[6:]}")


def timecode_of(text: str) -> Timecode | None:
    match = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9]):([0-5][0-9])([:;.])([0-9]{2,3})", text)
    return Timecode(int(match[1]), int(match[2]), int(match[3]), int(match[5]), match[4] != ":") if match else None


def frame_rate(text: str) -> Fraction:
    """25, 24000/1001, or 23.976, which stands for that fraction."""
    try:
        rate = Fraction(text)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not Fraction(1, 100) <= rate <= 1000:
        raise InputError(f"the frame rate is {text!r}; give one from 0.01 to 1000, as in 25, 23.976 or 30000/1001")
    ntsc = Fraction(round(rate) * 1000, 1001)
    return ntsc if rate > 20 and abs(rate - ntsc) < 0.005 else rate.limit_denominator(1001)
