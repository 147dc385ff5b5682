"""Compute aia_core/masks/probe.csv: logistic regressions that tell portraits from random things drawn over them.

    python tools/fit_occlusion_probe.py DIR --without man_95 woman_69

DIR holds portraits of generated people as JPEG files. Every fourth is left out, for benchmarks/hard_shots.py, and so
are those named after --without, which must be all who wear glasses.
"""

import argparse
import string
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from aia_core.geometry import landmarks
from aia_core.geometry.align import within
from aia_core.geometry.mesh import face_size, rotated_box_around
from aia_core.geometry.pose import pose_of
from aia_core.masks import appearance, probe
from aia_core.masks.face_region import face_region
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.raster import grid_sample
from aia_core.tracking.portrait import read_portrait
from aia_core.types.portrait import Portrait

SIDE, PICTURES, PIXELS = 200, 3000, 48
PLAIN, PATTERNED, LETTERING, STRANDS, GLASSES = range(len(probe.KINDS))
FACE = -1


def noise(random: Generator, grain: float) -> Floats:
    coarse = random.standard_normal((max(2, int(SIDE / grain)),) * 2, np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)[..., None]


def outline(random: Generator, kind: int) -> Floats:
    """An alpha, (SIDE, SIDE, 1). It is drawn at twice that size."""
    alpha, centre = np.zeros((2 * SIDE, 2 * SIDE), np.uint8), random.uniform(0.5, 1.5, 2) * SIDE
    along, form = np.linspace(0, 1, 60), random.random()
    if kind == LETTERING:
        for line in range(random.integers(1, 3)):
            text = "".join(random.choice(list(2 * string.ascii_lowercase + string.ascii_uppercase + 12 * " "), 30))
            start, font = (int(random.uniform(-50, 150)), int(centre[1] + 60 * line)), int(random.choice([0, 2, 3, 4]))
            cv2.putText(alpha, text, start, font, random.uniform(0.8, 1.9), 255, int(random.integers(2, 7)))
    elif kind == STRANDS:
        wave = random.uniform(0, 35) * np.sin(4 * along + random.uniform(0, 6)) + random.normal(0, 50) * along
        length = random.uniform(180, 360)
        for offset in random.normal(0, random.uniform(3, 16), random.integers(3, 25)):
            x = centre[0] + wave + offset * (1 + random.normal(0, 0.6) * along)
            strand = np.stack([x, length * random.uniform(0.8, 1) * along], 1).astype(np.int32)
            cv2.polylines(alpha, [strand], False, 255, int(random.integers(1, 5)))
    else:
        if form < 0.4:
            corners = cv2.boxPoints((centre, random.uniform(50, 190, 2), random.uniform(0, 180)))
            cv2.fillConvexPoly(alpha, corners.astype(np.int32), 255)
        elif form < 0.85:
            turn = 2 * np.pi * along
            bumps = sum(random.normal(0, 0.2 / n) * np.cos(n * turn + random.uniform(0, 6)) for n in range(2, 6))
            rim = random.uniform(28, 85) * (1 + bumps) * np.array([np.cos(turn), np.sin(turn)])
            cv2.fillPoly(alpha, [(centre + rim.T).astype(np.int32)], 255)
        if form > 0.65:
            end = centre + random.normal(0, 400, 2)
            cv2.line(alpha, centre.astype(int).tolist(), end.astype(int).tolist(), 255, int(random.uniform(12, 55)))
    return cv2.resize(alpha, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)


def surface(random: Generator, kind: int, skin: Floats, portraits: Sequence[Portrait]) -> Floats:
    """(SIDE, SIDE, 3). Some are cut from the scenery and clothes at a portrait's sides."""
    if kind in (PLAIN, PATTERNED) and random.random() < 0.3:
        rgb = portraits[random.integers(len(portraits))].rgb
        side = int(len(rgb) * random.uniform(0.12, 0.22))
        x, y = random.choice([0, rgb.shape[1] - side]), random.integers(len(rgb) - side)
        return np.rot90(cv2.resize(rgb[y : y + side, x : x + side], (SIDE, SIDE)), random.integers(4)).astype(float)
    grey = random.uniform(*random.choice([(5, 50), (50, 255), (210, 255)])) * random.uniform(0.95, 1.05, 3)
    hair = random.uniform((1, 0.6, 0.35), (1, 0.85, 0.6)) * random.uniform(15, 230)
    like_skin = skin * random.uniform(0.7, 1.25) * random.uniform(0.93, 1.07, 3)
    chances = {LETTERING: (0.15, 0, 0, 0.25, 0.6), STRANDS: (0.15, 0.8, 0, 0.05, 0)}.get(
        kind, (0.3, 0.15, 0.25, 0.3, 0)
    )
    colour = random.choice(
        [grey, hair, like_skin, random.uniform(0, 255, 3), [random.uniform(225, 255)] * 3], p=chances
    )
    shading = 1 + noise(random, random.uniform(25, 90)) * random.uniform(0, 0.2) * (kind != LETTERING)
    if kind in (PATTERNED, STRANDS):
        shading += noise(random, np.exp(random.uniform(0, 2.3))) * random.uniform(0.03, 0.2)
    spots = (noise(random, random.uniform(6, 30)) > 0.7) & (kind == PATTERNED and random.random() < 0.4)
    return np.where(spots, random.uniform(0, 255, 3), shading * colour).clip(0, 255)


