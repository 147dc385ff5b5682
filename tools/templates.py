"""The shipped workflows: which nodes, wired how, in which groups. `export_workflows` builds them in the editor.

A group is a row of columns, and a column is a stack of nodes. Every widget that is not named keeps its default.
"""

from typing import Any

from aia_core import assets

Node = dict[str, Any]
Group = dict[str, Any]


def node(kind: str, name: str = "", title: str = "", size: tuple[int, int] | None = None, **inputs: Any) -> Node:
    """An input is a widget's value, or a wire as `"@name"` or `"@name.output"`. A name defaults to the type."""
    return {"type": kind, "name": name or kind, "title": title, "size": size, "inputs": inputs}


def note(text: str, width: int = 300, height: int = 150) -> Node:
    return node("Note", size=(width, height), text=text)


def group(title: str, *columns: list[Node]) -> Group:
    return {"title": title, "columns": columns}


def people(text: str) -> Group:
    return group(
        "1. Clip, photo and consent",
        [
            node("LoadClip", consent="synthetic", consent_sha256=assets.SAMPLE_CLIP.sha256),
            node("LoadIdentity", consent="synthetic", consent_sha256=assets.SAMPLE_FACE.sha256),
        ],
        [node("PoseExtract", clip="@LoadClip"), note(text, height=190)],
    )


def texture(mint: str) -> list[Node]:
    return [node("BandSplitTransfer", mint=mint), node("ReGrain", mint="@BandSplitTransfer")]


def referees(mint: str, **identity: Any) -> list[Node]:
    return [node("IdentityScore", mint=mint, **identity), node("SpectralGate", mint="@IdentityScore")]


def save(mint: str, folder: str, name: str = "") -> Node:
    return node("SaveMint", name, size=(400, 640), mint=mint, folder=f"aia/{folder}")


def loop_and_save(title: str, folder: str) -> Group:
    hint = "Move over the timeline to scrub, and over the frame to wipe. Click to pin an anchor, shift-click to veto "
    hint += "a frame, then run again."
    loop = node("AIALoop", size=(560, 800), mint="@SpectralGate")
    return group(title, [loop, note(hint, 560, 90)], [save("@AIALoop", folder)])


_ANCHOR = node("IFSAnchor", track="@PoseExtract", identity="@LoadIdentity")
_WARP = node("WarpAnchoredSynth", mint="@IFSAnchor")
_SYNTHESIS = group("2. Swap and restore texture", [_ANCHOR, _WARP], texture("@WarpAnchoredSynth"))
_OWN = "\n\nThe samples show generated people. Upload your own clip and photo, and give consent for each."

TEMPLATES: dict[str, list[Group]] = {
    "quick_draft": [
        people("A first swap on any CPU, with no large model. Press Run." + _OWN),
        _SYNTHESIS,
        group("3. Score", referees("@ReGrain")),
        loop_and_save("4. Close the loop and save", "draft"),
    ],
    "repair_another_swap": [
        people("Restores skin texture to a swap from another tool, and scores it before and after." + _OWN),
        group(
            "2. A stand-in for the other tool",
            [_ANCHOR, _WARP],
            [
                node("MintToFrames", mint="@WarpAnchoredSynth"),
                node("ImageBlur", image="@MintToFrames", blur_radius=2, sigma=0.6),
                note("A waxy swap, so that this runs as it is. Delete the group, and connect yours to MintFromFrames."),
            ],
        ),
        group(
            "3. As it came",
            [
                node("MintFromFrames", track="@PoseExtract", identity="@LoadIdentity", images="@ImageBlur"),
                node("SpectralGate", "before", "SpectralGate: before", mint="@MintFromFrames"),
            ],
        ),
        group("4. Repair, score and save", texture("@before"), referees("@ReGrain"), [save("@SpectralGate", "repair")]),
    ],
    "painted_keyframe": [
        people("One frame, touched up by hand, carries the whole shot. Run, paint in Painter, and run again." + _OWN),
        group(
            "2. Paint one frame",
            [
                _ANCHOR,
                node("PrimitiveInt", "frame", "Frame to paint", value=4),
                node("SetAnchor", "out", "SetAnchor: hand out", mint="@IFSAnchor", frame="@frame"),
            ],
            [
                node("Painter", size=(400, 640), image="@out.draft"),
                note(
                    "Painter's brush needs Nodes 2.0, which is in the main menu.\n\nAny IMAGE can take its place: save "
                    "the draft, paint it elsewhere and load it, or send the real frame through another model.",
                    400,
                ),
            ],
        ),
        group(
            "3. Carry it and restore texture",
            [
                node("SetAnchor", mint="@IFSAnchor", frame="@frame", carry=True, image="@Painter"),
                node("WarpAnchoredSynth", mint="@SetAnchor"),
            ],
            texture("@WarpAnchoredSynth"),
        ),
        group("4. Score and save", referees("@ReGrain"), [save("@SpectralGate", "painted")]),
    ],
    "two_anchors_against_adaptive": [
        people(
            "One synthesis, judged twice: with its two end anchors only, and with the loop free to add more. "
            "τ is above its default, at which two anchors are enough for the samples." + _OWN
        ),
        _SYNTHESIS,
        group("3. Score", referees("@ReGrain", tau=0.962)),
        *(
            group(
                title, [node("AIALoop", name, mint="@SpectralGate", **budget), save(f"@{name}", name, f"save {name}")]
            )
            for title, name, budget in (
                ("4. Two anchors", "two_anchors", {"budget": 2}),
                ("5. Adaptive", "adaptive", {}),
            )
        ),
    ],
}
