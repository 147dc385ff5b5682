"""A whole mint in one call: the same steps, in the same order, as the graph."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from pathlib import Path

from aia_core import gate, registry, steps
from aia_core.edits import people
from aia_core.edits.files import NO_EDITS, Edits
from aia_core.masks.photo_check import check_photos
from aia_core.media.formats import check_format
from aia_core.output.certificate import Certificate
from aia_core.output.folder import check_free
from aia_core.output.save import save
from aia_core.provenance.consent import Statement
from aia_core.provenance.credentials import check_key
from aia_core.provenance.keys import signing_key
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import DEFAULTS, Settings
from aia_core.types.encoder import Encoder
from aia_core.types.engines import Swapper, Synthesizer
from aia_core.types.identity import Identity
from aia_core.types.mint import Mint, Policy
from aia_core.types.subject import Subject


@dataclass(frozen=True)
class Swap:
    """One more person in a mint: who in the clip, their new face, the consent of both, and their pins and vetoes."""

    subject: Subject
    faces: Sequence[Path]
    clip_consent: Statement
    face_consent: Statement
    pins: tuple[int, ...] = ()
    vetoes: tuple[int, ...] = ()


def mint(
    clip: Path,
    faces: Sequence[Path],
    folder: Path,
    *,
    clip_consent: Statement,
    face_consent: Statement,
    settings: Settings = DEFAULTS,
    subject: Subject = "auto",
    others: Sequence[Swap] = (),
    start: int = 0,
    frames: int | None = None,
    rate: Fraction | None = None,
    edits: Edits = NO_EDITS,
    layers: bool = False,
    review: bool = False,
    progress: Progress = silent,
) -> Certificate:
    """Put the person in `faces` on the subject of `clip`, and write the mint folder, unless the mint is rejected.

    `others` are swapped in the same video. The mattes in `edits` hold for everyone, and its anchors for the subject.
    """
    check_free(folder)
    check_key(signing_key())
    check_format(settings.format)
    identity = gate.load_identity(faces, face_consent)
    identities = [gate.load_identity(other.faces, other.face_consent) for other in others]
    tracker = registry.tracker(settings.encoder, settings.device, settings.finder, settings.masks)
    engines = engines_for(identity, settings)  # Before the clip is read, so that a missing one costs no waiting.
    for one in (identity, *identities):
        check_photos(one, engines.synthesizer.anchor_swapper(engines.swapper))
    footage = gate.load_clip(clip, clip_consent, start, frames, progress, rate=rate)
    edits.check(footage.clip)
    wanted = [(footage, subject), *((people.for_another(footage, one.clip_consent), one.subject) for one in others)]
    tracked, *rest = (edits.masked(steps.track(each, tracker, who, progress), progress) for each, who in wanted)
    people.check_apart([one.track for one in (tracked, *rest)])
    result = make(tracked, identity, settings, progress, engines, edits)
    for other, their_track, their_face in zip(others, rest, identities, strict=True):
        own = replace(settings, pins=other.pins, vetoes=other.vetoes)
        result = people.joined(result, [make(their_track, their_face, own, progress)])
    return save(result, folder, settings.format, progress, label=settings.label, layers=layers, review=review)


@dataclass(frozen=True)
class Engines:
    swapper: Swapper
    synthesizer: Synthesizer
    further: Sequence[Encoder] = ()
    held_out: Encoder | None = None


def engines_for(identity: Identity, settings: Settings) -> Engines:
    return Engines(
        swapper=registry.swapper(settings.swapper, settings.device, settings),
        further=[registry.encoder(name, settings.device) for name in settings.further],
        held_out=registry.encoder(settings.held_out, settings.device) if settings.held_out else None,
        synthesizer=registry.synthesizer(settings.engine, identity, settings),
    )


def make(
    tracked: steps.Tracked,
    identity: Identity,
    settings: Settings = DEFAULTS,
    progress: Progress = silent,
    engines: Engines | None = None,
    edits: Edits = NO_EDITS,
) -> Mint:
    """Everything between tracking and saving. `engines` are those that the settings name, unless others are given."""
    made = first_pass(tracked, identity, settings, progress, engines, edits)
    return steps.close_loop(made, policy_of(settings), progress)


def policy_of(settings: Settings) -> Policy:
    return Policy(**{field.name: getattr(settings, field.name) for field in fields(Policy)})


def first_pass(
    tracked: steps.Tracked,
    identity: Identity,
    settings: Settings = DEFAULTS,
    progress: Progress = silent,
    engines: Engines | None = None,
    edits: Edits = NO_EDITS,
) -> Mint:
    """Every frame made and scored once, ready for the loop."""
    engines, policy = engines or engines_for(identity, settings), policy_of(settings)
    swapper = engines.synthesizer.anchor_swapper(engines.swapper)
    check_photos(identity, swapper)
    result = edits.painted(steps.anchor(tracked, identity, swapper, settings.window, settings.seed, progress), progress)
    if policy.placement == "planned":
        result = steps.plan(result, policy, settings.tau, progress, further=engines.further)
    result = steps.synthesize(result, engines.synthesizer, progress)
    if settings.texture:
        result = steps.transfer_bands(result, settings.cutoff, progress)
        result = steps.regrain(result, progress)
    result = steps.score_identity(result, settings.tau, progress, further=engines.further, held_out=engines.held_out)
    return steps.gate_spectrum(result, settings.epsilon, progress)


def demo(folder: Path, progress: Progress = silent) -> Certificate:
    """Mint the two samples, which show generated people."""
    consent = Statement("synthetic")
    clip, face = fetch(assets.SAMPLE_CLIP), fetch(assets.DEMO_FACE)
    return mint(clip, [face], folder, clip_consent=consent, face_consent=consent, progress=progress)
