"""Consent records. A record is the operator's statement about one file, not a proof."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aia_core.errors import RefusedError
from aia_core.settings import CONSENT_BASES


@dataclass(frozen=True)
class Statement:
    """What the operator states: the basis, a reference to the release, and the last day on which it holds."""

    basis: str
    reference: str | None = None
    expires: datetime.date | None = None

    def check(self, about: str) -> None:
        if self.basis not in CONSENT_BASES:
            raise RefusedError(f"consent is needed for {about}: state its basis as {' or '.join(CONSENT_BASES)}")
        if self.expires and self.expires < datetime.date.today():
            raise RefusedError(f"the consent for {about} expired on {self.expires}; get it renewed")


@dataclass(frozen=True)
class EarlierMint:
    """A mint that a clip came from: its certificate's SHA-256, how its subject was chosen, and its consents."""

    certificate_sha256: str
    subject: str
    clip: "Consent"
    faces: tuple["Consent", ...]

    def record(self) -> dict[str, Any]:
        """As the certificate holds it."""
        return {
            "certificate_sha256": self.certificate_sha256,
            "subject": self.subject,
            "consent": {"clip": self.clip.record(), "faces": [face.record() for face in self.faces]},
        }


@dataclass(frozen=True)
class Lineage:
    """
    Attributes:
        mints: Those that a clip came from, the oldest first.
        certificate: The last one's, if it lies beside the clip.
        face: Where the last one's swapped face is seen best: a frame of the file, its centre's x and y, and its size.
    """

    mints: tuple[EarlierMint, ...] = ()
    certificate: Path | None = None
    face: tuple[int, int, int, int] | None = None

    def check(self, about: str) -> None:
        for mint in self.mints:
            for consent in (mint.clip, *mint.faces):
                consent.statement.check(f"a person in the earlier mint that {about} came from")


@dataclass(frozen=True)
class Consent:
    """A statement, bound to the SHA-256 of the file it covers. A clip that is itself a mint has a `lineage`."""

    statement: Statement
    sha256: str
    lineage: Lineage = Lineage()

    def check(self, about: str, sha256: str) -> None:
        self.statement.check(about)
        self.lineage.check(about)
        if sha256 != self.sha256:
            raise RefusedError(f"the consent for {about} was given for another file; give it again for this one")

    def record(self) -> dict[str, str | None]:
        """As the certificate holds it."""
        stated = self.statement
        expires = stated.expires.isoformat() if stated.expires else None
        return {"basis": stated.basis, "reference": stated.reference, "expires": expires, "sha256": self.sha256}