def glasses(random: Generator, mesh: Floats, skin: Floats) -> tuple[Floats, Floats]:
    """The colours and the alpha of a pair, from fine wire to thick plastic."""
    alpha, pose, turn = np.zeros((4 * SIDE, 4 * SIDE), np.uint8), pose_of(mesh), np.linspace(0, 2 * np.pi, 60)
    inner, outer, top, bottom, power = random.uniform((0.03, 0.31, -0.13, 0.11, 0.5), (0.07, 0.4, -0.02, 0.22, 1))
    x, y = (0.5 + np.sign(wave) * np.abs(wave) ** power / 2 for wave in (np.cos(turn), np.sin(turn)))
    rim = np.stack([inner + (outer - inner) * x, top + (bottom - top) * y, 0 * x], 1)
    bridge, hinge = rim[random.integers(31, 37)], rim[random.integers(52, 58)]
    parts = (
        rim,
        np.array([bridge, (0, bridge[1] - 0.01, 0)]),
        hinge + np.array([(0, 0, 0), (0.04, 0, 0), (0.08, 0, 0.3)]),
    )
    width = random.choice([3, 4, 5, 7, 11, 16])
    for side in (-1, 1):
        curves = [(4 * (pose.carry(part * (side, 1, 1)) + mesh[168])[:, :2]).astype(np.int32) for part in parts]
        cv2.polylines(alpha, curves, False, 255, int(width))
    metal = random.uniform(90, 230) * random.uniform((1, 0.75, 0.6), 1) * (1 + 0.35 * noise(random, 9))
    if random.random() < 0.4:  # Gold, or clear plastic.
        metal = skin * random.uniform(0.75, 1.25) * (1 + 0.2 * noise(random, 20))
    plastic = random.uniform(10, 90) * random.uniform((1, 0.5, 0.4), 1.2) * (1 + 0.3 * noise(random, 5))
    colours = metal if random.random() < (0.7 if width < 8 else 0.2) else plastic
    return colours.clip(0, 255), cv2.resize(alpha, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[..., None] / 255


def varied_face(random: Generator, portrait: Portrait) -> tuple[Floats, Floats]:
    """A picture and its mesh, at times with smoother skin, a beard, bright lips or a shadow."""
    square = rotated_box_around(portrait.mesh)
    square = replace(square, side=1.4 * face_size(portrait.mesh), angle=square.angle + random.normal(0, 0.15))
    rgb = square.cut(portrait.rgb, SIDE, cv2.BORDER_REPLICATE).astype(np.float32)
    mesh = np.column_stack([within(square, portrait.mesh), portrait.mesh[:, 2] / square.side]) * SIDE

    def area(vertices: Sequence[int], softness: float) -> Floats:
        filled = cv2.fillPoly(np.zeros((SIDE, SIDE), np.float32), [mesh[list(vertices), :2].astype(np.int32)], 1)
        return cv2.GaussianBlur(filled, (0, 0), softness)[..., None]

    if random.random() < 0.5:
        rgb = cv2.bilateralFilter(rgb, 5, 25, 3)
    if random.random() < 0.15:
        beard = area((*landmarks.OVAL[9:28], 207, 203, 2, 423, 427), 3.5) * (1 - area(landmarks.LIPS, 1.5))
        hair = random.uniform(10, 60) * np.array([1, 0.9, 0.85]) * (1 + 0.25 * noise(random, 1.5))
        rgb = rgb + (hair - rgb) * beard * random.uniform(0.7, 1)
    elif random.random() < 0.15:
        rgb = rgb * (1 - area(landmarks.LIPS, 0.8) * random.uniform((0, 0.2, 0.1), (0.15, 0.7, 0.6)))
    if random.random() < 0.4:
        shadow = np.clip(noise(random, random.uniform(45, 100)) * random.uniform(1, 5) + 0.3, 0, 1)
        rgb = rgb * (1 - shadow * random.uniform(0.2, 0.85) * random.uniform((0.8, 1, 0.95), (1, 1, 1.1)))
    return rgb, mesh + np.append(random.normal(0, 1.5, 2), 0)


def filmed(random: Generator, rgb: Floats) -> Bytes:
    rgb = rgb * np.exp(random.normal(0, 0.07, 3)) * random.choice([0.3, 0.7, 1, 1.15])
    if random.random() < 0.08:
        rgb = rgb.mean(2, keepdims=True).repeat(3, 2)
    if random.random() < 0.5:
        rgb = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.4, 1.6))
    grainy = (rgb + random.standard_normal((SIDE, SIDE, 1)) * random.uniform(0, 3)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", grainy, [cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(60, 98))])[1], 1)


def examples(random: Generator, portraits: Sequence[Portrait]) -> tuple[Tensor, Tensor]:
    """The features and the labels of some pixels of one new picture."""
    rgb, mesh = varied_face(random, portraits[random.integers(len(portraits))])
    skin, labels = np.median(rgb[70:130, 60:140], (0, 1)), np.full((SIDE, SIDE), FACE, np.float32)
    kinds = [GLASSES] * (random.random() < 0.2) + list(random.choice(GLASSES, random.choice(3, p=(0.35, 0.45, 0.2))))
    for kind in kinds:
        if kind == GLASSES:
            colours, alpha = glasses(random, mesh, skin)
        else:
            colours, alpha = surface(random, kind, skin, portraits), outline(random, kind)
        layer, smear = np.dstack([colours * alpha, alpha]), (int(random.choice([1, 1, 1, 3, 5])), 1)
        layer = cv2.blur(cv2.GaussianBlur(layer, (0, 0), random.uniform(0.3, 0.9)), smear)
        rgb = rgb * (1 - layer[..., 3:]) + layer[..., :3]
        labels[layer[..., 3] > 0.1] = np.nan
        labels[layer[..., 3] > (0.3 if kind == GLASSES else 0.5)] = kind
    region = face_region(filmed(random, rgb), mesh.astype(np.float32))
    labels = cv2.resize(labels[region.window.index], region.rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    from_skin = appearance.from_skin(region, appearance.unwrapped(region, np.ones_like(labels)))
    # Real hair often lies on the top of the mesh, and the scenery on its rim.
    below = np.arange(len(labels))[:, None] > region.mesh[landmarks.BELOW_FOREHEAD, 1]
    bare = (labels == FACE) & (region.inset > np.where(below, 0.03, 0.1))
    covered = (labels >= 0) & (region.inset > 0)
    by_the_eyes = np.abs(np.arange(len(labels))[:, None] - region.mesh[197, 1]) < 20  # Most wrinkles are there.
    chances = (bare * (1 + by_the_eyes) + covered * np.where(labels >= LETTERING, 4, 1.5)).ravel()
    y, x = np.divmod(random.choice(chances.size, PIXELS, p=chances / chances.sum()), labels.shape[1])
    layers, where = probe.deep_features(region)
    deep = [grid_sample(part, where[:, :, y, x, None])[0, ..., 0] for one in layers for part in (one, one.abs())]
    colours = torch.from_numpy(probe.colour_features(region, from_skin)[:, y, x])
    return torch.cat([*deep, colours]).T.half(), torch.from_numpy(labels[y, x])


def regression(features: Tensor, labels: Tensor, steps: int = 4000) -> Tensor:
    """(features, kinds). Each kind is told from the face alone. The last feature is the constant."""
    mean, scale = features[::8].float().mean(0), features[::8].float().std(0) + 0.02
    mean[-1], scale[-1] = 0, 0.1
    wanted = labels[:, None] == torch.arange(len(probe.KINDS))
    counted = wanted | (labels[:, None] == FACE)
    table = torch.zeros(features.shape[1], len(probe.KINDS), requires_grad=True)
    optimizer = torch.optim.Adam([table], 0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for rows in torch.randint(len(labels), (steps, 512), generator=torch.Generator().manual_seed(0)):
        odds = (features[rows].float() - mean) / scale @ table
        loss = functional.binary_cross_entropy_with_logits(odds, wanted[rows].float(), counted[rows].float())
        optimizer.zero_grad()
        (loss + 1e-4 * table[:-24].square().sum()).backward()
        optimizer.step()
        schedule.step()
    plain = table.detach() / scale[:, None]
    plain[-1] -= mean @ plain
    return plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("portraits", type=Path, metavar="DIR")
    parser.add_argument("--without", nargs="*", default=(), metavar="NAME")
    options, random = parser.parse_args(), np.random.default_rng(0)
    files = enumerate(sorted(options.portraits.glob("*.jpg")))
    portraits = [read_portrait(file) for at, file in files if at % 4 and file.stem not in options.without]
    features, labels = zip(*(examples(random, portraits) for _ in range(PICTURES)), strict=True)
    table = regression(torch.cat(features), torch.cat(labels))
    np.savetxt(probe.TABLE, table.numpy(), "%.4g", ",", header=",".join(probe.KINDS), comments="")


if __name__ == "__main__":
    main()
