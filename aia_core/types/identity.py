"""The identity: photos of person B, with their consent records."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aia_core.errors import InputError
from aia_core.geometry.pose import pose_of
from aia_core.geometry.shape import frontal_third, shape_of
from aia_core.ops.arrays import Floats
from aia_core.provenance.consent import Consent
from aia_core.types.encoder import Encoder, chip, mean_embedding
from aia_core.types.portrait import Portrait


@dataclass(frozen=True, eq=False)
class Identity:
    portraits: Sequence[Portrait]
    consents: Sequence[Consent]

    @cached_property
    def shape(self) -> Floats:
        return shape_of([portrait.mesh for portrait in self.portraits])

    @cached_property
    def actions(self) -> Floats:
        """The expression that `shape` shows."""
        frontal = frontal_third([pose_of(portrait.mesh) for portrait in self.portraits])
        return np.median([self.portraits[index].expression.actions for index in frontal], axis=0)

    def embeddings(self, encoder: Encoder) -> Floats:
        """(photos, D)."""
        return encoder.embed([chip(encoder, portrait.rgb, portrait.mesh) for portrait in self.portraits])

    def embedding(self, encoder: Encoder) -> Floats:
        """e_B of Equation 1: from the real photos, never from a rendition of them."""
        each = self.embeddings(encoder)
        likeness = each @ each[0]
        if likeness.min() < encoder.same_person - encoder.pose_allowance:
            raise InputError(f"photos 1 and {likeness.argmin() + 1} do not show the same person; give photos of one")
        return mean_embedding(each)
