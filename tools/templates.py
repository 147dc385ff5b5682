"""The shipped workflows: which nodes, wired how, in which groups. `export_workflows` builds them in the editor.

A group is a row of columns, and a column is a stack of nodes. Every widget that is not named keeps its default.
"""

from typing import Any

from aia_core.runtime import assets
from aia_core.settings import WAN_DEFAULTS

Node = dict[str, Any]
Group = dict[str, Any]


def node(kind: str, name: str = "", title: str = "", size: tuple[int, int] | None = None, **inputs: Any) -> Node:
    """An input is a widget's value, or a wire as `"@name"` or `"@name.output"`. A name defaults to the type."""
    return {"type": kind, "name": name or kind, "title": title, "size": size, "inputs": inputs}


def note(text: str, width: int = 300, height: int = 200) -> Node:
    return node("Note", size=(width, height), text=text)


def group(title: str, *columns: list[Node]) -> Group:
    return {"title": title, "columns": columns}


_LOADERS = [
    node("LoadClip", consent="synthetic", consent_sha256=assets.SAMPLE_CLIP.sha256),
    node("LoadIdentity", consent="synthetic", consent_sha256=assets.DEMO_FACE.sha256),
]


def people(text: str, **tracking: Any) -> Group:
    text += "\n\nThe graph goes on to the right. Press the full stop key to see all of it."
    return group(
        "1. Clip, photo and consent",
        _LOADERS,
        [note(text, height=340), node("PoseExtract", clip="@LoadClip", **tracking)],
    )


def texture(mint: str) -> list[Node]:
    return [node("BandSplitTransfer", mint=mint), node("ReGrain", mint="@BandSplitTransfer")]


def referees(mint: str, **identity: Any) -> list[Node]:
    return [node("IdentityScore", mint=mint, **identity), node("SpectralGate", mint="@IdentityScore")]


def save(mint: str, folder: str, name: str = "") -> Node:
    return node("SaveMint", name, size=(520, 800), mint=mint, folder=f"aia/{folder}")


def loop_and_save(title: str, folder: str, **policy: Any) -> Group:
    loop = node("AIALoop", size=(560, 800), mint="@SpectralGate", **policy)
    return group(title, [loop, note(_PINNING, 560, 90)], [save("@AIALoop", folder)])


_ANCHOR = node("IFSAnchor", track="@PoseExtract", identity="@LoadIdentity")
_WARP = node("WarpAnchoredSynth", mint="@IFSAnchor")
_SYNTHESIS = group("2. Swap and restore texture", [_ANCHOR, _WARP], texture("@WarpAnchoredSynth"))
_OWN = "\n\nThe samples show generated people. Upload your own clip and photo, and give consent for each."

_PINNING = (
    "Move over the timeline to scrub, and over the frame to wipe. Click to pin an anchor, shift-click to veto a frame, "
    "then run again."
)

_TWO_PEOPLE = (
    "Upload a clip of two people, and a photo for each. The sample clip has only one.\n\nAll four people need consent: "
    "the person on the left on LoadClip, the person on the right on AddPerson, and each photo on its loader.\n\n"
    "For a third person, chain another AddPerson through others."
)

_WAN_FILES = "https://huggingface.co/Comfy-Org/Wan_2.1_ComfyUI_repackaged/resolve/main/split_files"


def loader(kind: str, widget: str, directory: str, name: str, source: str = "", **inputs: Any) -> Node:
    """The editor offers to download a missing file from the address in the node's `models`."""
    url = f"{source or f'{_WAN_FILES}/{directory}'}/{name}"
    made = node(kind, size=(420, 110), **{widget: name}, **inputs)
    return made | {"models": [{"name": name, "url": url, "directory": directory}]}


