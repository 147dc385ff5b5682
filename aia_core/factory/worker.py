"""Mint one job's rows. It is the same code in the batch's own process and in a Ray worker."""

import errno
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from threadpoolctl import threadpool_limits

from aia_core import gate, pipeline, registry, steps
from aia_core.errors import AIAError, InputError, MissingAssetError
from aia_core.factory.jobs import Job, Outcome, outcome_of
from aia_core.factory.keys import person_keys
from aia_core.factory.manifest import Row, located
from aia_core.factory.people.forgotten import read_forgotten, refuse_face, refuse_files
from aia_core.factory.record import write_record
from aia_core.factory.store import read_json, write_json
from aia_core.output.certificate import Certificate
from aia_core.output.save import save
from aia_core.output.seal import CERTIFICATE
from aia_core.provenance.consent import Consent
from aia_core.settings import Settings
from aia_core.types.identity import Identity
from aia_core.types.track import Track

_tracker = functools.lru_cache(maxsize=1)(registry.tracker)
_loaded: dict[object, pipeline.Engines] = {}


def work(job: Job) -> Iterator[Outcome]:
    """One outcome for each row, in order, even when the job is run again after its worker died."""
    if not job.store.exists():
        raise InputError(f"a worker cannot see {job.store.root}; every node needs it, and the inputs, at the same path")
    tracked = _once(lambda: track(job))
    for pair, row in job.rows.items():
        try:
            with one_thread():
                result = _earlier(job, pair) or mint_row(job, pair, tracked)
            verdict = result["verdict"]
            outcome = outcome_of(row, verdict, pair, "" if verdict == "accepted" else "; ".join(result["reasons"]))
        except Exception as error:  # Whatever it is, such as a GPU out of memory, the other rows go on.
            _stop_if_general(error, row.settings.swapper == job.swapper)
            reason = str(error) if isinstance(error, AIAError | OSError) else repr(error)
            outcome = outcome_of(row, "failed", pair, reason)
        yield outcome


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums round differently when threads share them, so a result would depend on the machine's cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


def track(job: Job) -> steps.Tracked:
    row = max(job.rows.values(), key=_consent_lasts)  # One row's consent may have ended since the rows were checked.
    take, settings = row.take, row.settings
    footage = gate.load_clip(located(job.folder, take.clip), row.clip_consent, take.start, take.frames)
    word = int(take.subject) if take.subject.isdecimal() else take.subject
    subject = located(job.folder, take.subject) if take.subject_photo else word
    return steps.track(footage, _tracker(settings.encoder, settings.device, settings.finder, settings.masks), subject)


def mint_row(job: Job, pair: str, tracked: Callable[[], steps.Tracked]) -> Certificate:
    row = job.rows[pair]
    row.check_consent()
    identity = gate.load_identity([located(job.folder, face) for face in row.faces], row.face_consent)
    engines, shared = _engines(identity, row.settings), tracked()
    _refuse_forgotten(job, row, shared.track, identity)
    own = replace(shared, consent=Consent(row.clip_consent, shared.consent.sha256))
    mint = pipeline.make(own, identity, row.settings, engines=engines)
    write_record(job, pair, mint)
    certificate = save(mint, job.store.pair(pair), row.settings.format, label=row.settings.label)
    if certificate["verdict"] == "rejected":
        write_json(job.store.rejection(pair), {name: certificate[name] for name in ("verdict", "reasons")})
    return certificate


def _refuse_forgotten(job: Job, row: Row, track: Track, identity: Identity) -> None:
    if forgotten := read_forgotten(job.store):
        a, b = person_keys(track.clip.sha256, track.subject, [portrait.sha256 for portrait in identity.portraits])
        refuse_files(forgotten, [a])  # A numbered subject's key is known only now.
        refuse_face(forgotten, track.embedding, [a], bool(row.names[0]))
        for photo, embedding in zip(b, identity.embeddings(track.recognizer), strict=True):
            refuse_face(forgotten, embedding, [photo], bool(row.names[1]))


def _stop_if_general(error: Exception, usual_engines: bool) -> None:
    """Raise what would fail every other row too, and is no fault of this one."""
    if isinstance(error, MissingAssetError) and usual_engines:
        raise error
    if any(getattr(one, "errno", None) == errno.ENOSPC for one in (error, error.__context__)):
        raise InputError("the disk is full; make room, and run the batch again to resume") from error


def _consent_lasts(row: Row) -> tuple[bool, object]:
    return row.clip_consent.expires is None, row.clip_consent.expires or 0


def _earlier(job: Job, pair: str) -> Certificate | None:
    paths = job.store.pair(pair) / CERTIFICATE, job.store.rejection(pair)
    return next((read_json(path) for path in paths if path.exists()), None)


def _engines(identity: Identity, settings: Settings) -> pipeline.Engines:
    """The swapper and the encoders are kept from row to row. A synthesizer is made for one identity."""
    key = settings.swapper, settings.fit_against, settings.further, settings.held_out, settings.device
    if key not in _loaded:
        _loaded[key] = pipeline.engines_for(identity, replace(settings, engine="warp"))
    return replace(_loaded[key], synthesizer=registry.synthesizer(settings.engine, identity, settings))


def _once(make: Callable[[], steps.Tracked]) -> Callable[[], steps.Tracked]:
    """A clip without a face is not searched again for each of its rows either."""

    @functools.cache
    def result() -> steps.Tracked | AIAError:
        try:
            return make()
        except AIAError as error:
            return error

    def tracked() -> steps.Tracked:
        if isinstance(found := result(), AIAError):
            raise found
        return found

    return tracked
