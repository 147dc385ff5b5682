"""The shipped graphs, queued over HTTP on a real ComfyUI."""

import json

import pytest
from host import FRAMES, PACK, call, draft, quick, timeless, up_to, wait_for, wire, workflow

from aia_core.cli.main import main
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.settings import DEFAULTS

BEFORE_SCORING = {"LoadClip", "LoadIdentity", "PoseExtract", "IFSAnchor", "WarpAnchoredSynth", "ReGrain"}


def test_the_graph_the_one_node_and_the_command_line_give_one_certificate(host, sample_clip, tmp_path):
    sample_face = fetch(assets.DEMO_FACE)
    marks = {"pins": "4", "vetoes": "5"}
    run, in_one = host.run(draft(AIALoop=marks)), host.run(quick("first_swap", MintPair=marks))
    options = ["--consent", "synthetic", "--swapper", "mesh", "--frames", str(FRAMES), "--pin", "4", "--veto", "5"]
    assert main(["mint", str(sample_clip), str(sample_face), "-o", str(tmp_path / "mint"), *options]) == 0

    ours, theirs = host.certificate(run), json.loads((tmp_path / "mint" / "certificate.json").read_text("utf-8"))
    assert 4 in ours["anchors"]
    assert timeless(ours) == timeless(theirs), "if a default has changed, run python -m tools.export_workflows"
    assert timeless(host.certificate(in_one, "MintPair")) == timeless(theirs)
    assert workflow("first_swap")[wire(workflow("first_swap"), "MintPair")[0]]["inputs"]["swapper"] == DEFAULTS.swapper
    assert {file.name for file in host.folder(run).iterdir()} == {file.name for file in (tmp_path / "mint").iterdir()}


@pytest.mark.parametrize("change", [{"IdentityScore": {"tau": 0.5}}, {"AIALoop": {"pins": "5"}}], ids=["tau", "pin"])
def test_tuning_repeats_neither_tracking_nor_the_first_synthesis(host, change):
    host.run(up_to("ReGrain", draft()))
    run = host.run(up_to("AIALoop", draft(**change)))
    assert run.cached >= BEFORE_SCORING
    assert "AIALoop" not in run.cached
    view = run.view("AIALoop")
    assert view["identity"]["limit"] == 0.5 or 5 in view["anchors"]


def test_a_rejected_mint_says_why_and_writes_nothing(host):
    before = host.files("output")
    saved = host.run(draft(IdentityScore={"tau": 1.0}, AIALoop={"on_failure": "reject", "budget": 2})).view("SaveMint")
    assert saved["verdict"] == "rejected"
    assert "identity below τ = 1" in " ".join(saved["reasons"])
    assert host.files("output") == before


def test_a_bad_pin_is_one_clear_line(host):
    assert host.run(draft(AIALoop={"pins": "four"})).error.startswith("'four' is not a frame number")


def test_detail_alone_gives_no_verdict(host):
    prompt = up_to("SpectralGate", draft(SpectralGate={"epsilon": 10}))
    prompt[wire(prompt, "SpectralGate")[0]]["inputs"]["mint"] = wire(prompt, "ReGrain")
    view = host.run(prompt).view("SpectralGate")
    assert "verdict" not in view and "IdentityScore" in view["note"]


def test_cancel_while_saving_leaves_nothing(host):
    before = {*(host.base / "output").rglob("*")}
    prompt = draft(SaveMint={"folder": "cancelled/mint", "mint": ["stall", 0]})
    job = host.queue(prompt | {"stall": call("Stall", mint=wire(prompt, "AIALoop"))})
    wait_for(lambda: {*(host.base / "output").rglob("swap.mp4")} - before)
    host.post("/interrupt")
    assert host.result(job).event("execution_interrupted")["node_type"] == "SaveMint"
    assert {*(host.base / "output").rglob("*")} == before


def test_old_results_are_let_go_and_previews_leave_no_files(host):
    before, addresses = host.files("temp"), []
    for budget in range(2, 6):
        view = host.run(up_to("AIALoop", draft(AIALoop={"budget": budget}))).view("AIALoop")
        addresses.append(f"/aia/view/{view['token']}/minted/3")
        assert host.get(addresses[-1]).headers["Content-Type"] == "image/png"
    assert host.files("temp") <= before
    assert host.get(addresses[0]).status_code == 204
    assert host.get(f"/aia/view/{view['token']}/real/{FRAMES}").status_code == 400


def test_repair_brings_a_waxy_swap_nearer_to_the_real_skin(host):
    run = host.run(quick("repair_another_swap"))
    prompt = run.entry["prompt"][2]
    gates = sorted((node for node in prompt if prompt[node]["class_type"] == "SpectralGate"), key=int)
    views = [run.entry["outputs"][node]["aia"][0] for node in gates]
    assert all(None not in view["identity"]["scores"] for view in views)
    before, after = (sum(view["spectral"]["scores"]) / FRAMES for view in views)
    assert before < -abs(after)
    assert host.certificate(run)["settings"]["engine"] == "imported"


def test_a_painted_keyframe_is_an_anchor_with_a_score(host):
    certificate = host.certificate(host.run(quick("painted_keyframe")))
    assert certificate["anchors"] == [0, 4, FRAMES - 1]
    assert certificate["settings"]["swapper"] == "painted (4)"
    assert certificate["identity"]["scores"][4] > certificate["identity"]["source_scores"][4]


def test_side_by_side_differs_only_in_the_budget(host):
    run = host.run(quick("two_anchors_against_adaptive"))
    folders = (host.base / "output" / saved["aia"][0]["files"][0]["subfolder"] for saved in run.outputs("SaveMint"))
    settings = [json.loads((folder / "certificate.json").read_text("utf-8"))["settings"] for folder in folders]
    assert {each["loop"].pop("budget") for each in settings} == {2, DEFAULTS.budget}
    assert settings[0] == settings[1]


def test_starting_loads_no_engine_and_no_downloader(booted):
    loaded = booted[1]
    ours = {name.removeprefix("aia_core.") for name in loaded if name.startswith("aia_core.")}
    assert ours <= {
        *("errors", "media", "ops", "ops.arrays", "registry", "settings"),
        *("runtime", "runtime.assets", "runtime.fetch", "runtime.host", "runtime.memo", "runtime.progress"),
    }
    assert not loaded & {"pooch", "unearth", "ai_edge_litert", "c2pa", "matplotlib"}


def test_every_node_has_tooltips_and_a_help_page_that_names_its_inputs(host):
    nodes = host.nodes()
    assert {page.parent.name for page in (PACK / "web" / "docs").glob("*/en.md")} == nodes.keys()
    for name, node in nodes.items():
        page = host.get(f"/extensions/aia/docs/{name}/en.md").text
        assert node["description"] and all(node["output_tooltips"]), name
        for key, (_, options) in (node["input"]["required"] | node["input"].get("optional", {})).items():
            assert options["tooltip"], (name, key)
            assert key == "mint" or f"`{key}`" in page, (name, key)
            assert not options.get("advanced") or f"`{key}`" in page.partition("Show Advanced")[2], (name, key)
        assert f"**{name}**" in page.partition("**Order:**")[2] and node["category"].startswith("AIA/"), name


def test_the_host_lists_the_workflows_as_templates(host):
    names = {path.stem for path in (PACK / "workflows" / "api").glob("*.json")}
    assert set(host.get("/workflow_templates").json()["aia"]) == names
    assert all(host.get(f"/api/workflow_templates/aia/{name}.jpg").ok for name in names)
