"""Run experiments over a folder of footage, and write each one's measurements, table, plot and verdict."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aia_core import catalogue, gate
from aia_core.errors import InputError
from aia_core.experiments import e1, e2, e5, e6
from aia_core.experiments.cases import Case, cases_of
from aia_core.experiments.dino import Dino
from aia_core.experiments.findings import Findings
from aia_core.experiments.judge import Judge, units
from aia_core.experiments.statistics import Row, clips
from aia_core.experiments.study import Study
from aia_core.faces.encoder import Encoder
from aia_core.factory.cells import printable
from aia_core.factory.store import Say, write_csv
from aia_core.factory.worker import one_thread
from aia_core.output.folder import publish, staging
from aia_core.progress import Progress, counted, silent
from aia_core.provenance.consent import Statement
from aia_core.settings import DEFAULTS, Settings

_MODULES = {"e1": e1, "e2": e2, "e5": e5, "e6": e6}
_LITTER = (".txt", ".tsv", ".csv", ".md", ".json", ".db", ".ini")


@dataclass(frozen=True)
class Material:
    """A folder with `clips/` and `faces/`, the consent for each, and how much of the clips to use."""

    folder: Path
    clip_consent: Statement
    face_consent: Statement
    frames: int | None = None
    skip: Sequence[str] = ()

    def files(self, part: str) -> list[Path]:
        found = sorted((self.folder / part).glob("[!.]*"))
        found = [path for path in found if path.suffix.lower() not in _LITTER and path.stem not in self.skip]
        if not found:
            raise InputError(f"{self.folder / part} has no files; the footage folder needs clips/ and faces/")
        return found


def run(
    names: Sequence[str],
    material: Material,
    folder: Path,
    settings: Settings = DEFAULTS,
    *,
    judge: Encoder | None = None,
    progress: Progress = silent,
    say: Say = print,
) -> dict[str, Findings]:
    """`folder` gets a folder for each name. The judge is the held-out encoder if there is one, and else DINOv2."""
    files = material.files("clips"), material.files("faces")
    with staging(folder) as scratch, one_thread():
        judge = judge or _judge(settings)
        study = Study(scratch / "e6", settings.seed)
        measures: dict[str, Callable[[Case, Judge], Iterable[Row]]] = {name: _MODULES[name].measure for name in names}
        measures |= {"e6": functools.partial(e6.measure, study=study)} if "e6" in names else {}
        rows: dict[str, list[Row]] = {name: [] for name in names}
        for case in _cases(material, *files, settings, progress, say):
            judged = Judge(case, judge)
            for name, measure in measures.items():
                rows[name] += [{"clip": case.clip, "mode": case.mode, **row} for row in measure(case, judged)]
        if not all(rows.values()):
            raise InputError(f"no clip in {material.folder / 'clips'} could be used")
        if "e6" in names:
            study.close()
        found = {name: write(name, own, scratch / name, units(judge.name), settings) for name, own in rows.items()}
        publish(scratch, folder)
    for name, findings in found.items():
        say("\n  ".join([f"{name}: {folder / name / 'report.md'}", *findings.verdicts]))
    return found


def write(name: str, rows: list[Row], folder: Path, errors: Mapping[str, str], settings: Settings) -> Findings:
    findings: Findings = _MODULES[name].conclude(rows, errors)
    folder.mkdir(exist_ok=True)
    write_csv(folder / "measurements.csv", list(rows[0]), (row.values() for row in rows))
    findings.figure.savefig(folder / "plot.png")
    parts = (
        f"# {name.upper()}",
        f"Hypothesis: {findings.hypothesis}",
        "\n".join(f"- {verdict}" for verdict in findings.verdicts),
        f"Clips: {len(clips(rows))}. Swapper: `{settings.swapper}`. Synthesizer: `{settings.engine}`. The loop's"
        f" encoder, which gives s: `{settings.encoder}`. Intervals are 95%, over clips.",
        " ".join(f"The error in the mode {mode} is {words}." for mode, words in errors.items()),
        findings.table,
        "![](plot.png)",
    )
    (folder / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return findings


def _judge(settings: Settings) -> Encoder:
    if settings.held_out:
        return catalogue.encoder(settings.held_out, settings.device)
    return Dino(catalogue.encoder(settings.encoder, settings.device), catalogue.usable(settings.device))


def _cases(
    material: Material, videos: list[Path], photos: list[Path], settings: Settings, progress: Progress, say: Say
) -> Iterator[Case]:
    """The photos take turns. A clip that cannot be used is named and left out, but a refusal stops everything."""
    identity = functools.lru_cache(maxsize=4)(lambda photo: gate.load_identity([photo], material.face_consent))
    for number, video in enumerate(counted(videos, "Experimenting", len(videos), progress)):
        turn = number % len(photos)
        try:
            footage = gate.load_clip(video, material.clip_consent, frames=material.frames)
            cases = cases_of(footage, map(identity, photos[turn:] + photos[:turn]), settings)
        except InputError as error:
            say(printable(f"{video.name} is left out: {error}"))
            continue
        say(printable(f"{video.name}: frames {cases[0].segment[0]} to {cases[0].segment[1]}"))
        yield from cases
