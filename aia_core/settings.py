"""Every setting's default and range, written once. Nodes, commands and docs read them from here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from aia_core import registry
from aia_core.errors import InputError

CONSENT_BASES = ("self", "written", "synthetic")

ENCODERS = tuple(registry.ENCODERS)

TRAINED = tuple(name for name, entry in registry.SYNTHESIZERS.items() if "checkpoint" in entry.settings)
"""The engines that sample a checkpoint."""

CHOICES: dict[str, tuple[str, ...]] = {
    "subject": ("auto", "largest", "left", "right"),
    "engine": tuple(registry.SYNTHESIZERS),
    "swapper": tuple(registry.SWAPPERS),
    "encoder": ENCODERS,
    "further": ENCODERS,
    "fit_against": ENCODERS,
    "held_out": ENCODERS,
    "finder": tuple(registry.DETECTORS),
    "masks": tuple(registry.MASKS),
    "parser": ("auto", "on", "off"),
    "framing": ("head", "face", "frame"),
    "anchors": ("random", "ends"),
    "placement": ("adaptive", "uniform", "batch", "planned", "coverage"),
    "regenerate": ("span", "full"),
    "on_failure": ("flag", "reject"),
    "format": ("auto", "mp4", "prores", "lossless", "png", "exr", "dpx"),
}

RANGES: dict[str, tuple[float, float]] = {
    "tau": (0.0, 1.0),
    "budget": (2, 256),
    "guard": (0, 1000),
    "epsilon": (0.001, 10.0),
    "cutoff": (8.0, 400.0),
    "window": (2, 10_000),
    "seed": (0, 2**32 - 1),
    "crop": (32, 1280),
    "longest_pass": (5, 10_000),
    "steps": (1, 200),
    "cfg": (1.0, 30.0),
    "shift": (0.1, 100.0),
    "pose_strength": (0.0, 4.0),
    "length": (9, 1001),
    "rank": (1, 1024),
    "curriculum": (0, 100_000),
    "coherence": (0, 200),
    "photos": (1, 10_000),
    "generations": (2, 100),
    "resolution": (64, 2048),
    "strength": (0.01, 1.0),
    "epochs": (1, 100_000),
    "batch": (1, 1024),
    "accumulate": (1, 1024),
    "learning_rate": (1e-9, 1.0),
    "save_every": (1, 10**9),
    "workers": (0, 256),
}

MULTIPLES = {"crop": 16, "resolution": 64}

HELP = {
    "engine": "The synthesizer that makes the frames between anchors.",
    "swapper": "What puts the new face on an anchor frame. mesh is a quick draft of fit; head swaps the whole head.",
    "encoder": "The face encoder that scores identity.",
    "fit_against": "The encoders that the fit swapper is fitted against. One that is not among them must judge.",
    "held_out": "One more encoder, whose scores are reported and never steer the loop or the verdict.",
    "finder": "The detector that finds faces in the clip.",
    "masks": "Models that keep whatever is in front of the face real.",
    "tau": "τ: the least cosine similarity to the photo that every frame must reach.",
    "budget": "K: the most anchors that a segment may spend, its two ends included.",
    "guard": "w: no new anchor goes within this many frames of another.",
    "epsilon": "ε: how far the log ratio of fine skin detail, minted to real, may be from 0.",
    "cutoff": "Where fine detail begins, in cycles per face height. Lower moves more of the real skin across.",
    "window": "The longest segment, in frames. The loop runs once for each segment.",
    "placement": (
        "adaptive anchors the worst frame; uniform spreads the whole budget evenly; batch anchors every sag in one"
        " round; planned rehearses on the warp engine first; coverage anchors where the real face changes most."
    ),
    "regenerate": "What a new anchor regenerates: the span between its neighbours, or the full segment.",
    "on_failure": "A mint that fails is flagged and kept as a hard example, or rejected.",
    "format": (
        "mp4 plays in a browser; prores is a MOV for editing; lossless is an exact movie; png, exr and dpx are folders"
        " of frames. auto is mp4, unless another is needed to keep the clip's depth or alpha."
    ),
    "seed": "Seeds the grain and Wan. The same seed gives the same mint.",
    "device": "Where the pixel work runs, as torch names it: cpu, cuda, cuda:1. auto takes a GPU if there is one.",
}
HELP_FURTHER = "Any further encoder must accept a frame too, at its own τ."
HELP_WAN = {
    "wan_model": "A Wan VACE model in diffusers' layout: a name on huggingface.co, or a folder.",
    "framing": "What Wan sees: a steady crop around the head, a tighter one around the face, or the full frame.",
    "crop": "The short side of what Wan sees, in pixels: a multiple of 16.",
    "longest_pass": "Neighbouring spans go through Wan together, up to this many frames. A longer span goes whole.",
    "steps": "Sampling steps.",
    "cfg": "Classifier-free guidance. 1 turns it off and halves the cost.",
    "shift": "The shift of the noise schedule.",
    "prompt": "What the picture should show.",
    "negative": "What it should not.",
    "checkpoint": "For ivs and student: the file that aia train wrote. It sets the framing, the crop and the prompt.",
    "backbone": "Where the checkpoint's backbone is, if it has moved: a name on huggingface.co, or a folder.",
    "pose_strength": "How strongly an IVS follows the pose. It was trained at 1.",
}
HELP_HEAD = {
    "model": "draft needs no diffusion weights; refine has SDXL go over the draft; or an AHS checkpoint (safetensors).",
    "resolution": "The side of the square that the model draws, in pixels: a multiple of 64.",
    "steps": HELP_WAN["steps"],
    "cfg": HELP_WAN["cfg"],
    "strength": "How much of the draft refine draws again.",
    "parser": "Find the head, hair and neck with BiSeNet. auto does if its file is on this machine.",
    "seed": "The same seed gives the same picture.",
    "device": HELP["device"],
}
HELP_POSE = "A DensePose or normal picture of the body, at its size, in place of the body map that is made here."
HELP_TRAINING = {
    "epochs": "Passes over the data. Raise it to go on with a finished run.",
    "batch": "Examples at a time, in each process.",
    "accumulate": "Batches to each step.",
    "learning_rate": "AdamW's.",
    "save_every": "Steps between saves.",
    "workers": "Processes that prepare examples.",
    "seed": "Seeds the order, the augmentation and the noise.",
    "device": "cpu, or auto for the GPUs that accelerate is given.",
}
HELP_DESIGN = {
    "backbone": "A Wan 2.1 text-to-video model in diffusers' layout: a name on huggingface.co, or a folder.",
    "crop": HELP_WAN["crop"],
    "length": "The most frames that the model sees at once: 4n + 1.",
    "rank": "The rank of the LoRA on the frozen backbone.",
    "shift": HELP_WAN["shift"],
    "prompt": "The one prompt for all examples. The checkpoint keeps its embedding.",
}
HELP_IVS = {
    "framing": HELP_WAN["framing"],
    "anchors": "random draws 2 to 8 anchors; ends takes only the first and last frame, as the stock synthesizer does.",
}
HELP_STUDENT = {
    "curriculum": "Epochs over which real targets and hard pairs come in. 0 starts with everything.",
    "coherence": "Sampling steps for Identity-Coherence re-weighting, a last stage to run with --start. 0 is off.",
}
HELP_STUDENT_CONFIG = {
    "photos": "How many photos are put on each training clip.",
    "generations": "How many generations of students e7 trains.",
}
HELP_PINS = "Frames that become anchors whatever they score, as in 12, 40. They count toward the budget."
HELP_VETOES = "Frames that the loop must not anchor, as in 7, 20-25."
HELP_LABEL = 'Draw "AI-generated" in a corner of every frame.'
HELP_SUBJECT = (
    "Whose face is replaced: the one most in view, the one who first appears left or right, a photo's, or a number. "
    "auto takes the one most in view, but stops and numbers the people if several are of like size."
)
HELP_LAYERS = "Also write the new face with alpha, and mattes for its skin, eyes and mouth and for what covers it."
HELP_REVIEW = "Also write review.mp4: the clip and the swap side by side, above each frame's identity score."


def check(**values: Any) -> None:
    """Raise InputError for the first value outside its range or choices. None stands for a default and passes."""
    for name, value in values.items():
        if value is None:
            continue
        for word in value if isinstance(value, tuple) else [value]:
            if name in CHOICES and word not in CHOICES[name]:
                raise InputError(f"{name} is {word!r}; use {' or '.join(CHOICES[name])}")
        if name in RANGES and not RANGES[name][0] <= value <= RANGES[name][1]:
            raise InputError(f"{name} is {value}; it must be from {RANGES[name][0]} to {RANGES[name][1]}")
        if name in MULTIPLES and value % MULTIPLES[name]:
            raise InputError(f"{name} is {value}; it must be a multiple of {MULTIPLES[name]}")
        if name == "length" and value % 4 != 1:
            raise InputError(f"length is {value}; it must be 4n + 1, such as {value // 4 * 4 + 1}")


def check_distinct(encoders: Sequence[str]) -> None:
    for name in encoders:
        if encoders.count(name) > 1:
            raise InputError(f"the encoder {name} is named twice; each one either judges or is held out, once")


def frame_numbers(text: str) -> tuple[int, ...]:
    """Frames typed as numbers and ranges, as in "3, 10-12", in order."""
    frames: set[int] = set()
    for word in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").replace(";", " ").split():
        match = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", word)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"{word!r} is not a frame number or a range of them; write them as in 3, 10-12")
        frames.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(frames))


@dataclass(frozen=True)
class Settings:
    """One mint's settings. `tau=None` takes the encoder's own value. `settings_for` gives an engine's defaults."""

    engine: str = "warp"
    swapper: str = "fit"
    encoder: str = "sface"
    further: tuple[str, ...] = ()
    held_out: str | None = None
    finder: str = registry.DEFAULT_DETECTOR
    masks: tuple[str, ...] = ()
    tau: float | None = None
    budget: int = 8
    guard: int = 3
    epsilon: float = 0.5
    cutoff: float = 40.0
    window: int = 81
    placement: str = "adaptive"
    regenerate: str = "span"
    on_failure: str = "flag"
    pins: tuple[int, ...] = ()
    vetoes: tuple[int, ...] = ()
    texture: bool = True
    format: str = "auto"
    label: bool = False
    seed: int = 0
    device: str = "cpu"
    wan_model: str = "Wan-AI/Wan2.1-VACE-1.3B-diffusers"
    framing: str = "head"
    crop: int = 480
    longest_pass: int = 41
    steps: int = 20
    cfg: float = 6.0
    shift: float = 8.0
    prompt: str = "A person's face, filmed on a camera. Natural skin, natural light, natural motion."
    negative: str = "blurry, deformed face, plastic skin, painting, cartoon, flicker, oversaturated, text, watermark"
    checkpoint: str | None = None
    backbone: str | None = None
    pose_strength: float = 1.0
    fit_against: tuple[str, ...] = ("dlib",)

    def __post_init__(self) -> None:
        check(**{field.name: getattr(self, field.name) for field in fields(self)})
        check_distinct([name for name in (self.encoder, *self.further, self.held_out) if name])
        registry.check_pairing(self.swapper, self.engine)
        if self.engine in TRAINED and not self.checkpoint:
            raise InputError(f"the {self.engine} engine needs --checkpoint: the file from aia train {self.engine}")


