"""Export workflows/ from ComfyUI's real front end. Run it whenever a node's inputs or defaults change.

python -m tools.export_workflows [--pictures] [NAME ...]
"""

import argparse
import io
import json
import tempfile
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from aia_core import gate, steps
from aia_core.media.photo import read_photo
from aia_core.output.editor.views import write_frame
from aia_core.provenance.consent import Statement
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from tests.footage import sample_frames, scaled, write_video
from tests.nodes.editor import Editor, editing
from tests.nodes.host import PACK, running
from tools.templates import TEMPLATES

_FOLDER = PACK / "workflows"
_THUMBNAIL, _GROUND = 512, "#202020"
_TELLING = {
    "first_swap": ("MintPair",),
    "two_people": ("AddPerson", "MintPair"),
    "painted_keyframe": ("Painter", "SetAnchor"),
    "repair_another_swap": ("MintFromFrames", "SpectralGate"),
    "head_swap": ("HeadSwapAHS",),
}
_WAN_CAPTIONS = {"wan_full_quality": "Wan VACE, full quality", "wan_few_steps": "Wan VACE, few steps"}
_OPENING_VIEW = {"scale": 0.8, "offset": [100, 140]}  # The first group, clear of the bars and large enough to read.


def export(editor: Editor, name: str) -> None:
    editor.page.evaluate(Path(__file__).with_name("build_graph.js").read_text(encoding="utf-8"), TEMPLATES[name])
    graph, prompt = editor.export()
    graph["extra"]["ds"] = _OPENING_VIEW
    graph["id"] = str(uuid.uuid5(uuid.NAMESPACE_OID, f"aia {name}"))  # So that the same graph gives the same file.
    _write(_FOLDER / f"{name}.json", graph)
    _write(_FOLDER / "api" / f"{name}.json", prompt)  # In a subfolder, or the editor would list it as a template.


def _write(path: Path, data: Any) -> None:
    path.write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n", encoding="utf-8", newline="\n")


def photograph(editor: Editor, name: str) -> None:
    """Run the workflow, and save its telling nodes as its thumbnail. The first is the README's picture too."""
    editor.load(_FOLDER / f"{name}.json")
    if name in _WAN_CAPTIONS:
        shot = _pose_picture(_WAN_CAPTIONS[name])
    else:
        if name == "two_people":
            _supply_two_people(editor)
        run = editor.run()
        assert run.event("execution_success"), run.error
        editor.fit()
        editor.settle()
        editor.page.get_by_text("Job completed").wait_for(state="hidden")
        if name == "first_swap":
            _shot(editor, (), 1500).save(PACK / "docs" / "images" / "graph.jpg", quality=80, optimize=True)
        shot = _shot(editor, _TELLING.get(name, ("AIALoop",)), _THUMBNAIL)
    square = Image.new("RGB", (_THUMBNAIL, _THUMBNAIL), _GROUND)
    square.paste(shot, ((_THUMBNAIL - shot.width) // 2, (_THUMBNAIL - shot.height) // 2))
    square.save(_FOLDER / f"{name}.jpg", quality=80, optimize=True)


def _supply_two_people(editor: Editor) -> None:
    """The sample photo's person beside the sample clip's."""
    photo = scaled(read_photo(fetch(assets.DEMO_FACE)), 350)
    write_video(editor.host.base / "input" / "two.mp4", [np.hstack([photo, rgb]) for rgb in sample_frames()[:12]])
    editor.choose_file("LoadClip", "two.mp4")
    editor.choose_photos("(sample portrait)", "(sample photo)")
    editor.set("AddPerson", "consent", "synthetic")


def _pose_picture(caption: str) -> Image.Image:
    """Wan needs large models, so its workflows show what it is given: a frame's face, and the pose drawn from it."""
    tracked = steps.track(gate.load_clip(fetch(assets.SAMPLE_CLIP), Statement("synthetic"), frames=1))
    with tempfile.TemporaryDirectory() as folder:
        write_frame(path := Path(folder, "pose.png"), tracked, 0, minted=False)
        pose = ImageOps.contain(Image.fromarray(read_photo(path)), (_THUMBNAIL, _THUMBNAIL))
    picture = ImageOps.expand(pose, (0, 0, 0, 70), _GROUND)
    place = (pose.width / 2, pose.height + 35)
    ImageDraw.Draw(picture).text(place, caption, "white", ImageFont.load_default(34), "mm")
    return picture


def _shot(editor: Editor, kinds: tuple[str, ...], side: int) -> Image.Image:
    shot = Image.open(io.BytesIO(editor.page.screenshot(clip=editor.fit(*kinds)))).convert("RGB")
    shot.thumbnail((side, side), Image.Resampling.LANCZOS)
    return shot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(TEMPLATES), help="default: all")
    parser.add_argument("--pictures", action="store_true", help="also run each workflow and take its thumbnail")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as base, running(Path(base)) as host, editing(host, 2000, 1300) as editor:
        for name in options.names:
            export(editor, name)
            if options.pictures:
                photograph(editor, name)
            print(name)


if __name__ == "__main__":
    main()
