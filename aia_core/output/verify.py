"""Verify a mint folder, or look for the marks on any video or picture."""

import json
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from aia_core import registry
from aia_core.errors import InputError
from aia_core.media.clip import Clip, open_clip
from aia_core.media.photo import opened_picture, read_photo
from aia_core.output import audit
from aia_core.output.certificate import FORMAT
from aia_core.output.embeddings import read_people
from aia_core.output.layers import face_path
from aia_core.output.review import REVIEW
from aia_core.output.seal import CERTIFICATE, REPORT, check_seal
from aia_core.provenance import credentials, detection
from aia_core.provenance.credentials import Credentials
from aia_core.provenance.detection import Finding
from aia_core.provenance.keys import SELF_MADE
from aia_core.runtime.fetch import sha256_of
from aia_core.runtime.progress import Progress, silent

_SIGNS_OF_A_MINT = (CERTIFICATE, REPORT, "swap.mp4", "swap.mov", "swap")


@dataclass(frozen=True)
class Verification:
    """Whether the path passed, that in a word or two, and what was found, a line each."""

    passed: bool
    outcome: str
    lines: list[str]


def verify(path: Path, trust: Path | None = None, progress: Progress = silent) -> Verification:
    """A mint folder passes if nothing in it disagrees, and other media if it is marked as AI-generated.

    `trust` is a PEM file of the roots whose signers are trusted. Without it, no signer is.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    roots = credentials.read_roots(trust) if trust else None
    is_mint = path.is_dir() and any((path / name).exists() for name in _SIGNS_OF_A_MINT)
    return (_mint_folder if is_mint else _media)(path, roots, progress)


def _mint_folder(folder: Path, roots: str | None, progress: Progress) -> Verification:
    seal = check_seal(folder, roots, progress)
    faults = list(seal.faults)
    try:
        certificate = json.loads((folder / CERTIFICATE).read_bytes())
        if certificate["format"] not in range(1, FORMAT + 1):
            raise InputError(f"{CERTIFICATE} has format {certificate['format']!r}; this AIA reads up to {FORMAT}")
        faults += audit.contradictions(certificate)
        clip = open_clip(audit.video_of(folder, certificate))
        faults += audit.disagreements(clip, certificate, read_people(folder, certificate), progress)
    except InputError as error:
        faults.append(str(error))
    except FileNotFoundError:
        faults.append(f"without {CERTIFICATE}, no score can be checked")
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        faults.append(f"{CERTIFICATE} is not a well-formed certificate ({type(error).__name__}: {error})")
    if faults:
        return Verification(False, "FAILED", faults)
    return Verification(
        True,
        "verified",
        [
            f"verdict: {certificate['verdict']}",
            *(f"person {own['person']}: {own['verdict']}" for own in certificate.get("people", ())),
            "files: all as they were signed",
            f"identity: scored again from the video, every frame within {audit.TOLERANCE} of the certificate",
            _credentials_line(seal.credentials),
            _watermark_line(_in_clip(clip, progress)),
            *(
                f"{path.relative_to(folder).as_posix()}, {_watermark_line(_in_clip(open_clip(path), progress))}"
                for path in (face_path(folder, certificate["settings"]["format"]), folder / REVIEW)
                if path.exists()
            ),
        ],
    )


def _media(path: Path, roots: str | None, progress: Progress) -> Verification:
    signed = _credentials_of(path, roots)
    try:
        finding = (
            detection.in_picture(read_photo(path))
            if _is_still(path)
            else _in_clip(open_clip(path, whole=False), progress)
        )
        watermark, found = _watermark_line(finding), finding.found
    except InputError as error:
        if signed is None:
            raise
        watermark, found = f"watermark: not checked, because {error}", False
    lines = [_credentials_line(signed), watermark]
    if signed and signed.faults:
        return Verification(False, "FAILED", lines)
    beside = path.resolve().parent / CERTIFICATE
    if signed and (digest := signed.statement.get("certificate_sha256")) and beside.is_file():
        own = "is this file's own, unchanged" if sha256_of(beside) == digest else "is NOT this file's, or has changed"
        lines.append(f"certificate: the {CERTIFICATE} beside it {own}")
    marked = found or bool(signed and signed.synthetic)
    return Verification(marked, "marked as AI-generated" if marked else "not marked as AI-generated", lines)


def _credentials_of(path: Path, roots: str | None) -> Credentials | None:
    """For a folder of frames, the first that are invalid, or else those of its first frame."""
    files = sorted(file for file in path.iterdir() if credentials.can_sign(file.name)) if path.is_dir() else [path]
    each = [credentials.read(file, roots) for file in files if file.is_file()]
    return next((found for found in each if found and found.faults), each[0] if each else None)


def _is_still(path: Path) -> bool:
    if path.is_dir() or Image.registered_extensions().get(path.suffix.lower()) in (None, "MPEG"):
        return False
    with opened_picture(path) as image:
        # A camera's JPEG may hold a second picture, such as a depth map.
        return image.format == "MPO" or not getattr(image, "is_animated", False)


def _in_clip(clip: Clip, progress: Progress) -> Finding:
    return detection.in_clip(clip, registry.encoder(registry.RECOGNIZER, "cpu"), progress)


def _credentials_line(found: Credentials | None) -> str:
    if found is None:
        return "credentials: none"
    if found.faults:
        return f"credentials: INVALID, so the file changed after it was signed or the key is bad: {list(found.faults)}"
    organisation, name, _ = found.signer
    if found.trusted:
        standing = "trusted by the roots that you supplied"
    elif organisation == SELF_MADE:
        standing = "NOT TRUSTED: anyone can make such a key"
    else:
        standing = "NOT TRUSTED: anyone can claim that name; give its root with --trust"
    says = "say" if found.synthetic else "do not say"
    # The names are quoted with escapes, since whoever made the file chose them.
    return f"credentials: intact, and {says} AI-generated; signed by {organisation!r} ({name!r}), {standing}"


def _watermark_line(finding: Finding) -> str:
    if not finding.tried:
        return "watermark: not found (no face to look in)"
    words = "found" if finding.found else "not found"
    return f"watermark: {words} (score {finding.score:.1f}, threshold {finding.threshold:.1f})"
