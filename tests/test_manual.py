"""Runs the manual's commands and Python, page by page, and compares the output that it shows.

A `console` block has `$ command` lines, each followed by its standard output. Lines that start with
`error:`, `warning:` or `note:` must be among its messages. A block that starts with `# NAME.toml`
or `# NAME.py`, or has a `title=`, is saved under that name.
"""

import re
import runpy
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import cv2
import pytest
from support import FOLDERS, ROOT
from support.bags import Ros
from support.datasets import write_dataset
from support.pages import PAGES, agrees, blocks, find_command
from support.streams import as_lines

from handfarm.api import HandfarmError, Recipe, deploy, generate, train
from handfarm.cli.main import app
from handfarm.cli.output import say
from handfarm.core.imaging.pictures import write_picture
from handfarm.render.recipe import load_recipe
from handfarm.rig.rig_file import write_rig
from handfarm.rig.simulator.flashes import photograph_flashes
from handfarm.rig.simulator.stills import stills
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig
from handfarm.train import generated
from handfarm.train.rejection import distance

WALKS = [ROOT / "README.md", ROOT / "docs/walkthrough.md"]
# These need a device, a server, a browser or minutes, and have tests of their own. Here they are
# only parsed.
ELSEWHERE = re.compile(
    r"realsense|rig capture|rig calibrate|--view\b|--scheduler|on_cluster|s3://|learn -o|--networks"
    r"|handfarm (demo|watch)|webcam\.py"
)
MESSAGE = re.compile(r"^(?:error|warning|note): .*\n", re.M)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def use_small_corpora(patch):
    few = property(lambda recipe: 12 * (len(recipe.names) or 1))
    patch.setattr(Recipe, "default_samples", few)
    patch.setattr(Recipe, "default_clips", property(lambda recipe: 24 * bool(recipe.gestures)))
    patch.setattr(generated, "SAMPLES_A_POSTURE", 12)
    patch.setattr(distance, "NEGATIVE_SCENES", 100)


@pytest.fixture(scope="module", autouse=True)
def one_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Workers would take longer to start than to work.
        yield


@pytest.fixture(scope="module")
def desk(tmp_path_factory, whole_frames):
    """A folder with the files that the pages take for granted, and the names that they do."""
    folder, asl, rig = tmp_path_factory.mktemp("desk"), load_recipe("asl"), simulated_rig()
    with pytest.MonkeyPatch.context() as patch:
        use_small_corpora(patch)
        corpus = generate(asl, folder / "asl.zarr")
    model = train(corpus, folder / "asl.model", negatives=30)
    replace(model, threshold=0.6).save(folder / "new.model")
    train(corpus, folder / "edges.model", method="isosom", descriptor="shape-context", negatives=30)
    deploy(folder / "asl.model", folder / "kiosk")

    frames, made = whole_frames(range(48), postures=asl.to_dict()["postures"])
    write_dataset(folder / "my-frames", {"b": frames[1::24], "l": frames[10::24]})
    write_dataset(folder / "other-frames", {"v": frames[20::24]})
    shutil.copytree(folder / "my-frames/b", folder / "frames")
    shutil.copy(folder / "my-frames/camera.json", folder / "frames")
    (folder / "hands.jsonl").write_text("\n".join(as_lines(made.hands[0].joints)))
    ros = Ros(1)
    messages = [
        ("/depth/camera_info", ros.info((480, 480, 319.5, 239.5), (640, 480))),
        ("/depth/image_raw", ros.image(frames[0].depth.astype("u2"))),
    ]
    ros.write(folder / "session.bag", messages)

    write_picture(folder / "edges.png", made.edges[1])
    write_rig(folder / "rig.json", rig)
    layers = next(stills(asl, 1, 750))[0]
    cv2.imwrite(str(folder / "shot.png"), photograph_stripes(rig, layers))
    (folder / "flashes").mkdir()
    for name, picture in photograph_flashes(rig.camera, layers).items():
        cv2.imwrite(str(folder / f"flashes/{name}.png"), picture)
    return folder, {"your_camera": lambda: made.depth[:3], "player": Mock()}


