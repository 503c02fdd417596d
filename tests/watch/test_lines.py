from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handfarm.core.errors import HandfarmError
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import load_recipe
from handfarm.watch.files import saved
from handfarm.watch.lines import place_of

RECIPE = Path("my recipe.toml")
# Each line that has a mistake ends in "#!".
CASES = {
    "a word": '[postures.a]\nindex = "bent"\n[postures.b]\nmiddle = "bent"\nindex = "strait" #!',
    "a key": '[postures.a]\nindex = "bent"\n\n# indx\nindx = "bent" #!',
    "several": '[views]\ntilt = 400 #!\n[postures.a]\nring = "x" #!\n[gestures.g]\npath = "lft" #!',
    "case and quotes": '[Postures."Grüß Gott"]\nRing = "bent"\nINDEX = "Strait" #!',
    "an inline table": '[postures]\na = { index = "bent" }\nb = { index = "no" } #!\nc = {}',
    "a table of its own": "[postures.a]\n[postures.a.index]\nmcp = 5\npip = [9, 1] #!",
    "dotted keys": "[postures.a]\nindex.pip = 20\nindex.mcp = 200 #!",
    "a long list": '[gestures.g]\npath = [\n"left",\n"rihgt", #!\n"up",\n]',
    "a variant's word": '[[postures.a]]\npalm = "up"\n[[postures.a]]\npalm = "oop" #!',
    "a variant's limit": "[[postures.a]]\nring = {mcp = 5}\n[[postures.a]]\nring = {mcp = 200} #!",
    "a conflict": '[[postures.a]]\npalm = "up"\n[[postures.a]]\npalm = "up" #!\npointing = "up"',
    "out of reach": '[[postures.a]]\n[[postures.a]] #!\nring = "straight"\nthumb.touches = "ring"',
    "syntax": "[postures.a]\nindex = straight #!\n[postures.b]",
    "an open list": '[gestures.g]\npath = ["left", #!\n',
    "a missing posture": '[postures.a]\n[gestures.g]\npath = "up"\nposture = "b" #!',
    "a pair": '[postures.a]\n[pairs.p]\nfirst = "a"\nsecond = "b" #!',
    "a section": "[postures.a]\n[view] #!\ntilt = 10",
    "a name": "[postures.a]\n[postures.none] #!",
    "an include": '# a\ninclude = [\n"asl",\n"folder/gone.toml", #!\n]',
    "a file": '[postures.a]\n[hands]\nside = "left"\nmesh = "gone.glb" #!',
}


def placed(folder):
    with chdir(folder), pytest.raises(HandfarmError) as caught:
        texts = saved(RECIPE).texts
        HandSampler(load_recipe(RECIPE)).check()
    with chdir(folder):
        return [place_of(message, RECIPE, texts) for message in caught.value.args]


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_mistake_is_put_at_its_line(text, encoding, newline, tmp_path):
    (tmp_path / RECIPE).write_text(text, encoding, newline=newline)
    marked = [k for k, line in enumerate(text.split("\n"), 1) if line.endswith("#!")]
    assert sorted(place.line for place in placed(tmp_path)) == marked


@pytest.mark.parametrize("words", ['ring = "no"', 'ring = "straight"\nthumb.touches = "ring"'])
def test_a_mistake_in_an_included_recipe_is_put_there(words, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / RECIPE).write_text('include = "more/a.toml"\n[postures.b]')
    (tmp_path / "more/a.toml").write_text(f"[postures.c]\n[postures.a]\n{words}")
    ((file, line, text),) = placed(tmp_path)
    assert file == Path("more/a.toml") and line in (2, 3) and text.startswith('posture "a"')


def test_a_mistake_of_the_whole_file_has_no_line(tmp_path):
    (tmp_path / RECIPE).write_text("[views]\ntilt = 10")
    ((_, line, text),) = placed(tmp_path)
    assert line is None and text.startswith("has no postures")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(CASES.values())), st.integers(0, 80), st.text("[]\"'=.#{}a\n", max_size=4)
)
def test_half_typed_text_gives_a_line_that_exists_or_none(text, at, typed):
    text = text[:at] + typed + text[at:]
    for said in ', posture "a": index = "x" is wrong.', ": views.tilt = 4: wrong.":
        line = place_of(f"{RECIPE}{said}", RECIPE, {RECIPE: text}).line
        assert line is None or 1 <= line <= text.count("\n") + 1
