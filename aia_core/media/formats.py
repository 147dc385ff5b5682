"""The formats that a clip is written in: what each can hold, which one suits a clip, and what it would lose."""

from collections.abc import Iterator
from dataclasses import dataclass

from aia_core.media.audio import is_kept
from aia_core.media.clip import Clip
from aia_core.media.sequences import film
from aia_core.media.subtitles import is_text
from aia_core.media.transfer import DISPLAY, HLG, LINEAR, LOG, PQ, Transfer

_MOST_TIMECODE_RATE = 30  # In an EXR's or a DPX's header.


@dataclass(frozen=True)
class Format:
    """
    Attributes:
        container: A movie's suffix, or None for a folder of frames.
        transfers: Those that it can state. Any other is converted to the first.
        depths: Bits to a sample, from the least.
    """

    container: str | None
    transfers: tuple[Transfer, ...]
    depths: tuple[int, ...]
    alpha: bool = True


FORMATS = {
    "mp4": Format("mp4", (DISPLAY,), (8,), alpha=False),
    "lossless": Format("mp4", (DISPLAY, PQ, HLG), (8, 10, 12, 16)),
    "prores": Format("mov", (DISPLAY, PQ, HLG), (10,)),
    "png": Format(None, (DISPLAY, PQ, HLG), (8, 16)),
    "exr": Format(None, (LINEAR,), (16, 32)),
    "dpx": Format(None, (DISPLAY, LOG), (10, 12, 16)),
}


def check_format(format: str) -> None:
    """Refuse, before any work is done, a format whose library is missing."""
    if format in ("exr", "dpx"):
        film.library()


def format_for(clip: Clip, format: str) -> str:
    """`format`, or for `auto` the one that keeps the clip's depth and alpha.

    A phone's HDR video counts as an ordinary clip: whoever brings one expects a file that plays everywhere.
    """
    facts = clip.facts
    if format != "auto":
        return format
    if facts.kind in ("exr", "dpx"):
        return facts.kind
    if clip.transparent or (facts.depth > 8 and not (facts.transfer.tag and facts.chroma_420)):
        return "prores" if facts.kind == "video" else facts.kind
    return "mp4"


@dataclass(frozen=True)
class Encoding:
    """One clip in one format."""

    clip: Clip
    format: str

    @property
    def container(self) -> str | None:
        return FORMATS[self.format].container

    @property
    def transfer(self) -> Transfer:
        held = FORMATS[self.format].transfers
        return self.clip.facts.transfer if self.clip.facts.transfer in held else held[0]

    @property
    def depth(self) -> int:
        facts, depths = self.clip.facts, FORMATS[self.format].depths
        if self.transfer is LINEAR and facts.transfer is not LINEAR:
            return 16 if facts.depth == 8 else 32  # A half float has too few digits for 10-bit highlights.
        least = max(facts.depth, 10 if self.transfer.tag else 8)
        return next((depth for depth in depths if depth >= least), depths[-1])

    @property
    def alpha(self) -> bool:
        """Frames that came one to a file keep even an unused channel."""
        as_it_came = self.clip.facts.alpha and self.format == self.clip.facts.kind
        return FORMATS[self.format].alpha and (self.clip.transparent or as_it_came)

    @property
    def timecode(self) -> bool:
        return bool(self.container) or (self.format != "png" and self.clip.facts.rate <= _MOST_TIMECODE_RATE)

    @property
    def conversion(self) -> str | None:
        """What happens to the values of every pixel, if anything does."""
        facts = self.clip.facts
        if self.transfer is facts.transfer:
            return f"{facts.depth}-bit reduced to {self.depth}-bit" if self.depth < facts.depth else None
        if self.transfer is LINEAR:
            return f"{facts.transfer.name} values converted to scene-linear"
        if facts.transfer.tag:
            return f"{facts.transfer.name} tone-mapped to {self.depth}-bit BT.709"
        return f"{facts.transfer.name} converted to {self.depth}-bit sRGB, and clipped at white"

    def losses(self) -> Iterator[str]:
        """Whatever else the clip has that the result will not."""
        clip, facts = self.clip, self.clip.facts
        lost = {
            "the alpha (transparent areas are grey)": clip.transparent and not self.alpha,
            "the colour profile": facts.profile and self.format != "png",
            "the timecode": facts.timecode and not self.timecode,
            "the frame numbers": self.container and (clip.first_number or 0) > 1,
            "the frames' uneven times": facts.uneven and not self.container,
            "the pixels' aspect ratio": facts.pixel_aspect not in (None, 1) and self.format == "png",
            "the sound": facts.sound and not self.container,
            "the sound's own codec (it is AAC now)": self.container == "mp4" and not all(map(is_kept, facts.sound)),
            "the subtitles": facts.subtitles and not self.container,
            "the subtitles that are pictures": self.container and not all(map(is_text, facts.subtitles)),
        }
        yield from (words for words, happens in lost.items() if happens)
        yield from facts.others
