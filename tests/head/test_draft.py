"""The geometry, the masks and the draft."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from aia_core import headswap, registry
from aia_core.errors import InputError
from aia_core.geometry import landmarks
from aia_core.geometry.pose import pose_of
from aia_core.geometry.shape import shape_of
from aia_core.head.backdrop import remove_head
from aia_core.head.crop import HeadCrop
from aia_core.head.cutout import cut_out
from aia_core.head.geometry import normal_map, reposed
from aia_core.head.parts import Parts, parts_of
from aia_core.runtime.spill import Spilled
from aia_core.settings import HeadSettings
from aia_core.tracking.portrait import faces_in
from aia_core.training.head_measures import compared, expression_error, orientation_error


@pytest.fixture(scope="module")
def swapped(people):
    return headswap.swap(*people, HeadSettings())


def turned(mesh, degrees):
    pose = pose_of(mesh)
    rotation = pose.rotation @ cv2.Rodrigues(np.radians([0.0, degrees, 0.0]))[0]
    return (replace(pose, rotation=rotation).carry(pose.to_head(mesh)) + pose.position).astype(np.float32)


def test_equation_3_takes_shape_from_the_head_and_the_rest_from_the_body(head_crops):
    head, body = (head_crop.placed for head_crop in head_crops)
    mesh = reposed(head, body)
    to_head, to_body = (
        np.abs(shape_of([mesh]) - shape_of([one]))[list(landmarks.OVAL), :2].mean() for one in (head, body)
    )
    assert to_head < to_body / 2
    assert orientation_error(mesh, body) < 2 < orientation_error(head, body)
    assert expression_error(mesh, body) < expression_error(head, body) / 2


def test_normals_point_out_of_the_face(head_crops):
    head_crop = head_crops[0]
    normal = normal_map(head_crop, head_crop.mesh, torch.zeros_like(head_crop.rgb))[0] * 2 - 1
    left, right, brow, chin = (normal[:, int(y), int(x)] for x, y, _ in head_crop.mesh[[123, 352, 151, 175]])
    assert left[0] < -0.3 < 0.3 < right[0] and chin[1] < 0 < brow[2] - 0.8
    assert brow.norm() == pytest.approx(1, abs=1e-4) and (normal[:, 0, 0] == -1).all()


def test_the_masks_tell_hair_from_neck_and_scene(head_crops):
    parts = parts_of(head_crops[1])
    for mask, (x, y) in ((parts.hair, (0.5, 0.07)), (parts.hair, (0.8, 0.55)), (parts.neck, (0.63, 0.72))):
        assert mask[0, 0, int(y * mask.shape[2]), int(x * mask.shape[3])] > 0.9
    assert parts.person[0, 0, 10, 10] == 0 and (parts.neck * parts.head).max() <= 0.25


def test_the_parser_s_classes_become_the_masks(head_crops):
    def parser(blob):
        classes = torch.zeros(512, 512, dtype=torch.long)
        for top, kind in ((40, 18), (120, 17), (340, 14), (420, 16)):  # A hat, hair, the neck, clothes.
            classes[top:, 100:400] = kind
        return [torch.nn.functional.one_hot(classes, 19).permute(2, 0, 1)[None].numpy()]

    parts = parts_of(head_crops[1], parser)
    rows = [round(row / 512 * max(head_crops[1].shape)) for row in (90, 380, 470)]
    assert [parts.head[0, 0, rows, 112].round().tolist(), parts.neck[0, 0, rows, 112].round().tolist()] == [
        [1, 0, 0],
        [0, 1, 0],
    ]


def test_no_ghost_of_long_hair_or_of_a_flying_strand_is_left(head_crops):
    mesh, scene = head_crops[0].placed + np.float32([100, 80, 0]), (40, 90, 160)
    photo, hair = np.full((360, 360, 3), scene, np.uint8), np.zeros((360, 360), np.uint8)
    cv2.ellipse(hair, (175, 190), (85, 140), 0, 0, 360, 255, -1)
    photo[hair > 0] = 255, 0, 0
    cv2.line(photo, (250, 150), (295, 130), (255, 0, 0))
    head_crop = HeadCrop(photo, mesh)
    head, face = head_crop.view(hair[..., None]), head_crop.outline(head_crop.mesh[list(landmarks.OVAL)])
    behind = remove_head(head_crop, Parts(head, head, face, torch.zeros_like(head)))
    off_figure = behind.rgb[0, :, behind.figure[0, 0] == 0]
    assert (off_figure * 255 - torch.tensor(scene)[:, None]).abs().max() < 3


def test_the_draft_is_b_in_the_target_s_pose(swapped, head_crops):
    scores = compared(
        *head_crops, HeadCrop(swapped.rgb, faces_in(swapped.rgb)[0].mesh), registry.encoder("dlib", "cpu")
    )
    assert scores["identity"] > 0.93 and scores["identity"] > scores["identity_to_body"]
    assert scores["orientation"] < 8


def test_nothing_changes_outside_the_mask_even_when_the_work_is_scaled(head_crops):
    large = HeadCrop(cv2.resize(head_crops[0].photo, None, fx=8, fy=8), head_crops[0].placed * 8)
    assert large.scale < 1
    rgb, matte = large.pasted(1 - large.rgb, large.outline(large.mesh[list(landmarks.OVAL)]))
    assert np.array_equal(rgb[matte == 0], large.photo[matte == 0])
    assert np.abs(255 - rgb[matte == 255].astype(int) - large.photo[matte == 255]).mean() < 2


def test_it_says_when_the_poses_are_too_far_apart(people, swapped):
    portrait = people[0].portraits[0]
    aside = replace(people[0], portraits=[replace(portrait, placed=turned(portrait.placed, 40))])
    assert "° apart" in headswap.swap(people[0], aside, HeadSettings()).notes[1]
    assert "apart" not in " ".join(headswap.swap(people[0], people[0], HeadSettings()).notes)


def test_it_says_when_the_photo_cuts_the_head_off(people, swapped):
    assert "cuts the head off" in swapped.notes[-1]
    assert len(headswap.swap(people[1], people[1], HeadSettings()).notes) == 1


def test_a_monochrome_picture_stays_grey(people, head_crops):
    grey = Spilled(np.repeat(head_crops[1].photo[..., 1:2], 3, axis=2))
    body = replace(people[1], portraits=[replace(people[1].portraits[0], photo=grey)])
    assert np.ptp(headswap.swap(people[0], body, HeadSettings()).rgb, axis=2).max() <= 1


def test_a_head_is_mirrored_only_to_save_a_large_turn(head_crops):
    head = cut_out(head_crops[0], parts_of(head_crops[0]))
    head = replace(head, mesh=turned(head.mesh, 25))
    assert head.facing(head.mesh) is head
    mirrored = head.facing(turned(head.mesh, -50))
    assert torch.equal(mirrored.layers, head.layers.flip(3))
    assert pose_of(mirrored.mesh).angles[0] == pytest.approx(-pose_of(head.mesh).angles[0], abs=0.1)


def test_a_pose_picture_takes_the_body_map_s_place(people, swapped):
    pose = np.full_like(swapped.rgb, (9, 200, 77))
    normal = headswap.swap(*people, HeadSettings(), pose=pose).normal
    x, y, _ = swapped.mesh[landmarks.NOSE_TIP].astype(int)
    assert np.array_equal(normal[y, x], swapped.normal[y, x]) and np.array_equal(normal[-20:], pose[-20:])
    with pytest.raises(InputError, match="must line up"):
        headswap.swap(*people, HeadSettings(), pose=pose[1:])
