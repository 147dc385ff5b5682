"""The `fit` swapper."""

from collections.abc import Sequence

from aia_core.settings import DEFAULTS
from aia_core.swappers.mesh import MeshSwapper


def build(device: str, against: Sequence[str] = DEFAULTS.fit_against) -> MeshSwapper:
    return MeshSwapper(name="fit")
