"""Drawn objects to hold in front of a face, each with its true alpha."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aia_core.geometry.mesh import face_size
from aia_core.ops.arrays import Bytes, Floats

KINDS = ("card", "microphone", "cup", "food", "caption", "hair")
SPEEDS = (0.0, 0.012, 0.05)  # Face heights a frame.
_COLOURS = ((20, 20, 24), (235, 235, 230), (128, 128, 130), (190, 40, 40), (40, 90, 200), (60, 150, 70))
_WARM = ((217, 160, 91), (110, 70, 45), (230, 150, 160), (235, 200, 60))
_PLACES = (13, 205, 425, 200, 4, 280)  # Vertices: the mouth, each cheek, the chin, the nose, and under an eye.
_SIDE = 600  # The drawing's side, which is two face heights.


@dataclass(frozen=True)
class Occluder:
    """`colour` None is the median of the subject's own cheeks."""

    kind: str
    speed: float
    colour: tuple[int, int, int] | None
    seed: int


def assortment(seed: int) -> list[Occluder]:
    """Every kind at every speed. One card in each assortment is of the skin's colour."""
    random, colours = np.random.default_rng(seed), _COLOURS + _WARM
    choices = {
        "caption": (colours[1], colours[-1]),
        "hair": (colours[0], *_WARM[:2]),
        "food": (*_WARM, *colours[3:6:2]),
    }
    made = []
    for kind in KINDS:
        for number, speed in enumerate(SPEEDS):
            among = choices.get(kind, colours)
            colour = None if kind == "card" and number == seed % 3 else among[random.integers(len(among))]
            made.append(Occluder(kind, speed, colour, int(random.integers(2**31))))
    return made


def _drawing(kind: str, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The shading and the alpha, each (600, 600)."""
    alpha, centre = np.zeros((_SIDE, _SIDE), np.uint8), _SIDE // 2
    x = np.linspace(-1, 1, _SIDE, dtype=np.float32)[None].repeat(_SIDE, 0)
    shading = 1 + 0.15 * x

    def mottle(sigma: float) -> Floats:
        noise = cv2.GaussianBlur(random.standard_normal(x.shape, np.float32), (0, 0), sigma)
        return noise / noise.std()

    if kind == "card":
        cv2.rectangle(alpha, (centre - 50, centre - 35), (centre + 50, centre + 125), 255, -1)
    elif kind == "microphone":
        cv2.line(alpha, (centre, centre), (centre, _SIDE), 255, 40)
        cv2.circle(alpha, (centre, centre), 42, 255, -1)
        shading += 0.15 * mottle(1.2) * (np.hypot(x, x.T) < 0.14)
    elif kind == "cup":
        cv2.fillConvexPoly(alpha, np.array([(-65, -15), (65, -15), (48, 170), (-48, 170)]) + centre, 255)
        shading = 1 - 7 * np.square(x + 0.04).clip(max=0.07)
    elif kind == "food":
        cv2.ellipse(alpha, (centre, centre + 30), (48, 80), 0, 0, 360, 255, -1)
        shading += 0.12 * mottle(5)
    elif kind == "caption":
        cv2.putText(alpha, "The train leaves at nine", (40, centre), cv2.FONT_HERSHEY_SIMPLEX, 1.35, 255, 4)
    else:
        along = np.linspace(0, 1, 30)
        for offset in random.normal(0, 7, 14):
            lock = np.stack([centre + offset * (1.5 - along) + 25 * np.sin(4 * along), 360 * along], 1)
            cv2.polylines(alpha, [lock.astype(np.int32)], False, 255, 4)
        shading += 0.2 * cv2.resize(mottle(1.5)[:12], (_SIDE, _SIDE))
    return shading, alpha.astype(np.float32) / 255


def held_before(frames: Sequence[Bytes], mesh: Floats, occluder: Occluder) -> tuple[list[Bytes], list[Floats]]:
    """The frames with the object, which crosses `mesh` in the middle one; and its alpha in each.

    It is dimmed with the scene, and has a lens's softness, motion blur and grain. A caption has none of those.
    """
    random, size = np.random.default_rng(occluder.seed), face_size(mesh)
    x, y = mesh[[50, 280, 101, 330, 151], :2].astype(int).T
    skin = np.median(frames[len(frames) // 2][y, x], axis=0)
    filmed = occluder.kind != "caption"
    exposure = min(skin.max() / 160, 1) if filmed else 1
    colour = skin if occluder.colour is None else np.multiply(occluder.colour, exposure)
    shading, alpha = _drawing(occluder.kind, random)
    drawing = np.dstack([shading[..., None] * colour * alpha[..., None], alpha]).astype(np.float32)
    drawing = cv2.resize(drawing, (round(2 * size),) * 2, interpolation=cv2.INTER_AREA)
    drawing = cv2.GaussianBlur(drawing, (0, 0), 0.6) if filmed else drawing
    angle = random.uniform(-60, 60) * {"caption": 0, "hair": 0.3}.get(occluder.kind, 1)
    turn, place = cv2.getRotationMatrix2D((size, size), angle, 1), mesh[random.choice(_PLACES), :2] - size
    pictures, alphas = [], []
    for number, rgb in enumerate(frames):
        times = number - len(frames) // 2 + (np.linspace(-0.2, 0.2, 5) if filmed else np.zeros(1))
        moves = (
            np.column_stack([np.zeros((2, 2)), np.add(place, (time * occluder.speed * size, 0))]) for time in times
        )
        layer = np.mean([cv2.warpAffine(drawing, turn + move, rgb.shape[1::-1]) for move in moves], axis=0)
        grain = random.standard_normal(rgb.shape[:2], np.float32)[..., None] * 1.5 * filmed * layer[..., 3:]
        pictures.append((rgb * (1 - layer[..., 3:]) + layer[..., :3] + grain).round().clip(0, 255).astype(np.uint8))
        alphas.append(layer[..., 3])
    return pictures, alphas
