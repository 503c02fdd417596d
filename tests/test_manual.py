"""Runs the manual's commands and Python, page by page, on corpora of a few samples."""

import os
import re
import shlex
import shutil
from pathlib import Path
from unittest.mock import Mock

import cv2
import pytest
import typer
from support.datasets import write_dataset
from support.streams import as_lines

from handfarm.api import Recipe, deploy, generate, train
from handfarm.cli.main import app
from handfarm.core.imaging.pictures import write_picture
from handfarm.render.recipe import load_recipe
from handfarm.rig.rig_file import write_rig
from handfarm.rig.simulator.flashes import photograph_flashes
from handfarm.rig.simulator.stills import stills
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
# These need a device, a server, a browser or minutes, and have tests of their own. Here they are
# only parsed.
ELSEWHERE = re.compile(
    r"realsense|rig capture|rig calibrate|--view|--scheduler|on_cluster|s3://|learn -o|--networks"
)
FEW = [
    (Recipe, "default_samples", property(lambda recipe: 12 * (len(recipe.names) or 1))),
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, whole_frames):
    """A folder with the files that the pages take for granted."""
    folder, asl, rig = tmp_path_factory.mktemp("desk"), load_recipe("asl"), simulated_rig()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Workers would not see the patches.
        for change in FEW:
            patch.setattr(*change)
        corpus = generate(asl, folder / "asl.zarr")
        train(corpus, folder / "asl.model")
        train(corpus, folder / "edges.model", method="isosom", descriptor="shape-context")
        train(corpus, folder / "new.model", components=64)
        deploy(folder / "asl.model", folder / "kiosk")
        frames, made = whole_frames(range(48), postures=asl.to_dict()["postures"])
        write_dataset(folder / "my-frames", {"b": frames[1::24], "l": frames[10::24]})
        write_dataset(folder / "other-frames", {"v": frames[20::24]})
        shutil.copytree(folder / "my-frames/b", folder / "frames")
        shutil.copy(folder / "my-frames/camera.json", folder / "frames")
        (folder / "hands.jsonl").write_text("\n".join(as_lines(made.hands[0].joints)))
        write_picture(folder / "edges.png", made.edges[1])
        write_rig(folder / "rig.json", rig)
        layers = next(stills(asl, 1, 750))[0]
        cv2.imwrite(str(folder / "shot.png"), photograph_stripes(rig, layers))
        (folder / "flashes").mkdir()
        for name, picture in photograph_flashes(rig.camera, layers).items():
            cv2.imwrite(str(folder / f"flashes/{name}.png"), picture)
        yield folder, {"your_camera": lambda: made.depth[:3], "player": Mock()}


def parse(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("handfarm", words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_does_what_it_says(page, desk, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(desk[0], tmp_path / "desk"))
    for kind, title, text in BLOCK.findall(page.read_text()):
        if name := title or (kind == "toml" and re.findall(r"\A# (\S+\.toml)|", text)[0]):
            Path(name).write_text(text)
        elif kind == "python":
            code = compile(text, page.name, "exec")
            if not ELSEWHERE.search(text):
                exec(code, dict(desk[1]))
        for line in text.replace("\\\n", "").splitlines() if kind == "sh" else ():
            first, *words = shlex.split(line.split(" | ")[0], comments=True) or [""]
            if first == "handfarm" and ELSEWHERE.search(line):
                parse(words)
            elif first == "handfarm":
                assert not app(words, standalone_mode=False), line
            elif first == "echo":
                assert os.system(line) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            heads = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", head).replace(" ", "-") for head in heads]
