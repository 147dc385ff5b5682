"""Objects, glasses, photos, light, profiles, hands, grey footage and painted anchors, with a contact sheet of each.

python benchmarks/hard_shots.py --footage DIR [PART ...]

The sheets go to mints/hard_shots/. Each has the real frames above the swapped ones.
"""

import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from common import CONSENT, Footage, row, run
from occluders import assortment, held_before
from tqdm import tqdm

from aia_core import gate, pipeline, registry, steps
from aia_core.edits.painted import set_anchor
from aia_core.errors import InputError
from aia_core.geometry.mesh import face_centre
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.loop.pins import remarks
from aia_core.masks import photo_check
from aia_core.media.clip import open_clip
from aia_core.media.writer import write_png
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.save import save
from aia_core.output.verdict import frame_list
from aia_core.provenance import detection
from aia_core.settings import DEFAULTS
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.tracking import view
from aia_core.tracking.portrait import read_portrait
from aia_core.types.identity import Identity
from aia_core.types.mint import Mint
from aia_core.types.patch import interleaved
from aia_core.types.track import Track

SHEETS = Path("mints", "hard_shots")
MAN, WOMAN = "man_brown_hair_stubble", "woman_long_auburn_hair"
# A clip, its first frame, the new face, and the seed of the objects. The masks were developed with seeds under 10.
BEHIND_OBJECTS = (
    ("woman_smiling_backlit", 60, WOMAN, 12),
    ("man_singing_guitar", 130, MAN, 13),
    ("man_glasses_expressive_talking", 38, MAN, 14),
)
LIKE_SKIN = (
    ("woman_smiling_backlit", 0, "woman_red_long_hair"),
    ("man_singing_guitar", 10, MAN),
    ("man_glasses_expressive_talking", 20, MAN),
    ("man_studio_push_in_1080p", 100, MAN),
    ("man_phone_profile_dark", 30, MAN),
)
BARE = ("woman_smiling_backlit", "man_singing_guitar", "man_beard_turns_away", "man_teal_suit_cuts_profile")
_TILE, _LARGEST = 300, 400


def frames_of(footage: Footage, clip: str, start: int, count: int) -> list[Bytes]:
    return list(open_clip(footage.clip(clip), start, count).frames())


def tracked(frames: Sequence[Bytes], folder: str) -> steps.Tracked:
    for number, rgb in enumerate(frames):
        write_png(Path(folder, f"{number}.png"), rgb)
    return steps.track(gate.load_clip(Path(folder), CONSENT), subject="largest")


def draft(subject: steps.Tracked, identity: Identity) -> Mint:
    """The quickest mint. Its matte is the same as any other's."""
    return steps.synthesize(steps.anchor(subject, identity, registry.swapper("mesh")), WarpSynthesizer())


def minted(
    footage: Footage, clip: str, face: str, start: int = 0, count: int | None = None
) -> tuple[Mint, list[Bytes]]:
    """With the defaults; and the real frames."""
    subject = steps.track(gate.load_clip(footage.clip(clip), CONSENT, start, count), subject="largest")
    return pipeline.make(subject, footage.identity(face)), list(subject.track.clip.frames())


def swapped(mint: Mint, real: Sequence[Bytes]) -> list[Bytes]:
    frames = [rgb.copy() for rgb in real]
    for frame, patch in mint.patches.items():
        in_frame, in_box = patch.box.shared(*mint.track.size)
        frames[frame][in_frame] = patch.rgb[in_box]
    return frames


def strip(track: Track, videos: Iterable[Sequence[Bytes]], frames: Sequence[int], reach: float = 1.3) -> Bytes:
    """A row of faces from each video. A frame without the subject is cut like the nearest one with."""
    nearest = [track.observations[min(track.observations, key=lambda at: abs(at - frame))] for frame in frames]
    squares = [RotatedBox(*face_centre(seen.mesh), reach * seen.size) for seen in nearest]
    return np.vstack(
        [np.hstack([at.cut(video[f], _TILE) for f, at in zip(frames, squares, strict=True)]) for video in videos]
    )


def sheet(name: str, strips: Sequence[Bytes]) -> None:
    SHEETS.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(SHEETS / f"{name}.png"), np.vstack(strips)[..., ::-1])


def on_the_face(track: Track, frame: int) -> Bytes:
    outline = cv2.convexHull(track.observations[frame].mesh[:, :2].round().astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(track.size[::-1], np.uint8), outline, 1)


def held_out(track: Track, frame: int) -> Floats:
    seen, held = track.observations[frame], np.zeros(track.size[::-1])
    in_frame, in_box = seen.box.shared(*track.size)
    held[in_frame] = 1 - seen.plate.read()[3][in_box] / 255
    return held


