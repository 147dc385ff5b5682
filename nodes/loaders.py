"""LoadClip and LoadIdentity: the only nodes that take in a person, and so the ones that ask for consent."""

import datetime
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comfy_api.latest import io
from torch import Tensor

from aia_core.media import CLIP_SUFFIXES, PHOTO_SUFFIXES
from aia_core.runtime.fetch import digest, sha256_of

from . import consent, files, host, requirements, views, wires
from .schema import ClipWire, IdentityWire, Node, schema

if TYPE_CHECKING:
    from aia_core.gate import Footage
    from aia_core.types.identity import Identity

_MOST_FRAMES = 10**6


class Loader(Node):
    @classmethod
    def validate_inputs(cls, file: str) -> bool:
        """Lifts the host's check that `file` is in the list: it goes unused beside a wire. `files` checks it."""
        return True

    @classmethod
    def fingerprint_inputs(cls, file: str | None, consent_expires: str | None = "", **others: Any) -> str:
        # The date, so that a cached file does not outlive its consent.
        return f"{files.fingerprint(file or '')} {datetime.date.today() if consent_expires else ''}"


def _file_input(samples: list[str], suffixes: tuple[str, ...], tooltip: str) -> io.Input:
    options = [*samples, *files.listed(suffixes)]
    return io.Combo.Input("file", options, default=samples[0], tooltip=tooltip, extra_dict={"aia_upload": suffixes})


class LoadClip(Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "LoadClip",
            "The real video, with the consent of the person in it.",
            [
                _file_input([files.SAMPLE_CLIP], CLIP_SUFFIXES, "The clip. Unused when one is connected."),
                io.Int.Input("start", default=0, min=0, max=_MOST_FRAMES, tooltip="The first frame, counted from 0."),
                io.Int.Input("frames", default=0, min=0, max=_MOST_FRAMES, tooltip="How many frames. 0 takes all."),
                *consent.inputs("the person in the clip"),
                io.Float.Input(
                    "rate", default=24.0, min=1.0, max=240.0, step=0.001, advanced=True, tooltip="An IMAGE batch's fps."
                ),
                io.Video.Input("video", optional=True, tooltip="A clip from another node, in place of the file."),
                io.Image.Input("images", optional=True, tooltip="Frames from another node, in place of the file."),
            ],
            [ClipWire.Output("clip", tooltip="The clip, screened and with its consent.")],
        )

    @classmethod
    def execute(
        cls,
        file: str,
        start: int,
        frames: int,
        rate: float,
        video: Any = None,
        images: Tensor | None = None,
        **given: str,
    ) -> io.NodeOutput:
        from aia_core import gate
        from aia_core.edits.incoming import trimmed

        requirements.provide()
        progress = host.progress()

        def load(path: Path, within: range | None) -> "Footage":
            statement = consent.stated("the clip", digest(path, progress), **given)
            return gate.load_clip(path, statement, *trimmed(within, start, frames or None), progress)

        if video is None and images is None:
            return views.showing(load(files.source(file), None))
        return views.showing(
            wires.with_scratch(
                lambda folder: load(*wires.video_file(video, images, rate, folder, progress)), attrgetter("clip")
            )
        )


class LoadIdentity(Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "LoadIdentity",
            "A photo of the new face, with that person's consent. Chain several for more angles.",
            [
                _file_input(
                    [files.DEMO_FACE, files.SAMPLE_FACE, files.SAMPLE_CLIP],
                    PHOTO_SUFFIXES,
                    "The photo. Unused when one is connected.",
                ),
                *consent.inputs("the person in the photo"),
                io.Image.Input("image", optional=True, tooltip="A photo from another node, in place of the file."),
                IdentityWire.Input("more", optional=True, tooltip="More photos of the same person."),
            ],
            [IdentityWire.Output("identity", tooltip="The photos, screened and with their consent.")],
        )

    @classmethod
    def execute(
        cls, file: str, image: Tensor | None = None, more: "Identity | None" = None, **given: str
    ) -> io.NodeOutput:
        from aia_core import gate
        from aia_core.edits.incoming import joined, write_photo

        requirements.provide()
        with files.scratch() as folder:
            path = files.source(file) if image is None else write_photo(Path(folder), wires.picture(image, "image"))
            identity = gate.load_identity([path], consent.stated("the photo", sha256_of(path), **given))
        return views.showing(joined(more, identity) if more else identity)