DEFAULTS = Settings()
WAN_DEFAULTS = Settings(
    engine="wan",
    swapper="inswapper",
    encoder="arcface",
    further=("sface",),
    finder="scrfd",
    masks=("occlusion", "parsing"),
    placement="planned",
    device="auto",
)


def settings_for(**given: Any) -> Settings:
    """The given settings over the defaults of their engine. None counts as not given."""
    given = {name: value for name, value in given.items() if value is not None}
    base = WAN_DEFAULTS if given.get("engine") == "wan" else DEFAULTS
    if given.get("engine") in TRAINED:
        base = replace(base, device=WAN_DEFAULTS.device)
    # Whoever names the encoders gets those alone, and one that is held out no longer judges.
    further = () if "encoder" in given else tuple(name for name in base.further if name != given.get("held_out"))
    return replace(base, **{"further": further, **given})


@dataclass(frozen=True)
class HeadSettings:
    """One head swap's settings. The sampler's are the paper's."""

    model: str = "draft"
    resolution: int = 1024
    steps: int = 30
    cfg: float = 2.0
    strength: float = 0.35
    parser: str = "auto"
    seed: int = 42
    device: str = "auto"

    def __post_init__(self) -> None:
        check(**vars(self))


@dataclass(frozen=True)
class Schedule:
    """A training run. The defaults are the AHS paper's. `batch` is for each process."""

    epochs: int = 70
    batch: int = 6
    accumulate: int = 1
    learning_rate: float = 1e-5
    save_every: int = 500
    workers: int = 0
    seed: int = 42
    device: str = "auto"

    def __post_init__(self) -> None:
        check(**vars(self))


