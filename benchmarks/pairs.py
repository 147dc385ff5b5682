"""The likeness benchmark's 42 pairs. The engines were tuned on one half, and figures are reported on the other.

The halves share no photo, and no frames where a clip is long enough. A name with a number is a small portrait.
"""

from dataclasses import dataclass
from pathlib import Path

# Frames, then the first frame and the photos of the half for tuning, and of the half for reporting.
_CLIPS = {
    "woman_smiling_backlit": (
        24,
        (0, "woman_red_long_hair older_adult_short_grey_hair woman_10"),
        (50, "woman_grey_long_hair woman_long_auburn_hair woman_78"),
    ),
    "man_singing_guitar": (
        24,
        (10, "man_afro_smiling man_short_fair_hair_beard man_50"),
        (120, "man_brown_hair_stubble man_elderly_white_hair_smiling man_66"),
    ),
    "man_studio_push_in_1080p": (
        24,
        (62, "man_afro_smiling man_long_grey_hair_beard man_41"),
        (94, "man_brown_hair_stubble man_elderly_white_hair_smiling man_47"),
    ),
    "man_glasses_expressive_talking": (
        22,
        (0, "man_afro_smiling man_short_fair_hair_beard man_82"),
        (23, "man_brown_hair_stubble man_elderly_white_hair_smiling man_53"),
    ),
    "man_phone_profile_dark": (
        22,
        (0, "man_long_grey_hair_beard man_14 man_03"),
        (23, "man_brown_hair_stubble man_28 man_59"),
    ),
    "woman_hand_over_face": (
        12,
        (0, "woman_red_long_hair woman_32 woman_49"),
        (0, "woman_long_auburn_hair woman_elderly_lilac_bob woman_06"),
    ),
    "man_beard_turns_away": (
        11,
        (0, "man_short_fair_hair_beard older_adult_short_grey_hair man_00"),
        (0, "man_elderly_white_hair_smiling man_92 man_44"),
    ),
}
HALVES = ("tune", "report")


@dataclass(frozen=True)
class Shot:
    clip: Path
    start: int
    frames: int
    photos: tuple[Path, ...]


def shots(footage: Path, half: str) -> list[Shot]:
    def photo(name: str) -> Path:
        return footage / (f"portraits/{name}.jpg" if name[-1].isdigit() else f"faces/{name}.png")

    found = []
    for clip, (frames, *halves) in _CLIPS.items():
        start, names = halves[HALVES.index(half)]
        found.append(Shot(footage / "clips" / f"{clip}.mp4", start, frames, tuple(map(photo, names.split()))))
    return found
