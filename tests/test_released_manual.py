"""Every command, option and Python name that the manual of release 0.1.0 shows still exists."""

import inspect
import pkgutil

import pytest
from support.pages import find_command

FARM = "--jobs --scheduler --wait"
SOURCE = "--camera --depth-unit --rig --seed --device --exposure --display --no-project"
QUERY = "--camera --depth-unit --edges --top --known"
COMMANDS = {
    "demo": "-o",
    "check": "--json",
    "preview": "-o",
    "generate": f"-o --samples --seed --renderer {FARM}",
    "verify": FARM,
    "train": "-o --method --descriptor --finder --pca --size --components --views --real "
    f"--networks --work {FARM}",
    "recognize": f"--json --overlay {QUERY}",
    "evaluate": f"--depth-unit --json --report --work {FARM}",
    "sweep": "-o --dataset --json --jobs --scheduler",
    "learn": "-o --minutes --recipe",
    "map": "-o --below --query",
    "rig capture": "-o --board --poses --camera --size --display --exposure",
    "rig calibrate": "-o --board --square --projector",
    "rig pattern": "-o",
    "rig decode": "-o --columns",
    "rig edges": "-o",
    "rig record": f"-o --postures --frames --ready {SOURCE}",
    "rig deploy": "",
    "rig rollback": "",
    "rig run": f"--json --view --port --hands --hold {SOURCE}",
}
# By module. A name is followed by the keywords that the manual passes to it.
NAMES = {
    "api": [
        "Batches size arrays", "Camera fx fy cx cy", "Corpus.open", "Corpus.read", "Corpus.shards",
        "Corpus.check", "Eigenspace n_components", "Event", "Frame", "Hand", "HandfarmError",
        "HierarchicalISOSOM blocks samples_per_unit max_error", "HierarchicalISOSOM.fit",
        "HierarchicalISOSOM.retrieve X mask n", "ISOSOM blocks", "ISOSOM.predict", "ISOSOM.score",
        "ISOSOM.transform", "Model.load", "Recipe.from_dict", "Recognizer top known",
        "Recognizer.recognize", "Recognizer.track", "check", "clean_depth", "deploy",
        "evaluate report", "generate samples seed renderer jobs", "on_cluster", "preview",
        "recognize_files", "retrieve angles_deg", "rollback", "run on_step", "sweep", "train",
        "verify",
    ],
    "cli.output": ["progress_bars", "show_notes"],
    "core.frames": ["FrameError", "FrameReader.read", "find_frames"],
    "core.scheduler": ["on_cluster"],
    "handmodel.mesh": ["posed_hand"],
    "handmodel.parameters": ["paper_parameters"],
    "render.generate": ["generate"],
    "render.recipe": ["load_recipe"],
    "render.samples": ["Sampler seed", "Sampler.draw"],
    "train.fit": ["train"],
    "train.learn.run": ["learn"],
    "rig.folder": ["FolderSource fps"],
    "rig.capturing": ["capture_poses"],
    "rig.calibration": ["calibrate"],
    "rig.rig_file": ["read_rig"],
    "rig.projector": ["Projector"],
    "rig.webcam": ["Webcam"],
    "rig.flashes": ["flash_edges", "write_edges"],
    "rig.stripes.decoder": ["Decoder.decode", "Decoder.depth rim_rows", "Decoder.identify"],
    "rig.stripes.files": ["decode_file", "write_pattern"],
    "rig.simulator.lighting": ["Studio ambient"],
    "rig.simulator.stills": ["stills count distance_mm"],
    "rig.simulator.stripes": ["photograph_stripes studio", "simulated_rig"],
    "rig.simulator.flashes": ["photograph_flashes"],
}  # fmt: skip
NEED_PYTORCH = {"train.learn.run"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_keeps_its_options(name):
    command, _ = find_command(name.split())
    options = {flag for own in command.params for flag in own.opts + own.secondary_opts}
    assert set(COMMANDS[name].split()) <= options


@pytest.mark.parametrize(
    "module",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in NEED_PYTORCH)) for name in NAMES],
)
def test_a_module_keeps_its_names_and_their_keywords(module):
    for name, *keywords in map(str.split, NAMES[module]):
        found = pkgutil.resolve_name(f"handfarm.{module}:{name}")
        assert callable(found), name
        if keywords:
            assert set(keywords) <= inspect.signature(found).parameters.keys(), name
