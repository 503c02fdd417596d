"""Whatever a recipe, glove table, camera file or RIG holds, it is read or refused in one line."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from handfarm.core.errors import HandfarmError
from handfarm.core.frames.cameras.file import read_camera_file
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.recipe.glove import read_glove
from handfarm.rig.rig_file import read_rig

LENS = {"width": 640, "height": 480, "fx": 500, "fy": 500, "cx": 320, "distortion": [0.1, 0, 0, 0]}
RIG = {
    "version": 1,
    "camera": LENS,
    "projector": LENS,
    "projector_from_camera": {"rotation": np.eye(3).tolist(), "translation_mm": [100, 0, 0]},
    "pattern": {"colours": "RGBRBGRG", "first_column": 5, "pitch": 9, "gaps": True},
}
RECIPE = {
    "include": ["asl-digits"],
    "postures": {
        "a": {"index": {"mcp": [0, 9], "spread": 3}, "thumb": {"touches": "ring", "at": "nail"}},
        "b": [{"ring": "bent", "palm": "away", "pointing": "side", "thumb_edge": "up", "tilt": 9}],
    },
    "camera": {"frames": "crop", "width": 64, "focal": [200, 300]},
    "sensor": {"model": ["ideal"]},
    "hands": {"side": "left", "vary": True, "length_mm": 170, "perturbations": 2},
    "views": {"tilt": 5, "distance_mm": [400, 500], "sphere": 3},
}
CAMERA = LENS | {"intrinsic": {"K": [[9e2, 0, 3], [0, 9e2, 2], [0, 0, 1]], "D": {"data": [1] * 4}}}
TEXTS = {
    "a.toml": 'include = "asl-digits"\n[[postures."a"]]\nindex = { mcp = [1, 2.5] }\nthumb = "out"',
    "a.csv": "time;Index MCP (deg);index_pip\n0,1;30,5;40\n\n0,2;31;42\n",
    "a.json": json.dumps(LENS),
    "a.yaml": "%YAML:1.0\n---\ncamera_matrix: !!m\n data: [50., 0, 3, 0, 50, 2, 0, 0, 1]\nd: &a []",
    "a.xml": '<?xml version="1.0"?><s><K><data>50 0 3 0 50 2 0 0 1</data></K><width>9</width></s>',
    "a.txt": "# K\n5e2 0 300\n0 510 200\n0, 0, 1\n",
    "a.rig": json.dumps(RIG),
}
READERS = {"toml": load_recipe, "csv": lambda path: read_glove(path, path.name), "rig": read_rig}

fuzz = settings(
    max_examples=60, derandomize=True, database=None, deadline=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
ODD = [10**400, -1, 0, 1e308, 1e-320, "", "any", "\0", "a\nb", "\ud800", "x" * 300, "..", [], {}]
values = st.recursive(
    st.sampled_from(ODD) | st.none() | st.booleans() | st.floats() | st.integers(-9, 999),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["mcp", "glove", "data", "", "a\nb"]), inner, max_size=2)
    ),
    max_leaves=4,
)
SIGNS = [*"[]{}\"'=:,;.#&*!<>-\\\n\r\t\0 ", "\x85", "\u2028", "9" * 5000, "nan", "1e999", "%YAML"]
pieces = st.binary(max_size=3) | st.sampled_from(SIGNS).map(str.encode)


def refusal(read, *arguments):
    try:
        read(*arguments)
    except HandfarmError as error:
        assert all("\n" not in mistake and len(mistake) < 2000 for mistake in error.args)
        return str(error)


def read(path):
    return READERS.get(path.suffix[1:], read_camera_file)(path)


def mutated(data, tree):
    """The tree with one of its values, at any depth, replaced."""
    if not isinstance(tree, dict | list) or not data.draw(st.integers(0, 7)):
        return data.draw(values)
    copy = tree.copy()
    key = data.draw(st.sampled_from(list(tree) if isinstance(tree, dict) else range(len(tree))))
    copy[key] = mutated(data, tree[key])
    return copy


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TEXTS)
@fuzz
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), pieces), max_size=3))
def test_mistyped_text(tmp_path, name, edits):
    content = bytearray(TEXTS[name].encode())
    for share, cut, piece in edits:
        start = int(share * len(content))
        content[start : start + cut] = piece
    (tmp_path / name).write_bytes(content)
    assert refusal(read, tmp_path / name) is None or edits


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "tree"), [("a.json", CAMERA), ("a.json", LENS), ("a.rig", RIG)])
@fuzz
@given(data=st.data())
def test_json_with_a_wrong_value(tmp_path, name, tree, data):
    (tmp_path / name).write_text(json.dumps(mutated(data, tree)))
    assert name in (refusal(read, tmp_path / name) or name)


@pytest.mark.filterwarnings("error")
@fuzz
@given(data=st.data())
def test_a_recipe_with_a_wrong_value(data):
    assert "mine" in (refusal(Recipe.from_dict, mutated(data, RECIPE), "mine") or "mine")


@pytest.mark.parametrize("wrong", [{"camera": {"frames": "\ud800"}}, {"include": "a\nb"}])
def test_what_longer_fuzzing_found(wrong):
    assert refusal(Recipe.from_dict, RECIPE | wrong, "mine").startswith("mine")


LAUGHS = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30))
ENTITIES = "".join(f'<!ENTITY a{i + 1} "{f"&a{i};" * 9}">' for i in range(30))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.toml", lambda: "#" * 2**21, "1 MB"),
        ("a.toml", lambda: "[postures]\n" + "".join(f"{i}={{}}\n" for i in range(9000)), "2000"),
        ("a.toml", lambda: "[[postures.a]]\n" * 2001, "2000"),
        ("a.toml", lambda: f"include = {['asl'] * 101}", "100 files"),
        ("a.toml", lambda: f"include = '{'a' * 5000}'", "no such recipe"),
        ("a.toml", lambda: f"[postures.{'a' * 5000}]", "100 printable"),
        ("a.toml", lambda: "a = " + "[" * 5000, "deep"),
        ("a.toml", lambda: "a" + ".a" * 100_000 + " = 1", "deep"),
        ("a.yaml", lambda: " " * 2**19, "256 kB"),
        ("a.json", lambda: " " * 2**23, "4096 kB"),
        ("a.json", lambda: "[" * 100_000, "deep"),
        ("a.yaml", lambda: "a: " + "- " * 5000, "YAML|deep"),
        ("a.yaml", lambda: LAUGHS + "camera_matrix: *a30", "nine numbers"),
        ("a.yaml", lambda: LAUGHS + TEXTS["a.yaml"][14:] + "\ndistortion_model: *a30", "model"),
        ("a.xml", lambda: f'<!DOCTYPE s [<!ENTITY a0 "a">{ENTITIES}]><s>&a30;</s>', "not XML"),
        ("a.rig", lambda: "[" * 100_000, "JSON"),
    ],
)
def test_past_a_limit_little_memory_is_used(tmp_path, name, make, cause):
    (tmp_path / name).write_text(make())
    tracemalloc.start()
    try:
        with pytest.raises(HandfarmError, match=f"{name}.*({cause})") as caught:
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 100 << 20 and len(str(caught.value)) < 900
    finally:
        tracemalloc.stop()


def test_includes_are_read_once_each_and_only_so_deep(tmp_path):
    for i in range(17):
        (tmp_path / f"{i}.toml").write_text(f"include = {[f'{i + 1}.toml'] * 9}")
    (tmp_path / "17.toml").write_text("[postures.fist]")
    assert load_recipe(tmp_path / "1.toml").names == ["fist"]
    assert "0.toml: includes go over 16 deep" in refusal(load_recipe, tmp_path / "0.toml")