def wan(text: str, folder: str, *loras: Node, **sampling: Any) -> list[Group]:
    studio, model = WAN_DEFAULTS, f"@{loras[-1]['name']}" if loras else "@UNETLoader"
    needs = " It needs a GPU and ONNX Runtime. The face models download on first use; some are non-commercial."
    prompts = {"positive": studio.prompt, "negative": studio.negative}
    wires = {"model": "@ModelSamplingSD3", "vae": "@VAELoader", **{name: f"@{name}" for name in prompts}}
    return [
        people(text + needs + _OWN, encoder=studio.encoder, finder=studio.finder, **dict.fromkeys(studio.masks, True)),
        group(
            "2. Wan",
            [
                loader("UNETLoader", "unet_name", "diffusion_models", "wan2.1_vace_1.3B_fp16.safetensors"),
                *loras,
                node("ModelSamplingSD3", model=model, shift=studio.shift),
                loader("VAELoader", "vae_name", "vae", "wan_2.1_vae.safetensors"),
            ],
            [
                loader(
                    "CLIPLoader", "clip_name", "text_encoders", "umt5_xxl_fp8_e4m3fn_scaled.safetensors", type="wan"
                ),
                *(
                    node("CLIPTextEncode", name, name, clip="@CLIPLoader", text=words)
                    for name, words in prompts.items()
                ),
            ],
        ),
        group(
            "3. Swap and restore texture",
            [node("IFSAnchor", track="@PoseExtract", identity="@LoadIdentity", swapper=studio.swapper)],
            [
                node("WanAnchoredSynth", mint="@IFSAnchor", **wires, **sampling),
                note("τ and the budget here are for the plan. Give IdentityScore and AIALoop the same.", height=130),
            ],
            texture("@WanAnchoredSynth"),
        ),
        group("4. Score", referees("@ReGrain", further=studio.further[0])),
        loop_and_save("5. Repair and save", folder, placement=studio.placement),
    ]


_CAUSVID = loader(
    "LoraLoaderModelOnly",
    "lora_name",
    "loras",
    "Wan21_CausVid_bidirect2_T2V_1_3B_lora_rank32.safetensors",
    "https://huggingface.co/Kijai/WanVideo_comfy/resolve/main",
    model="@UNETLoader",
    strength_model=0.7,
)

TEMPLATES: dict[str, list[Group]] = {
    "first_swap": [
        group("1. Clip, photo and consent", _LOADERS),
        group(
            "2. Swap, check and save",
            [node("MintPair", size=(720, 880), clip="@LoadClip", identity="@LoadIdentity")],
            [note(f"Press Run. It works on any CPU, with no large model.{_OWN}\n\n{_PINNING}", height=340)],
        ),
    ],
    "two_people": [
        group(
            "1. Clip, photos and consent",
            [node("LoadClip"), note(_TWO_PEOPLE, height=340)],
            [
                node("LoadIdentity", "first", "First new face"),
                node("LoadIdentity", "second", "Second new face"),
            ],
        ),
        group(
            "2. The person on the right",
            [node("AddPerson", size=(500, 880), clip="@LoadClip", identity="@second", subject="right")],
        ),
        group(
            "3. The person on the left, and save both",
            [
                node(
                    "MintPair",
                    size=(640, 880),
                    clip="@LoadClip",
                    identity="@first",
                    others="@AddPerson",
                    subject="left",
                )
            ],
        ),
    ],
    "quick_draft": [
        people("What MintPair does, with a node for each step. It runs on any CPU. Press Run." + _OWN),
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
            ],
            [
                node("IdentityScore", "likeness before", "IdentityScore: before", mint="@MintFromFrames"),
                node("SpectralGate", "before", "SpectralGate: before", mint="@likeness before"),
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
        group("3. Score", referees("@ReGrain", tau=0.6)),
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
    "head_swap": [
        group(
            "1. Two pictures, and consent",
            *(
                [node("LoadIdentity", name, name, file=file, consent="synthetic", consent_sha256=sample.sha256)]
                for name, file, sample in (
                    ("head", "(sample photo)", assets.DEMO_FACE),
                    ("body", "(sample clip)", assets.SAMPLE_CLIP),
                )
            ),
        ),
        group(
            "2. Swap the head",
            [
                node("HeadSwapAHS", size=(500, 780), head="@head", body="@body"),
            ],
            [
                note(
                    "A draft on any CPU. The samples are a hard pair: long hair lies over the shoulders in both, and "
                    "a hand is in one.\n\nUpload two pictures that show all of the hair, and give "
                    "consent for each. The picture on the node is the signed file, and the link under it opens that.",
                    height=340,
                ),
                node("PreviewImage", title="Normal map", size=(300, 330), images="@HeadSwapAHS.normal"),
            ],
        ),
    ],
    "wan_full_quality": wan("Wan VACE 1.3B makes the frames between the anchors.", "wan"),
    "wan_few_steps": wan("Wan VACE 1.3B in four steps, with the CausVid LoRA.", "wan_few", _CAUSVID, steps=4, cfg=1),
}
