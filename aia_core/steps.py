"""The steps of a mint, in the order of the graph. Each node, and `pipeline.mint`, only calls these."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from aia_core import registry
from aia_core.errors import InputError
from aia_core.gate import Footage, check_consent
from aia_core.loop import planning, saving
from aia_core.loop.pins import check_pins
from aia_core.loop.scheduler import Watch
from aia_core.masks.mattes import with_masks
from aia_core.masks.transparency import with_transparency_held
from aia_core.ops.arrays import Bytes
from aia_core.provenance.consent import Consent
from aia_core.referees.expression import ExpressionReferee
from aia_core.referees.identity import IdentityReferee, source_embedding
from aia_core.referees.pulse import PulseReferee
from aia_core.referees.spectral import SpectralReferee
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import DEFAULTS, check, check_distinct
from aia_core.texture.bands import BandSplit
from aia_core.texture.grain import ReGrain
from aia_core.types.encoder import Encoder
from aia_core.types.engines import Referee, Swapper, Synthesizer, TexturePass, Tracker
from aia_core.types.identity import Identity
from aia_core.types.mint import Cost, Mint, Policy, Recipe
from aia_core.types.subject import Subject
from aia_core.types.track import Track


@dataclass(frozen=True)
class Tracked:
    """A clip's subject, followed. One of these serves any number of identities."""

    track: Track
    consent: Consent
    cost: Cost


def track(
    footage: Footage, tracker: Tracker | None = None, subject: Subject = "auto", progress: Progress = silent
) -> Tracked:
    """Follow the subject. Without a `tracker`, the default one does."""
    began, tracker = time.perf_counter(), tracker or registry.tracker(DEFAULTS.encoder, DEFAULTS.device)
    if isinstance(subject, str):
        check(subject=subject)
    followed = with_transparency_held(tracker.track(footage.clip, subject, progress), progress)
    return Tracked(followed, footage.consent, Cost().plus("track", began))


def mask(tracked: Tracked, masks: Iterable[Bytes], *, paint: bool) -> Tracked:
    """Add an artist's masks to the matte (`paint`), or cut them from it."""
    return replace(tracked, track=with_masks(tracked.track, masks, paint=paint))


def anchor(
    tracked: Tracked,
    identity: Identity,
    swapper: Swapper,
    window: int = DEFAULTS.window,
    seed: int = DEFAULTS.seed,
    progress: Progress = silent,
) -> Mint:
    """Line 3 of Algorithm 1: swap the first and last frame of each segment."""
    check(window=window, seed=seed)
    tracked = replace(tracked, track=swapper.prepare(tracked.track, progress))
    segments = tracked.track.segments(window)
    mint = Mint(tracked.track, tracked.consent, identity, Recipe(swapper, window, seed), segments, cost=tracked.cost)
    check_consent(mint)
    return mint.with_anchors(sorted({frame for segment in segments for frame in segment}), progress)


def plan(
    mint: Mint,
    policy: Policy | None = None,
    tau: float | None = None,
    progress: Progress = silent,
    *,
    further: Sequence[Encoder] = (),
) -> Mint:
    """Before line 4, for `planned`: add the anchors that the loop turns out to need on the warp engine."""
    return planning.plan(mint, _checked(mint, policy), identity_referee(mint, tau, further=further), progress)


def synthesize(mint: Mint, synthesizer: Synthesizer, progress: Progress = silent) -> Mint:
    """Line 4: make every frame between the anchors."""
    frames, synthesizer = sorted(mint.track.observations), mint.recipe.swapper.adapt(synthesizer)
    mint = replace(mint, recipe=replace(mint.recipe, synthesizer=synthesizer), patches=mint.anchors)
    return _scored_again(
        mint.with_synthesized(frames, progress).with_texture(frames, mint.recipe.texture_passes, progress), progress
    )


def transfer_bands(mint: Mint, cutoff: float = DEFAULTS.cutoff, progress: Progress = silent) -> Mint:
    check(cutoff=cutoff)
    return _add_texture_pass(mint, BandSplit(cutoff), progress)


def regrain(mint: Mint, progress: Progress = silent) -> Mint:
    return _add_texture_pass(mint, ReGrain(), progress)


