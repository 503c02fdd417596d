"""handfarm as a new user installs it: with no extra, no network, and nowhere to write."""

import os
import shutil

import cv2
import pytest
from support import FOLDERS, ROOT
from support.commands import MAIN, handfarm

pytestmark = pytest.mark.slow

# Workers load this too.
BARE = """
import sys
from importlib.machinery import PathFinder

extras = "pyrender OpenGL pygame dask distributed boto3 botocore pyrealsense2 onnx torch"

class Without(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in extras.split() else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Without

def offline(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        raise SystemExit(f"{event} {arguments}")

sys.addaudithook(offline)
"""


@pytest.fixture
def bare(tmp_path, monkeypatch):
    (folder := tmp_path / "site").mkdir()
    (folder / "sitecustomize.py").write_text(BARE)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def test_the_demo_recognises_and_draws_with_no_extra_and_no_network(tmp_path, bare):
    done = handfarm("demo", "-o", "shown", cwd=tmp_path)
    assert done.returncode == 0 and int(done.stdout.split()[1]) >= 11
    for name in "postures.png", "recognised.png":
        assert cv2.imread(str(tmp_path / "shown" / name)).std() > 20


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ("gl", "generate asl -o c --renderer pyrender"),
        ("cluster", "generate asl -o c --scheduler tcp://127.0.0.1:9"),
        ("s3", "verify s3://bucket/c"),
        ("learn", "learn -o networks"),
    ],
)
def test_a_missing_extra_is_named_in_one_line(tmp_path, bare, extra, words):
    done = handfarm(*words.split(), cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and f"pip install '.[{extra}]'" in line


def test_recognising_needs_nowhere_to_write(tmp_path, monkeypatch, model_file, whole_frames):
    # Permissions do not stop root, but nobody can make a folder below a file.
    for folder in FOLDERS:
        unwanted = shutil.ignore_patterns("__pycache__", "weights")
        shutil.copytree(ROOT / folder, tmp_path / "site/handfarm" / folder, ignore=unwanted)
    for package in list((tmp_path / "site").rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    cv2.imwrite(str(tmp_path / "1.png"), whole_frames([1])[1].depth[0])
    (tmp_path / "camera.json").write_text('{"fx": 480, "fy": 480}')
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "1.png/home"))
    before = sorted(tmp_path.rglob("*"))

    copy = "import handfarm; handfarm.__path__ = ['site/handfarm']; "
    where = "import atexit, handfarm.core as core; atexit.register(print, core.__file__); "
    done = handfarm("recognize", model_file, "1.png", cwd=tmp_path, script=copy + where + MAIN)
    assert (done.returncode, done.stderr) == (0, "") and "1.png: five" in done.stdout
    assert str(tmp_path) in done.stdout and sorted(tmp_path.rglob("*")) == before


def test_every_public_name_imports_with_no_extra(tmp_path, bare):
    done = handfarm(cwd=tmp_path, script="from handfarm.api import *; print(on_cluster.__name__)")
    assert (done.stdout, done.stderr) == ("on_cluster\n", "")
