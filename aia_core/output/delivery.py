"""What a mint folder is to hold, and the certificate's account of what became of the clip in it."""

from dataclasses import dataclass
from typing import Any

from aia_core.media.formats import Encoding


@dataclass(frozen=True)
class Delivery:
    encoding: Encoding
    label: bool = False
    layers: bool = False
    review: bool = False

    def of_the_clip(self) -> dict[str, Any]:
        """For the certificate's `inputs.clip`."""
        clip = self.encoding.clip
        return {
            "depth": clip.facts.depth,
            "alpha": clip.transparent,
            "colour": clip.facts.transfer.assumption,
            "timecode": clip.timecode and str(clip.timecode),
            "first_number": clip.first_number,
            "conversion": self.encoding.conversion,
        }

    def record(self) -> dict[str, Any]:
        """The certificate's `output`."""
        return {
            "depth": self.encoding.depth,
            "alpha": self.encoding.alpha,
            "lost": list(self.encoding.losses()),
            "layers": self.layers,
            "review": self.review,
        }


def notes_on(certificate: dict[str, Any]) -> list[str]:
    """What could not be kept of the clip or of a painted anchor, as sentences for the screen."""
    format, conversion = certificate["settings"]["format"], certificate["inputs"]["clip"]["conversion"]
    lost = certificate.get("output", {}).get("lost")  # Format 1 has no such key.
    notes = [conversion and f"{format}: {conversion}", lost and f"{format} does not keep {'; '.join(lost)}"]
    return [note for note in (*notes, *certificate.get("remarks", ())) if note]