def objects(footage: Footage) -> None:
    """Six frames to a case. An object's pixels are those that it covers by half or more, near the face."""
    kept, spare, doubted, strips = defaultdict(list), defaultdict(list), defaultdict(list), defaultdict(list)
    lost = 0
    for clip, start, face, seed in BEHIND_OBJECTS:
        clean, identity = frames_of(footage, clip, start, 6), footage.identity(face)
        scale = min(_LARGEST / len(clean[0]) * 1.3, 1)
        clean = [cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for rgb in clean]
        with tempfile.TemporaryDirectory() as folder:
            bare = tracked(clean, folder).track
        for occluder in tqdm(assortment(seed), clip, mininterval=20):
            real, alphas = held_before(clean, bare.observations[3].mesh, occluder)
            with tempfile.TemporaryDirectory() as folder:
                try:
                    mint = draft(tracked(real, folder), identity)
                except InputError:  # The object hides so much that no face is found.
                    lost += len(real)
                    continue
            made, flagged = swapped(mint, real), view.flaws(mint).get(view.MATTE_IN_DOUBT, [])
            lost += len(real) - len(mint.patches)
            for frame in mint.patches:
                face_area, reach = on_the_face(bare, frame), round(0.1 * bare.observations[frame].size)
                thing = (alphas[frame] >= 0.5) & (cv2.dilate(face_area, None, iterations=reach) > 0)
                beside = (face_area > 0) & (cv2.dilate(alphas[frame], None, iterations=2) < 0.05)
                kinds = occluder.kind, f"speed {occluder.speed}", "all", *["skin-coloured"] * (not occluder.colour)
                for group in kinds if thing.any() else ():
                    kept[group].append((made[frame] == real[frame]).all(2)[thing].mean())
                    spare[group].append(held_out(mint.track, frame)[beside].mean())
                    doubted[group].append(frame in flagged)
            strips[occluder.kind].append(strip(mint.track, [made], range(6)))
    row("objects", "frames", "pixels unchanged", "frames at 97%", "flagged", "of the misses", "face beside it held out")
    for group, shares in sorted(kept.items()):
        met, flags = np.array(shares) >= 0.97, np.array(doubted[group])
        misses = f"{flags[~met].sum()} of {(~met).sum()}"
        row(group, len(shares), np.mean(shares), met.mean(), flags.mean(), misses, np.mean(spare[group]))
    print(f"The tracker lost the face in {lost} frames.")
    for kind, rows in strips.items():
        sheet(f"objects_{kind}", rows)


def bare(footage: Footage) -> None:
    """What is held out of faces that nothing covers, and the tracker's CPU time."""
    row("footage", "frames", "held out", "worst frame", "flagged", "tracking, ms a frame")
    for clip in BARE:
        loaded, began = gate.load_clip(footage.clip(clip), CONSENT, frames=48), time.process_time()
        track = steps.track(loaded, subject="largest").track
        took, seen = (time.process_time() - began) / track.length, track.observations
        shares = [held_out(track, frame)[on_the_face(track, frame) > 0].mean() for frame in seen]
        doubted = sum(one.doubt > view.IN_DOUBT for one in seen.values())
        row(clip, len(seen), np.mean(shares), max(shares), doubted, round(1000 * took))
    shares, doubted = [], 0
    for file in sorted((footage.folder / "portraits").glob("*.jpg"))[::4]:  # Those that the probes never saw.
        track = steps.track(gate.load_clip(file, CONSENT), subject="largest").track
        shares.append(held_out(track, 0)[on_the_face(track, 0) > 0].mean())
        doubted += track.observations[0].doubt > view.IN_DOUBT
    row("portraits", len(shares), np.mean(shares), max(shares), doubted, "")


def glasses(footage: Footage) -> None:
    row("clip", "held out, mean", "its change between frames", "frames in doubt")
    strips = []
    for clip, start in (("man_glasses_expressive_talking", 0), ("man_studio_push_in_1080p", 90)):
        mint, real = minted(footage, clip, MAN, start, 24)
        shares = np.array([view.covered(seen) for seen in mint.track.observations.values()])
        row(clip, shares.mean(), np.abs(np.diff(shares)).mean(), len(view.flaws(mint).get(view.MATTE_IN_DOUBT, [])))
        strips.append(strip(mint.track, [real, swapped(mint, real)], range(15, 21), 0.9))
    sheet("glasses", strips)


def photos(footage: Footage) -> None:
    files = sorted([*footage.folder.glob("faces/*.png"), *footage.folder.glob("portraits/*.jpg")])
    advised, refused = Counter[str](), []
    for portrait in map(read_portrait, files):
        found = photo_check.findings(portrait)
        advised.update(found.advice)
        if found.faults:
            row(portrait.name, *found.faults)
            refused.append(cv2.resize(portrait.rgb, (_TILE, _TILE), interpolation=cv2.INTER_AREA))
    print(f"Refused: {len(refused)} of {len(files)}. Advised: {dict(advised)}")
    sheet("photos", [np.hstack(refused)])