def run_line(line):
    """The exit status, or None if the line is not one to run."""
    last_in_pipe = line.partition("| handfarm ")[2]
    own = f"handfarm {last_in_pipe}" if last_in_pipe else line.split(" | ")[0]
    program, *words = shlex.split(own, comments=True) or [""]
    if program == "handfarm" and ELSEWHERE.search(line):
        command, arguments = find_command(words)
        command.make_context("handfarm", arguments)
    elif program == "handfarm":
        try:
            return app(words, standalone_mode=False) or 0
        except HandfarmError as error:
            say("error", str(error))
            return 1
    elif program == "python" and Path(words[0]).is_file():
        runpy.run_path(words[0], run_name="__main__")
        return 0
    return None


def follow(page, names, capsys):
    """Do what the page says, in the current folder."""
    for block in blocks(page):
        if block.file:
            Path(block.file).write_text(block.text, encoding="utf-8")
        if block.kind == "python":
            code = compile(block.text, page.name, "exec")
            run_later = f"python {block.file}" in page.read_text(encoding="utf-8")
            if not ELSEWHERE.search(block.text) and not run_later:
                exec(code, dict(names))
        for line, shown in block.commands():
            capsys.readouterr()
            status, real = run_line(line), capsys.readouterr()
            told = f"$ {line}\n{real.out}{real.err}"
            assert bool(status) == ("\nerror: " in f"\n{shown}"), told
            if shown is not None:
                assert status is not None, f"Nothing checks the output of `{line}`."
                assert agrees(MESSAGE.sub("", shown), real.out), told
                for message in MESSAGE.findall(shown):
                    assert agrees(f"...{message}...", real.err), told


@pytest.mark.slow
@each(WALKS)
def test_a_walk_works_word_for_word_in_an_empty_folder(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    follow(page, {}, capsys)
    assert list(tmp_path.glob("*.model")) and list(tmp_path.glob("pictures/**/*.png"))


@pytest.mark.slow
@each([page for page in PAGES if page not in WALKS])
def test_a_page_does_what_it_says(page, desk, tmp_path, monkeypatch, capsys):
    folder, names = desk
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "desk"))
    use_small_corpora(monkeypatch)
    follow(page, names, capsys)


@each(WALKS)
def test_a_walk_needs_no_unix_shell(page):
    for block in blocks(page):
        for line, _ in block.commands():
            plain = r'(handfarm|python)( +([\w.:/-]+|"[\w ,:-]+"))+ *'
            assert re.fullmatch(plain, line.split(" #")[0]), line


@pytest.mark.parametrize(
    ("shown", "real", "same"),
    [
        ("a: 3 samples, digest ...", "a: 3 samples, digest 8f0c\n", True),
        ("one\n...\nfour\n", "one\ntwo\nthree\nfour\n", True),
        ("  0.30 s  start  fist", "0.33 s start fist", True),
        ("26% of hands", "22% of hands", True),
        ("26% of hands", "9% of hands", False),
        ("top1 1.0", "top1 0.8", False),
        ("3 postures", "4 postures", False),
        ("start fist", "start five", False),
        ("start fist", "start fist\nend fist", False),
        ("a.model", "a-model", False),
    ],
)
def test_only_measured_numbers_and_dots_may_differ(shown, real, same):
    assert agrees(shown, real) == same


@each([*PAGES, ROOT / "CHANGELOG.md"])
def test_its_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            heads = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8").lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", head).replace(" ", "-") for head in heads]
            assert anchor in anchors, f"{file}#{anchor}"


@each(PAGES)
def test_the_source_files_that_it_names_exist(page):
    folders = "|".join([*FOLDERS, "benchmarks", "examples", "tests"])
    named = re.findall(rf"`((?:{folders})/[\w/.-]*)[` ]", page.read_text(encoding="utf-8"))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\((.+?)\)", WALKS[0].read_text(encoding="utf-8"), re.M)
    assert set(PAGES[1:]) <= {ROOT / file for file in listed}
