"""Learn aia_core/render/face_model.npz: python -m tools.learn_face_model --footage DIR

It reads DIR/portraits, which are of generated people, and leaves out those that the likeness benchmark uses.
"""

import argparse
from pathlib import Path

import numpy as np

from aia_core.geometry.shape import shape_of
from aia_core.ops.arrays import Floats
from aia_core.ops.filters import resize
from aia_core.render import face_model, uv
from aia_core.swappers.albedo import photo_albedo
from aia_core.tracking.portrait import read_portrait
from aia_core.types.portrait import Portrait
from benchmarks.pairs import HALVES, shots

_SHAPES, _SHADINGS = 24, 40
_RIDGE = 0.5  # Few portraits open the jaw or close the eyes, so those actions are learnt cautiously.


def shading_of(portrait: Portrait) -> Floats:
    colour = resize(photo_albedo(portrait, 110.0, "cpu").colour, face_model.SIZE, face_model.SIZE)
    level = colour.clamp_min(0.05).log().mean(1, keepdim=True) * uv.regions(colour.device, face_model.SIZE).face
    return (level + level.flip(3))[0, 0].numpy() / 2


def split(values: Floats, actions: Floats, count: int) -> tuple[Floats, Floats]:
    """The part of `values` that the actions explain, and the principal modes of the rest."""
    x, y = actions - actions.mean(0), (values - values.mean(0)).reshape(len(values), -1)
    slopes = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ y)
    _, strengths, modes = np.linalg.svd(y - x @ slopes, full_matrices=False)
    modes = modes[:count] * strengths[:count, None] / np.sqrt(len(y))
    return slopes.reshape(-1, *values.shape[1:]), modes.reshape(-1, *values.shape[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, required=True, metavar="DIR")
    footage = parser.parse_args().footage
    used = {photo for half in HALVES for shot in shots(footage, half) for photo in shot.photos}
    portraits = [read_portrait(file) for file in sorted(set(footage.glob("portraits/*.jpg")) - used)]
    actions = np.array([one.expression.actions for one in portraits])
    action_shapes, shape_modes = split(np.array([shape_of([one.mesh]) for one in portraits]), actions, _SHAPES)
    action_shading, shading_modes = split(np.array([shading_of(one) for one in portraits]), actions, _SHADINGS)
    model = face_model.FaceModel(action_shapes, action_shading, shape_modes, shading_modes)
    np.savez_compressed(face_model.FILE, **{name: table.astype(np.float16) for name, table in vars(model).items()})
    print(f"{face_model.FILE}: from {len(portraits)} portraits")


if __name__ == "__main__":
    main()