VIDEO_SCHEDULE = Schedule(epochs=10, batch=1, learning_rate=1e-4)
"""For the IVS and the student. The paper gives none."""


@dataclass(frozen=True)
class Design:
    """The size of an IVS or a student. The defaults are the full scale."""

    backbone: str = "Wan-AI/Wan2.1-T2V-1.3B-Diffusers"
    crop: int = DEFAULTS.crop
    length: int = DEFAULTS.window
    rank: int = 64
    shift: float = DEFAULTS.shift
    prompt: str = DEFAULTS.prompt

    def __post_init__(self) -> None:
        check(**vars(self))


@dataclass(frozen=True)
class IvsSettings:
    framing: str = DEFAULTS.framing
    anchors: str = "random"

    def __post_init__(self) -> None:
        check(**vars(self))


@dataclass(frozen=True)
class StudentSettings:
    curriculum: int = VIDEO_SCHEDULE.epochs // 2
    coherence: int = 0

    def __post_init__(self) -> None:
        check(**vars(self))


@dataclass(frozen=True)
class StudentConfig:
    """How experiments e3, e4 and e7 train their students."""

    design: Design = Design()
    schedule: Schedule = VIDEO_SCHEDULE
    photos: int = 2
    generations: int = 3

    def __post_init__(self) -> None:
        check(photos=self.photos, generations=self.generations)
