"""Number the people in a clip, and choose the subject among them."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aia_core.errors import InputError
from aia_core.geometry.mesh import face_centre, face_size
from aia_core.media.clip import Clip
from aia_core.ops.arrays import Floats
from aia_core.tracking.multi_face import CLEAR_MATCH, MAX_FACES
from aia_core.tracking.people import Person, presence, together, usual_size
from aia_core.tracking.portrait import CLEARLY_LARGER, faces_in
from aia_core.types.encoder import Encoder, chip
from aia_core.types.subject import FaceLocation, SubjectNeededError

_BYSTANDER = 0.1  # "left" and "right" pass over people with less than this share of the leading person's presence.
_BRIEF = 0.25  # Of the leading person's frames.
_GLIMPSE = 3  # Frames. Someone seen in fewer is not numbered.
_AT_ONCE = 12  # Frames. People who enter within them are numbered from left to right.


@dataclass(frozen=True)
class Lineup:
    """`people` has the most present first, and `encoder` told them apart."""

    clip: Clip
    shots: Sequence[int]
    people: Sequence[Person]
    encoder: Encoder

    @cached_property
    def numbered(self) -> list[Person]:
        """In order of appearance, then from left to right."""

        def entrance(person: Person) -> tuple[int, int, float]:
            shot = self.shots[bisect.bisect(self.shots, min(person.fits)) - 1]
            return shot, (min(person.fits) - shot) // _AT_ONCE, _first_x(person)

        fewest = min(_GLIMPSE, _BRIEF * len(self.people[0].fits))
        return sorted([person for person in self.people if len(person.fits) >= fewest][:MAX_FACES], key=entrance)

    @cached_property
    def locations(self) -> tuple[FaceLocation, ...]:
        """For each of `numbered`, the view that is most like the rest."""

        def location(person: Person) -> FaceLocation:
            embedding = person.embedding
            frame = max(person.embeddings, key=lambda frame: float(person.embeddings[frame] @ embedding))
            mesh = person.fits[frame].mesh
            return FaceLocation(self.clip.start + frame, *map(round, (*face_centre(mesh), face_size(mesh))))

        return tuple(map(location, self.numbered))

    def number_of(self, person: Person) -> int:
        """From 1, or 0 for someone who has none."""
        return self.numbered.index(person) + 1 if person in self.numbered else 0

    def by_place(self, subject: str) -> Person:
        """auto, largest, left or right."""
        lead, *others = self.people
        if subject == "auto" and any(self._rivals(other, lead) for other in others):
            raise self._which_one(f"{self.clip.path} shows people of like size, so say whose consent you have")
        return self._places.get(subject, lead)

    def by_number(self, number: int) -> Person:
        if not 1 <= number <= len(self.numbered):
            raise self._which_one(f"there is no person {number} in {self.clip.path}")
        return self.numbered[number - 1]

    def by_photo(self, embedding: Floats, about: str | Path) -> Person:
        best = max(self.people, key=lambda person: float(person.embedding @ embedding))
        if (likeness := best.embedding @ embedding) < self.encoder.same_person:
            figures = f"{likeness:.2f} at best, where {self.encoder.same_person:g} is needed"
            raise self._which_one(f"nobody in {self.clip.path} looks like the person in {about} ({figures})")
        # An inset can be the very photo, and so match it better than the person does.
        larger = (one for one in self.people if presence(one) > CLEARLY_LARGER**2 * presence(best))
        return next((one for one in larger if self._is_reflection(best, one)), best)

    def by_location(self, place: FaceLocation) -> Person:
        """If that frame has been trimmed away, the face in it serves as a photo."""
        frame, about = place.frame - self.clip.start, f"frame {place.frame} of its file"
        for person in self.people:
            if frame in person.fits and _is_at(person.fits[frame].mesh, place):
                return person
        if (embedding := embedding_at(self.clip, place, self.encoder)) is not None:
            return self.by_photo(embedding, about)
        raise self._which_one(f"the face that was picked in {self.clip.path} is not in {about}")

    @cached_property
    def _places(self) -> dict[str, Person]:
        leads = [person for person in self.people if presence(person) >= _BYSTANDER * presence(self.people[0])]
        return {"left": min(leads, key=_first_x), "right": max(leads, key=_first_x), "largest": self.people[0]}

    def _is_reflection(self, other: Person, lead: Person) -> bool:
        likeness = float(other.embedding @ lead.embedding)
        return together(other, lead) and likeness >= self.encoder.same_person + CLEAR_MATCH

    def _rivals(self, other: Person, lead: Person) -> bool:
        """Whether a consent given for "the person in this clip" could as well be the other's."""
        like_size = CLEARLY_LARGER * usual_size(other) > usual_size(lead) and len(other.fits) >= _BRIEF * len(lead.fits)
        as_present = CLEARLY_LARGER**2 * presence(other) > presence(lead)
        return (like_size or as_present) and not self._is_reflection(other, lead)

    def _which_one(self, cause: str) -> InputError:
        def described(person: Person) -> str:
            words = [word for word, chosen in self._places.items() if chosen is person and len(self.people) > 1]
            frames = f"frames {min(person.fits)}-{max(person.fits)}"
            return ", ".join([*words, frames, f"{usual_size(person):.0f} px tall", f"from x = {_first_x(person):.0f}"])

        listed = "; ".join(f"{number} ({described(person)})" for number, person in enumerate(self.numbered, 1))
        how = "Choose by number, by left, right or largest, or by a photo (--subject)"
        return SubjectNeededError(f"{cause}. The people are: {listed}. {how}", self.locations)


def embedding_at(clip: Clip, place: FaceLocation, encoder: Encoder) -> Floats | None:
    """None if the clip's file has no face there."""
    if not 0 <= place.frame < clip.facts.length:
        return None
    (rgb,) = replace(clip, start=place.frame, length=1).frames()
    chips = [chip(encoder, rgb, face.mesh) for face in faces_in(rgb) if _is_at(face.mesh, place)]
    return np.asarray(encoder.embed(chips)[0]) if chips else None


def _is_at(mesh: Floats, place: FaceLocation) -> bool:
    return bool(np.linalg.norm(face_centre(mesh) - (place.x, place.y)) < 0.3 * place.size)


def _first_x(person: Person) -> float:
    return float(face_centre(person.fits[min(person.fits)].mesh)[0])
