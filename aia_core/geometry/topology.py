"""The mesh's triangles, its symmetry, its mean shape, and its flat layout (the UV texture)."""

import functools
import re

import numpy as np

from aia_core.geometry.landmarks import (
    BELOW_FOREHEAD,
    CHIN,
    COUNT,
    FOREHEAD,
    LEFT_EYE,
    NOSE_WINGS,
    OPENINGS,
    OVAL,
    RIGHT_EYE,
)
from aia_core.ops.arrays import Floats, Indices
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.runtime.litert import model


@functools.cache
def _skin_triangles() -> Indices:
    # The file lists three edges for each triangle. It is read as text and never run.
    listing = fetch(assets.MESH_EDGES).read_text(encoding="utf-8").partition("FACEMESH_TESSELATION")[2]
    return np.array(re.findall(r"\((\d+),", listing), np.int64).reshape(-1, 3)


def _third_corners(triangles: Indices) -> dict[tuple[int, int], int]:
    return {(a, b): c for turn in range(3) for a, b, c in np.roll(triangles, turn, axis=1).tolist()}


@functools.cache
def triangles() -> Indices:
    """(T, 3), the eyes and mouth closed over. A triangle that faces the camera has a positive `areas`."""
    edges = _third_corners(_skin_triangles())
    covers = []
    for upper, lower in OPENINGS:
        if (upper[0], upper[1]) in edges:
            upper, lower = lower, upper
        for i in range(len(upper) - 1):
            covers += [(upper[i], upper[i + 1], lower[i + 1]), (upper[i], lower[i + 1], lower[i])]
    return np.concatenate([_skin_triangles(), [c for c in covers if len(set(c)) == 3]])[:, ::-1].copy()


def areas(points: Floats) -> Floats:
    """The signed area in x and y of each triangle, for points (..., 468, 2 or 3)."""
    a, b, c = (points[..., corner, :2] for corner in triangles().T)
    return np.asarray(((b - a)[..., 0] * (c - a)[..., 1] - (b - a)[..., 1] * (c - a)[..., 0]) / 2)


@functools.cache
def mirror() -> Indices:
    """(468,): each vertex's partner across the face, found by walking both ways from an edge on the midline."""
    third = _third_corners(_skin_triangles())
    joined = np.zeros((COUNT, COUNT))
    joined[tuple(np.array(list(third)).T)] = 1
    partner = {FOREHEAD: FOREHEAD, BELOW_FOREHEAD: BELOW_FOREHEAD}
    for left, right in zip(sum(LEFT_EYE, ()), sum(RIGHT_EYE, ()), strict=True):
        partner[left], partner[right] = right, left
    edges = [(FOREHEAD, BELOW_FOREHEAD)]
    for a, b in edges:
        c, opposite = third.pop((a, b), None), third.pop((partner[b], partner[a]), None)
        if c is None or opposite is None or joined[c].sum() != joined[opposite].sum():
            continue
        if partner.get(c, opposite) == opposite and partner.get(opposite, c) == c:
            partner[c], partner[opposite] = opposite, c
            edges += [(c, b), (a, c)]
    # A few quads are split along different diagonals on the two sides. Their corners go by shared neighbours.
    while rest := [vertex for vertex in range(COUNT) if vertex not in partner]:
        shared = joined[rest][:, list(partner)] @ joined[rest][:, list(partner.values())].T
        first, second = (rest[index] for index in divmod(int(shared.argmax()), len(rest)))
        partner[first], partner[second] = second, first
    return np.array([partner[vertex] for vertex in range(COUNT)])


def symmetric(shape: Floats) -> Floats:
    """The mean of a head-space shape (468, 3) and its mirror image."""
    return (shape + shape[mirror()] * (-1, 1, 1)) / 2


@functools.cache
def mean_shape() -> Floats:
    """(468, 3) in head space: x right, y down, z away; forehead to chin is 1.

    Shown a blank picture, the mesh model answers with its average face.
    """
    net = model(assets.FACE_MESH)
    points = net(np.full((net.size, net.size, 3), 128, np.uint8))[0].reshape(COUNT, 3).astype(np.float64)
    shape = symmetric(points - points.mean(0))
    _, down, away = shape[CHIN] - shape[FOREHEAD]
    return shape @ np.array([[np.hypot(down, away), 0, 0], [0, down, -away], [0, away, down]]) / (down**2 + away**2)


@functools.cache
def laplacian() -> Floats:
    """(468, 468): each vertex less the weighted mean of its neighbours, with mean-value weights on the mean shape."""
    shape, weights = mean_shape(), np.zeros((COUNT, COUNT))
    for turn in range(3):
        a, b, c = np.roll(_skin_triangles(), turn, axis=1).T
        to_b, to_c = np.linalg.norm(shape[b] - shape[a], axis=1), np.linalg.norm(shape[c] - shape[a], axis=1)
        cosine = np.sum((shape[b] - shape[a]) * (shape[c] - shape[a]), axis=1) / (to_b * to_c)
        half = np.tan(np.arccos(cosine.clip(-1, 1)) / 2)
        np.add.at(weights, (a, b), half / to_b)
        np.add.at(weights, (a, c), half / to_c)
    return np.eye(COUNT) - weights / weights.sum(1, keepdims=True)


def spread(vertices: list[int], values: Floats) -> Floats:
    """The smoothest field (468, C) over the mesh that takes `values` (N, C) at `vertices`, which are all different.

    It is zero at the last of `vertices`, if there are more of them than values.
    """
    return np.asarray(_influences(tuple(vertices))[:, : len(values)] @ values)


@functools.cache
def _influences(vertices: tuple[int, ...]) -> Floats:
    system, held = laplacian().copy(), np.eye(COUNT)[list(vertices)]
    system[list(vertices)] = held
    return np.linalg.solve(system, held.T)


@functools.cache
def uv_coordinates() -> Floats:
    """(468, 2) in -1..1: the face unrolled, and symmetric, so that flipping a UV texture mirrors it.

    Only a few slivers at the corners of the mouth and nose fold over. The watermark lives in this layout: keep it.
    """
    shape = mean_shape()
    behind = np.maximum(shape[:, 2], 0)
    flat = shape[:, :2] * np.column_stack([1 + 0.9 * behind, 1 + 0.3 * behind])
    pinned = [*OVAL, *NOSE_WINGS]
    flat[list(NOSE_WINGS), 0] *= 1.05
    for upper, lower in OPENINGS:
        gape = 0.012 * np.sin(np.linspace(0, np.pi, len(upper)))
        flat[list(upper), 1] -= gape / 2
        flat[list(lower), 1] += gape
        pinned += [*upper, *lower]
    pinned = sorted(set(pinned))
    flat = spread(pinned, flat[pinned])
    return np.asarray(0.96 * (flat - (flat.min(0) + flat.max(0)) / 2) * 2 / np.ptp(flat, axis=0))
