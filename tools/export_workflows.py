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

from PIL import Image

from tests.nodes.editor import Editor, editing
from tests.nodes.host import PACK, running
from tools.templates import TEMPLATES

_FOLDER = PACK / "workflows"
_THUMBNAIL = 512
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
    """Run the workflow, and save its telling nodes as its thumbnail. The draft is the README's picture too."""
    editor.load(_FOLDER / f"{name}.json")
    wan = name.startswith("wan")  # These need large models, so they are shown as they open.
    if not wan:
        run = editor.run()
        assert run.event("execution_success"), run.error
        editor.fit()
        editor.settle()
        editor.page.get_by_text("Job completed").wait_for(state="hidden")
    if name == "quick_draft":
        _shot(editor, (), 1800).save(PACK / "docs" / "images" / "graph.jpg", quality=80, optimize=True)
    subject = {"painted_keyframe": ("Painter", "SetAnchor"), "repair_another_swap": ("MintFromFrames", "SpectralGate")}
    subject["head_swap"] = ("HeadSwapAHS", "PreviewImage")
    shot = _shot(editor, subject.get(name, ("WanAnchoredSynth" if wan else "AIALoop",)), _THUMBNAIL)
    square = Image.new("RGB", (_THUMBNAIL, _THUMBNAIL), "#202020")
    square.paste(shot, ((_THUMBNAIL - shot.width) // 2, (_THUMBNAIL - shot.height) // 2))
    square.save(_FOLDER / f"{name}.jpg", quality=80, optimize=True)


def _shot(editor: Editor, kinds: tuple[str, ...], side: int) -> Image.Image:
    shot = Image.open(io.BytesIO(editor.page.screenshot(clip=editor.fit(*kinds)))).convert("RGB")
    shot.thumbnail((side, side), Image.Resampling.LANCZOS)
    return shot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(TEMPLATES), help="default: all")
    parser.add_argument("--pictures", action="store_true", help="also run each workflow and take its thumbnail")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as base, running(Path(base)) as host:
        # The minimap and the frame counter would be in the pictures.
        host.post("/api/settings", **{"Comfy.Minimap.Visible": False, "Comfy.Graph.CanvasInfo": False})
        with editing(host, 2560, 1400) as editor:
            for name in options.names:
                export(editor, name)
                if options.pictures:
                    photograph(editor, name)
                print(name)


if __name__ == "__main__":
    main()
