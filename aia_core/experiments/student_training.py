"""For E3, E4 and E7: mint data sets, train students on them, and mark the students on clips that they have not seen.

Data sets and training runs resume by themselves, so an experiment that is stopped goes on from its work folder.
"""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from aia_core import registry, steps
from aia_core.errors import InputError
from aia_core.experiments.cases import Case
from aia_core.experiments.judge import Judge
from aia_core.experiments.material import Material
from aia_core.experiments.measures import evaluate, video_features
from aia_core.experiments.statistics import Row
from aia_core.factory import batch
from aia_core.factory.keys import key
from aia_core.factory.store import Say, read_json, write_csv, write_json
from aia_core.ops.arrays import Floats
from aia_core.ops.frechet import frechet
from aia_core.output.folder import check_free
from aia_core.output.save import save
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import RANGES, Settings, StudentConfig, StudentSettings
from aia_core.training.student import train_student
from aia_core.types.encoder import Encoder
from aia_core.types.mint import Mint

_MARKER, _MANIFEST = "experiment.json", "manifest.csv"
_LAST_STAGE = 5  # The stage with or without re-weighting has one epoch for every five of the first.


@dataclass(frozen=True)
class StudentTraining:
    """Students learn from `clips` and `photos`, and are marked on `cases`."""

    folder: Path
    material: Material
    clips: Sequence[Path]
    photos: Sequence[Path]
    cases: Sequence[Case]
    settings: Settings
    config: StudentConfig
    judge: Encoder
    progress: Progress
    say: Say
    _trained: dict[str, Path] = field(default_factory=dict, init=False)
    _marked: dict[Path, list[Row]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        manifest = self._manifest()
        plan = {"format": 1, "plan": key(asdict(self.settings), asdict(replace(self.config, generations=2)), manifest)}
        if not (self.folder / _MARKER).is_file():
            check_free(self.folder)
            self.folder.mkdir(parents=True, exist_ok=True)
            write_json(self.folder / _MARKER, plan)
        if read_json(self.folder / _MARKER) != plan:
            raise InputError(f"{self.folder} is from other footage or settings; use the same, or another --work")
        write_csv(self.folder / _MANIFEST, list(manifest[0]), (row.values() for row in manifest))

    @property
    def method(self) -> str:
        """For the report."""
        design, schedule = self.config.design, self.config.schedule
        return (
            f"Students: {design.crop}² crops of up to {design.length} frames, on the backbone"
            f" `{Path(design.backbone).name}`, for {schedule.epochs} epochs over {len(self._manifest())} manifest rows."
            f" They are marked on clips and photos that they have not seen. Identity is the {self.judge.name} cosine to"
            " the photo. Roughness is the flow-warped error over the real clip's."
        )

    def first_student(self, mint: str) -> Path:
        """One that learns from `aia` pairs, from `stock` pairs with two anchors, or from `plain` ones."""
        changes = {"aia": self.settings, "stock": _two_anchors(self.settings), "plain": _untextured(self.settings)}
        return self._student(mint, changes[mint])

    def next_student(self, name: str, teacher: Path, *, texture: bool) -> Path:
        """A new one, which learns from the pairs that `teacher` makes."""
        settings = _two_anchors(self._drawing(teacher))
        return self._student(name, settings if texture else _untextured(settings))

    def last_stage(self, mint: str, *, coherence: bool) -> Path:
        """The first student, trained on for the same number of steps with re-weighting or without."""
        start, schedule = self.first_student(mint), self.config.schedule
        return self._train(
            f"{mint}-{'with' if coherence else 'without'}-irl",
            mint,
            StudentSettings(0, self.settings.steps if coherence else 0),
            max(schedule.epochs // _LAST_STAGE, 1),
            start,
        )

    def evaluate(self, student: Path) -> list[Row]:
        """On its own output, without texture passes. FVD is of all the clips together."""
        if student not in self._marked:
            rows, real, made = list[Row](), list[Floats](), list[Floats]()
            for case in self.cases:
                mint = self._swapped(case, student)
                own = evaluate(mint, Judge(case, self.judge), self.config.design.length)
                rows += [{"clip": case.clip, **row} for row in own]
                seen = video_features(mint)
                real, made = real + seen[0], made + seen[1]
                self._keep_sample(student, mint)
            distance = frechet(real, made)
            self._marked[student] = [{**row, "fvd": distance} for row in rows]
        return self._marked[student]

    def _student(self, name: str, settings: Settings) -> Path:
        if name not in self._trained:
            self.say(f"minting the {name} pairs")
            kept = replace(settings, on_failure="flag")  # So that every student has the same clips.
            batch.run(self.folder / _MANIFEST, self.folder / "pairs" / name, kept, progress=self.progress, say=self.say)
        epochs = self.config.schedule.epochs
        return self._train(name, name, StudentSettings(curriculum=epochs // 2), epochs)

    def _train(self, name: str, data: str, settings: StudentSettings, epochs: int, start: Path | None = None) -> Path:
        if name not in self._trained:
            self.say(f"training the {name} student")
            self._trained[name] = train_student(
                self.folder / "pairs" / data,
                self.folder / "students" / name,
                self.config.design,
                settings,
                replace(self.config.schedule, epochs=epochs),
                start=start,
                every_split=True,
                progress=self.progress,
                say=self.say,
            )
        return self._trained[name]

    def _drawing(self, student: Path) -> Settings:
        return replace(self.settings, engine="student", checkpoint=str(student), swapper=Settings.swapper)

    def _swapped(self, case: Case, student: Path) -> Mint:
        engine = registry.synthesizer("student", case.identity, self._drawing(student))
        swapper = engine.anchor_swapper(registry.swapper(Settings.swapper))
        mint = steps.anchor(case.tracked, case.identity, swapper, self.settings.window, self.settings.seed)
        mint = case.scored(steps.synthesize(mint, engine, self.progress))
        spectral = replace(steps.spectral_referee(mint, None), cutoff=self.settings.cutoff)
        return mint.with_scores(sorted(mint.patches), [spectral], silent)

    def _keep_sample(self, student: Path, mint: Mint) -> None:
        """The first clip that is one whole shot, as an ordinary mint folder, to be looked at."""
        folder = self.folder / "samples" / student.parent.name
        if not folder.exists() and len(mint.patches) == mint.track.length:
            save(mint, folder, label=self.settings.label)

    def _manifest(self) -> list[dict[str, object]]:
        shared: dict[str, object] = {"frames": self.material.frames or ""}
        for who, stated in (("clip", self.material.clip_consent), ("face", self.material.face_consent)):
            parts = {"consent": stated.basis, "reference": stated.reference, "expires": stated.expires}
            shared |= {f"{who}_{part}": str(value or "") for part, value in parts.items()}
        photos, each = itertools.cycle(self.photos), min(self.config.photos, len(self.photos))
        pairs = ((clip, next(photos)) for clip in self.clips for _ in range(each))
        return [{"clip": str(clip.resolve()), "face": str(photo.resolve()), **shared} for clip, photo in pairs]


def _two_anchors(settings: Settings) -> Settings:
    return replace(settings, budget=2, placement="uniform", pins=())


def _untextured(settings: Settings) -> Settings:
    """No restoration, and a spectral channel that lets everything through."""
    return replace(settings, texture=False, epsilon=RANGES["epsilon"][1])
