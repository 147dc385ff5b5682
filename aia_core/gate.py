"""The only way in for a clip or a photo: nothing passes without consent and the content screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from aia_core.errors import InputError
from aia_core.media.clip import Clip, open_clip
from aia_core.provenance import screen
from aia_core.provenance.consent import Consent, Statement
from aia_core.provenance.lineage import lineage_of
from aia_core.runtime.progress import Progress, counted, silent
from aia_core.tracking.portrait import read_portrait
from aia_core.types.identity import Identity
from aia_core.types.mint import Mint


@dataclass(frozen=True)
class Footage:
    """A clip that may be used."""

    clip: Clip
    consent: Consent


def load_clip(
    path: Path,
    consent: Statement,
    start: int = 0,
    frames: int | None = None,
    progress: Progress = silent,
    *,
    rate: Fraction | None = None,
) -> Footage:
    consent.check(path.name)
    clip = open_clip(path, start, frames, progress, rate=rate)
    lineage = lineage_of(clip)
    lineage.check(path.name)
    screen.check_clip(clip, progress)
    if clip.transparent:  # That was the colour under the alpha, which is not what a viewer sees.
        seen = counted(clip.frames(flat=True), "Screening", clip.length, progress)
        screen.check_frames(seen, float(clip.facts.rate), str(path), start)
    return Footage(clip, Consent(consent, clip.sha256, lineage))


def load_identity(photos: Sequence[Path], consent: Statement) -> Identity:
    if not photos:
        raise InputError("an identity needs at least one photo")
    consent.check(photos[0].name)
    portraits = tuple(read_portrait(photo) for photo in photos)
    for photo, portrait in zip(photos, portraits, strict=True):
        screen.check_picture(portrait.photo.read(), str(photo))
    return Identity(portraits, tuple(Consent(consent, portrait.sha256) for portrait in portraits))


def check_consent(mint: Mint) -> None:
    """Both people's consent must cover these very files, and hold today: a cached mint can outlive it."""
    mint.consent.check("the clip", mint.track.clip.sha256)
    for portrait, consent in zip(mint.identity.portraits, mint.identity.consents, strict=True):
        consent.check("the photo", portrait.sha256)
    for other in mint.others:
        check_consent(other)
