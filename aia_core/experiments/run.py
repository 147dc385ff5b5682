"""Run experiments over a folder of footage, and write each one's measurements, table, plot and verdict."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from aia_core import gate, registry
from aia_core.errors import InputError
from aia_core.experiments import e1, e2, e3, e4, e5, e6, e7
from aia_core.experiments.cases import ACROSS, Case, cases_of
from aia_core.experiments.dino import Dino
from aia_core.experiments.findings import Findings
from aia_core.experiments.judge import Judge, units
from aia_core.experiments.material import Material
from aia_core.experiments.statistics import Row, clips
from aia_core.experiments.student_training import StudentTraining
from aia_core.experiments.study import Study
from aia_core.factory.cells import printable
from aia_core.factory.store import Say, write_csv
from aia_core.factory.worker import one_thread
from aia_core.output.folder import publish, staging
from aia_core.runtime.progress import Progress, counted, silent
from aia_core.settings import DEFAULTS, Settings, StudentConfig
from aia_core.synthesizers.ivs.backbone import find_backbone
from aia_core.types.encoder import Encoder

_ON_MINTS = {"e1": e1, "e2": e2, "e5": e5, "e6": e6}
_ON_STUDENTS = {"e3": e3, "e4": e4, "e7": e7}
_CONFIG = StudentConfig()


def run(
    names: Sequence[str],
    material: Material,
    folder: Path,
    settings: Settings = DEFAULTS,
    *,
    config: StudentConfig = _CONFIG,
    work: Path | None = None,
    judge: Encoder | None = None,
    progress: Progress = silent,
    say: Say = print,
) -> dict[str, Findings]:
    """`folder` gets a folder for each name. The judge is the held-out encoder if there is one, and else DINOv2.

    `work` keeps the data sets and the students of e3, e4 and e7. It is beside `folder` unless it is given.
    """
    files = material.files("clips"), material.files("faces")
    on_mints, on_students = ([name for name in names if name in group] for group in (_ON_MINTS, _ON_STUDENTS))
    work = (work or folder.resolve().with_name(f"{folder.resolve().name}-work")).resolve()
    if on_students:
        _check_config(material, settings, config, names, work, folder)
    with staging(folder) as scratch, one_thread():
        judge, found = judge or _judge(settings), dict[str, Findings]()
        if on_mints:
            rows = _measured(on_mints, _cases(material, *files, settings, progress, say), judge, scratch, settings)
            words = " ".join(f"The error in the mode {mode} is {unit}." for mode, unit in units(judge.name).items())
            found |= {name: write(name, own, scratch / name, judge, words, settings) for name, own in rows.items()}
        if on_students:
            (videos, held_videos), (photos, held_photos) = material.divided("clips"), material.divided("faces")
            cases = [c for c in _cases(material, held_videos, held_photos, settings, progress, say) if c.mode == ACROSS]
            training = StudentTraining(work, material, videos, photos, cases, settings, config, judge, progress, say)
            for name in on_students:
                own = list(_ON_STUDENTS[name].measure(training))
                found[name] = write(name, own, scratch / name, judge, training.method, settings)
        publish(scratch, folder)
    for name, findings in found.items():
        say("\n  ".join([f"{name}: {folder / name / 'report.md'}", *findings.verdicts]))
    return found


def _check_config(
    material: Material, settings: Settings, config: StudentConfig, names: Sequence[str], work: Path, folder: Path
) -> None:
    """Whatever would otherwise come to light only after the first data set is minted."""
    for part in ("clips", "faces"):
        material.divided(part)
    if work.is_relative_to(folder.resolve()):
        raise InputError(f"{work} is inside the results' folder, which appears only at the end; choose another --work")
    if "e7" in names and not settings.texture:
        raise InputError("e7 runs with the texture passes and without them; leave --no-texture out")
    if settings.engine == "student":
        raise InputError("the first students learn from anchored mints; choose another --engine")
    find_backbone(config.design.backbone, with_text=True)


def _measured(
    names: Sequence[str], cases: Iterable[Case], judge: Encoder, scratch: Path, settings: Settings
) -> dict[str, list[Row]]:
    study = Study(scratch / "e6", settings.seed)
    measures: dict[str, Callable[[Case, Judge], Iterable[Row]]] = {name: _ON_MINTS[name].measure for name in names}
    measures |= {"e6": functools.partial(e6.measure, study=study)} if "e6" in names else {}
    rows: dict[str, list[Row]] = {name: [] for name in names}
    for case in cases:
        judged = Judge(case, judge)
        for name, measure in measures.items():
            rows[name] += [{"clip": case.clip, "mode": case.mode, **row} for row in measure(case, judged)]
    if "e6" in names:
        study.close()
    return rows


def write(name: str, rows: list[Row], folder: Path, judge: Encoder, method: str, settings: Settings) -> Findings:
    findings: Findings = (_ON_MINTS | _ON_STUDENTS)[name].conclude(rows, units(judge.name))
    folder.mkdir(exist_ok=True)
    write_csv(folder / "measurements.csv", list(rows[0]), (row.values() for row in rows))
    findings.figure.savefig(folder / "plot.png")
    parts = (
        f"# {name.upper()}",
        f"Hypothesis: {findings.hypothesis}",
        "\n".join(f"- {verdict}" for verdict in findings.verdicts),
        f"Clips: {len(clips(rows))}. Swapper: `{settings.swapper}`. Synthesizer: `{settings.engine}`. The loop's"
        f" encoder, which gives s: `{settings.encoder}`. Intervals are 95%, over clips.",
        method,
        findings.table,
        "![](plot.png)",
    )
    (folder / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return findings


def _judge(settings: Settings) -> Encoder:
    if settings.held_out:
        return registry.encoder(settings.held_out, settings.device)
    return Dino(registry.encoder(settings.encoder, settings.device), registry.usable(settings.device))


def _cases(
    material: Material, videos: list[Path], photos: list[Path], settings: Settings, progress: Progress, say: Say
) -> Iterator[Case]:
    """The photos take turns. A clip that cannot be used is named and left out, but a refusal stops everything."""
    identity = functools.lru_cache(maxsize=4)(lambda photo: gate.load_identity([photo], material.face_consent))
    used = False
    for number, video in enumerate(counted(videos, "Experimenting", len(videos), progress)):
        turn = number % len(photos)
        try:
            footage = gate.load_clip(video, material.clip_consent, frames=material.frames)
            cases = cases_of(footage, map(identity, photos[turn:] + photos[:turn]), settings)
        except InputError as error:
            say(printable(f"{video.name} is left out: {error}"))
            continue
        say(printable(f"{video.name}: frames {cases[0].segment[0]} to {cases[0].segment[1]}"))
        used = True
        yield from cases
    if not used:
        raise InputError(f"no clip in {material.folder / 'clips'} could be used")