def score_identity(
    mint: Mint,
    tau: float | None = None,
    progress: Progress = silent,
    *,
    further: Sequence[Encoder] = (),
    held_out: Encoder | None = None,
) -> Mint:
    """Equation 1 for every frame, by the track's encoder. `tau=None` takes that encoder's own.

    A frame must also reach the τ of each `further` encoder. The scores of `held_out` are only reported.
    If all of those that judge also drove the engine, an embedded encoder that did not joins them as a witness.
    """
    return _referee(mint, identity_referee(mint, tau, further=further, held_out=held_out), progress)


def identity_referee(
    mint: Mint, tau: float | None = None, *, further: Sequence[Encoder] = (), held_out: Encoder | None = None
) -> IdentityReferee:
    check(tau=tau)
    first = mint.track.encoder
    named = [encoder.name for encoder in (first, *further, held_out) if encoder]
    check_distinct(named)
    if all(encoder.name in mint.recipe.drivers for encoder in (first, *further)):
        witnesses = [name for name in registry.WITNESSES if name not in (*named, *mint.recipe.drivers)]
        further = [*further, *(registry.encoder(name, mint.track.device) for name in witnesses[:1])]

    def by(encoder: Encoder) -> IdentityReferee:
        return IdentityReferee(
            encoder, mint.identity.embedding(encoder), source_embedding(mint.track, encoder), encoder.tau
        )

    others = tuple(by(encoder) for encoder in further)
    resemblance = float(mint.identity.embedding(mint.track.recognizer) @ mint.track.embedding)
    referee = replace(by(first), further=others, held_out=by(held_out) if held_out else None, resemblance=resemblance)
    return referee if tau is None else replace(referee, tau=tau)


def gate_spectrum(mint: Mint, epsilon: float = DEFAULTS.epsilon, progress: Progress = silent) -> Mint:
    """Equation 2 for every frame."""
    return _referee(mint, spectral_referee(mint, epsilon), progress)


def spectral_referee(mint: Mint, epsilon: float | None) -> SpectralReferee:
    """Its cutoff is the band transfer's, as the paper asks."""
    check(epsilon=epsilon)
    cutoffs = (
        texture_pass.cutoff for texture_pass in mint.recipe.texture_passes if isinstance(texture_pass, BandSplit)
    )
    return SpectralReferee(epsilon, next(cutoffs, DEFAULTS.cutoff))


def close_loop(
    mint: Mint, policy: Policy | None = None, progress: Progress = silent, watch: Watch = lambda _: None
) -> Mint:
    """Lines 5 to 20, with the pulse and expression checks added to the mint's referees, and a trial save."""
    synthesizer = mint.synthesizer
    if "identity" not in mint.recipe.referees:
        raise InputError("the loop needs identity scores to steer by; put IdentityScore before it")
    policy = _checked(mint, policy)
    if policy.placement == "planned" and mint.recipe.plan is None:  # Too late to save the first pass.
        planned = planning.plan(mint, policy, mint.recipe.referees["identity"], progress)
        if planned.anchors.keys() == mint.anchors.keys():
            mint = replace(planned, patches=mint.patches, scores=mint.scores)
        else:
            mint = synthesize(planned, synthesizer, progress)
    mint = _referee(replace(mint, recipe=replace(mint.recipe, policy=policy)), PulseReferee(), progress)
    mint = _referee(mint, ExpressionReferee(), progress)
    return saving.run(mint, policy, registry.trial_save, progress, watch)


def _checked(mint: Mint, policy: Policy | None) -> Policy:
    policy = policy or Policy()
    check_pins(mint, policy)
    return policy


def _add_texture_pass(mint: Mint, texture_pass: TexturePass, progress: Progress) -> Mint:
    mint = replace(mint, recipe=replace(mint.recipe, texture_passes=(*mint.recipe.texture_passes, texture_pass)))
    return _scored_again(mint.with_texture(sorted(mint.patches), [texture_pass], progress), progress)


def _referee(mint: Mint, referee: Referee, progress: Progress) -> Mint:
    recipe = replace(mint.recipe, referees={**mint.recipe.referees, referee.channel: referee})
    return replace(mint, recipe=recipe).with_scores(sorted(mint.patches), [referee], progress)


def _scored_again(mint: Mint, progress: Progress) -> Mint:
    return mint.with_scores(sorted(mint.patches), mint.recipe.referees.values(), progress)
