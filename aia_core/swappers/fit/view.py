"""One rendered frame, made differentiable: a small change of shape warps it, and one of shading multiplies it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry.align import within
from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import pose_of
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_bytes, from_floats
from aia_core.ops.filters import resize
from aia_core.ops.raster import grid_sample, pixel_centres
from aia_core.render import light, uv
from aia_core.render.context import RenderContext
from aia_core.swappers.fit.prior import Prior
from aia_core.tracking.landmarker import blendshapes_of, read_face
from aia_core.types.encoder import Encoder
from aia_core.types.expression import Expression
from aia_core.types.patch import Patch
from aia_core.types.track import Observation

_FACE = 120  # Pixels: about as tall as an encoder sees a face.
_GRID = 32
_SPREAD = 0.028  # Of a chip's side: how far a vertex drags the picture with it.
_NUDGE = 0.5  # Of a standard deviation, for derivatives.


@dataclass(frozen=True)
class Crop:
    """An encoder's chip. `frame` (2, 3) maps it into the picture, both from -1 to 1. `flows` is (M, 2, 32, 32)."""

    size: int
    frame: Tensor
    flows: Tensor


@dataclass(frozen=True)
class View:
    """Everything is linear about `start`, the coefficients with which the frame was rendered.

    Attributes:
        rgb, face, where: (1, C, H, W): the picture, the new face's opacity, and each pixel's place in UV space.
        actions: The logits of the rendered face's five actions.
        real: The real face's actions.
        turn, turn_slopes: The rendered head's angles less the real one's, and (M, 3) their change with each shape mode.
    """

    start: Tensor
    rgb: Tensor
    face: Tensor
    where: Tensor
    crops: Sequence[Crop]
    actions: Tensor
    real: Tensor
    turn: Tensor
    turn_slopes: Tensor

    def chips(self, prior: Prior, coefficients: Tensor, jitter: Tensor) -> list[Tensor]:
        """For each encoder, (1, 3, S, S) in 0..255. `jitter` (2, 3) is an affine map of the chip."""
        step = coefficients - self.start
        gain = grid_sample(prior.shading(step), self.where) * self.face
        rgb = ((self.rgb + light.BLACK) * gain.exp() - light.BLACK).clamp(0, 1) * 255
        chips = []
        for crop in self.crops:
            grid = functional.affine_grid(jitter[None], [1, 2, crop.size, crop.size], align_corners=False)
            flow = torch.tensordot(step[: len(crop.flows)], crop.flows, 1)[None]
            grid = grid - grid_sample(flow, grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            chips.append(
                grid_sample(rgb, functional.linear(grid, crop.frame[:, :2], crop.frame[:, 2]).permute(0, 3, 1, 2))
            )
        return chips

    def pose_error(self, coefficients: Tensor) -> Tensor:
        """(3,) in degrees."""
        return self.turn + (coefficients - self.start)[: len(self.turn_slopes)] @ self.turn_slopes

    def expression_error(self, coefficients: Tensor, slopes: Tensor) -> Tensor:
        """(5,), given the `action_slopes`."""
        return (self.actions + (coefficients - self.start)[: len(slopes)] @ slopes).sigmoid() - self.real


@torch.inference_mode(False)
def view_of(patch: Patch, context: RenderContext, prior: Prior, start: Tensor, encoders: Sequence[Encoder]) -> View:
    (seen,), device, mesh = context.observations, start.device, patch.box.local(patch.mesh)
    scale = min(1.0, _FACE / face_size(mesh))
    layers = from_bytes([patch.pixels.read()], str(device)), context.padded(context.face), context.padded(context.where)
    small = resize(torch.cat(layers, dim=1), round(patch.box.height * scale), round(patch.box.width * scale))
    moves = _NUDGE * seen.pose.carry(prior.shapes) * context.mobility[0].cpu().numpy()
    crops = [_crop(encoder, mesh, moves, (patch.box.width, patch.box.height), device) for encoder in encoders]
    found, expression = read_face(patch.rgb, mesh)
    actions = _logits(expression), seen.expression.actions
    turns = pose_of(found).angles - seen.pose.angles, _apparent_turns(mesh, moves / _NUDGE)
    rgb, face, where = small.split([3, 1, 2], dim=1)
    return View(start, rgb, face, where, crops, *(from_floats(part, device) for part in (*actions, *turns)))


def action_slopes(seen: Observation, prior: Prior) -> Floats:
    """(M, 5): how the logit of each action changes with each shape mode."""
    irises, moves = seen.expression.irises, _NUDGE * seen.pose.carry(prior.shapes)
    still, *moved = (_logits(Expression(blendshapes_of(seen.mesh + move, irises), irises)) for move in (0, *moves))
    return (np.array(moved) - still) / _NUDGE


def _logits(expression: Expression) -> Floats:
    actions = expression.actions.clip(1e-4, 1 - 1e-4)
    return np.log(actions / (1 - actions))


def _crop(encoder: Encoder, mesh: Floats, moves: Floats, size: tuple[int, int], device: torch.device) -> Crop:
    """A chip follows the landmarks, so each mode's flow is taken after the chip has been aligned again."""
    box = encoder.crop_box(mesh)
    centre, across, down = box.to_picture(np.array([(0.5, 0.5), (1, 0.5), (0.5, 1)])) / size * 2 - 1
    places = within(box, mesh)
    shifts = np.array([within(encoder.crop_box(mesh + move), mesh + move) - places for move in moves]) * 2 / _NUDGE
    cells = pixel_centres(_GRID, _GRID, device).flatten(2).mT[0] / _GRID
    nearness = 1 / (1 + (torch.cdist(cells, from_floats(places, device)) / _SPREAD).square()) ** 3
    nearness = nearness * uv.view_cosine(from_floats(mesh, device)[None])[0].T.clamp_min(0.02)
    flows = from_floats(shifts, device).mT @ (nearness / (nearness.sum(1, keepdim=True) + 0.003)).T
    frame = from_floats(np.column_stack([across - centre, down - centre, centre]), device)
    return Crop(encoder.size, frame, flows.unflatten(2, (_GRID, _GRID)))


def _apparent_turns(mesh: Floats, moves: Floats) -> Floats:
    """(M, 3): the yaw, pitch and roll that each move resembles in the picture. A nose set lower looks like a nod."""
    centred = (mesh - mesh.mean(0)).astype(np.float64)
    turns = [np.cross(axis, centred) * np.radians(1) for axis in np.eye(3)]
    others = [centred, *(np.broadcast_to(axis, mesh.shape) for axis in np.eye(3)[:2])]
    rigid = np.array([*turns, *others])[..., :2].reshape(6, -1)
    amounts = np.linalg.solve(rigid @ rigid.T, rigid @ moves[..., :2].reshape(len(moves), -1).T)
    return amounts[:3].T @ np.array([pose_of(mesh + turn).angles - pose_of(mesh).angles for turn in turns])
