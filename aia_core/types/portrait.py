"""The portrait: one photo of a person, with the mesh of its face."""

from dataclasses import dataclass

from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.spill import Spilled
from aia_core.types.expression import Expression


@dataclass(frozen=True, eq=False)
class Portrait:
    """A photo cut down to the face and its surroundings, with its mesh. `inside` (H, W) is 0 past the photo's edge.

    `photo` is the whole picture, (H, W, 3), and `placed` is the mesh in its pixels. `name` is the file's, for messages.
    """

    rgb: Bytes
    inside: Bytes
    mesh: Floats
    sha256: str
    photo: Spilled
    placed: Floats
    expression: Expression
    name: str