def shading_correlation(mint: Mint, frame: int) -> float:
    """Of log brightness on the new face's bare skin, blurred by 2% of the face's height."""
    seen, patch = mint.track.observations[frame], mint.patches[frame]
    skin = patch.masks.read()[2] / np.float32(255)

    def low_band(rgb: Bytes) -> Floats:
        level = np.log(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) + np.float32(8))
        total, weight = (cv2.GaussianBlur(part, (0, 0), 0.02 * seen.size) for part in (level * skin, skin))
        return total[skin > 0.5] / weight[skin > 0.5]

    return float(np.corrcoef(low_band(patch.rgb), low_band(interleaved(seen.plate.read())))[0, 1])


def light(footage: Footage) -> None:
    row("clip", "face", "shading correlation, mean", "lowest")
    strips = []
    for clip, start, face in LIKE_SKIN:
        mint, real = minted(footage, clip, face, start, 6)
        found = [shading_correlation(mint, frame) for frame in mint.patches]
        row(clip, face, np.mean(found), min(found))
        strips.append(strip(mint.track, [real, swapped(mint, real)], range(6)))
    sheet("light", strips)


def profiles(footage: Footage) -> None:
    row("clip", "swapped", "largest yaw", "flagged as profile", "real face may show")
    for clip, start, count, shown in (
        ("man_beard_turns_away", 0, 24, 8),
        ("man_phone_profile_dark", 0, 16, 0),
        ("man_singing_guitar", 28, 16, 2),
    ):
        mint, real = minted(footage, clip, MAN, start, count)
        yaw = max(view.turn(seen) for seen in mint.track.observations.values())
        lists = mint.patches, view.flaws(mint).get(view.PROFILE), mint.track.exposures
        swapped_frames, *flags = (frame_list(start + at for at in frames) if frames else "none" for frames in lists)
        row(clip, swapped_frames, round(yaw), *flags)
        videos = real, swapped(mint, real)
        sheet(f"profiles_{clip}", [strip(mint.track, videos, range(at, at + 6)) for at in (shown, shown + 6)])


def hand(footage: Footage) -> None:
    """A's eyeshadow is purple, and nothing else in the clip is."""
    mint, real = minted(footage, "woman_hand_over_face", WOMAN)
    made = swapped(mint, real)

    def purple(rgb: Bytes, frame: int) -> int:
        return np.count_nonzero((rgb[..., 2].astype(int) - rgb[..., 1] > 30) & (on_the_face(mint.track, frame) > 0))

    left = {frame: purple(made[frame], frame) / max(purple(real[frame], frame), 1) for frame in mint.patches}
    row("share of the eyeshadow left: mean", *(f"frame {frame}" for frame in (13, 14, 15, 35, 43)), "worst")
    row(np.mean(list(left.values())), *(left[frame] for frame in (13, 14, 15, 35, 43)), max(left.values()))
    sheet(
        "hand", [strip(mint.track, [real, made], frames, 1.1) for frames in (range(11, 17), (34, 35, 36, 42, 43, 44))]
    )


def grey(footage: Footage) -> None:
    row("clip", "largest colour in the saved video, levels", "watermark", "threshold")
    strips = []
    for clip, face in (("woman_smiling_backlit", WOMAN), ("man_singing_guitar", MAN)):
        real = [cv2.merge([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3) for rgb in frames_of(footage, clip, 0, 10)]
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
            mint = pipeline.make(tracked(real, folder), footage.identity(face))
            save(mint, Path(out, "mint"), "mp4")
            saved = open_clip(Path(out, "mint", "swap.mp4"))
            made, mark = list(saved.frames()), detection.in_clip(saved, registry.encoder(DEFAULTS.encoder, "cpu"))
        row(clip, int(np.ptp(made, axis=3).max()), mark.score, mark.threshold)
        strips.append(strip(mint.track, [real, made], range(6)))
    sheet("grey", strips)


def paint(footage: Footage) -> None:
    """A blue stroke on the near cheek, carried through the clip; and another off the face."""
    subject = footage.tracked("woman_smiling_backlit", 48)
    mint, real = draft(subject, footage.identity(WOMAN)), list(subject.track.clip.frames())
    picture, mesh = swapped(mint, real)[47], mint.patches[47].mesh[:, :2].astype(int)
    cv2.line(picture, mesh[280].tolist(), mesh[376].tolist(), (30, 60, 230), 12)
    cv2.circle(picture, (mesh[152, 0], mesh[152, 1] + 60), 15, (30, 230, 60), -1)
    mint = set_anchor(mint, 47, picture, carry=True)
    made, sides = swapped(mint, real), []
    for patch in mint.patches.values():
        blue = (patch.rgb[..., 2].astype(int) - patch.rgb[..., 0] > 10) & (patch.masks.read()[2] > 0)
        sides.append([part.sum() for part in np.hsplit(blue, [int(patch.mesh[4, 0]) - patch.box.x])])
    row("blue pixels of skin a frame: on the other side", "on the painted side")
    row(*np.mean(sides, axis=0))
    print(*remarks(mint), sep="\n")
    sheet("paint", [strip(mint.track, [made], range(at, at + 6)) for at in (0, 21, 42)])


if __name__ == "__main__":
    run(__doc__, {part.__name__: part for part in (objects, bare, glasses, photos, light, profiles, hand, grey, paint)})
