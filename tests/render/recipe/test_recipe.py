import json
import pickle

import joblib
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.render.recipe import BUILT_IN, Recipe, load_recipe

VICTORY = '[postures.victory]\nindex = "straight"\nmiddle = "straight"\nspread = "apart"\n'


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def refusal(path):
    with pytest.raises(HandfarmError) as caught:
        load_recipe(path)
    assert path.name in str(caught.value) and "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('index = "strait"', ["index", "strait", "straight", "bent", "curved", "hooked", "curled"]),
        ('pinky = "bent"', ["pinky", "little"]),
        ("index = 3", ["index", "straight"]),
        ("index = { mpc = 3 }", ["mpc", "mcp", "pip", "dip"]),
        ("index = { pip = 170 }", ["pip", "impossible", "110"]),
        ("index = { pip = nan }", ["pip", "number"]),
        ("index = { pip = [50, 20] }", ["pip", "least"]),
        ('thumb = "up"', ["across", "out", "alongside", "opposed"]),
        ('thumb = { touches = "thumb" }', ["touches", "index", "little"]),
        ('spread = "wide"', ["wide", "together", "apart"]),
        ('palm = "port"', ["camera", "away", "side", "left"]),
        ('palm = "up"\npointing = "up"', ["conflict"]),
        ('thumb_edge = "down"', ["pointing"]),
        ('index = "bent"\nIndex = "curled"', ["twice"]),
    ],
)
def test_a_wrong_posture_names_the_file_the_posture_and_the_choices(write, line, words):
    message = refusal(write(f"{VICTORY}[postures.ok]\n{line}"))
    assert all(word in message for word in ['posture "ok"', *words]), message


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("", "no postures"),
        ("[postures.a\n", "line 1"),
        ("[posture.a]", "postures"),
        ("postures = 3", "postures"),
        ('[postures]\na = "fist"', "table"),
        ("[postures.none]", "none"),
        ('[postures."caf\u00e9"]\n[postures."cafe\u0301"]', "twice"),
        ("free = true\n[postures.a]", "free"),
        ('[postures.a]\n[sensor]\nmodel = "lidar"', "time-of-flight"),
        ("[postures.a]\n[views]\ndistance_mm = [0.3, 1.5]", "distance_mm"),
        ("[postures.a]\n[camera]\nwidth = 0", "width"),
        ('include = "mine.toml"', "itself"),
        ('include = "als"', "asl"),
        ("[postures.a]\nindex = straight", "straight quotes"),
        ("[postures.a]\nindex = “straight”", "straight quotes"),
        ("[postures.peace sign]", "name with spaces"),
        ("[[postures.größe]]", "name with spaces"),
        ("[postures.a]\n[postures.a]", "double brackets"),
        ('[postures]\ninclude = ["asl"]', "above the first"),
        ('[postures.a]\n[views]\ninclude = "asl"', "above the first"),
        ('[[postures.a]]\ninclude = "asl"', "above the first"),
        ('[postures.a]\nInclude = "asl"', "above the first"),
    ],
)
def test_a_wrong_file_is_refused_in_one_line(write, text, word):
    assert word in refusal(write(text))


def test_a_missing_recipe_lists_the_built_in_ones(tmp_path):
    message = refusal(tmp_path / "absent.toml")
    assert all(name in message for name in ("asl", "asl-digits", "dgs", "everyday", "free"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VICTORY,
        VICTORY.replace("\n", "\r\n"),
        VICTORY.upper().replace("VICTORY", "victory"),
        VICTORY.replace('"apart"', '" Apart "'),
    ],
)
def test_byte_order_marks_line_ends_and_case_do_not_matter(write, text):
    assert load_recipe(write(text)).postures == load_recipe(write(VICTORY, "plain.toml")).postures


def test_names_keep_their_order_case_and_script(write):
    path = write(
        '[postures."グー"]\n[postures.Z]\n[postures."A\u0308"]\n[postures.z]', "hände.toml"
    )
    assert load_recipe(path).names == ["グー", "Z", "\u00c4", "z"]


def test_includes_are_sought_beside_the_file_and_yield_to_its_own_postures(write):
    write('include = "fists.toml"\n' + VICTORY, "more/signs.toml")
    write("[[postures.fist]]\n[[postures.fist]]\npalm = 'away'", "more/fists.toml")
    recipe = load_recipe(write('include = ["more/signs.toml", "asl-digits"]\n[postures.5]'))
    assert recipe.names == ["fist", "victory", *"0123456789"]
    assert len(recipe.postures["fist"]) == 2
    assert [variant.index for variant in recipe.postures["5"]] == ["curled"]


def test_includes_that_differ_on_a_posture_are_refused(write):
    write("[postures.victory]", "one.toml"), write(VICTORY, "two.toml")
    assert "victory" in refusal(write('include = ["one.toml", "two.toml"]'))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_recipe_survives_json(name):
    recipe = load_recipe(name)
    again = Recipe.from_dict(json.loads(json.dumps(recipe.to_dict())))
    assert again == recipe and again.names == recipe.names
    assert again.to_dict() == recipe.to_dict()


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_recipe_can_key_a_cache_however_it_was_made(name):
    recipe = load_recipe(name)
    for again in (pickle.loads(pickle.dumps(recipe)), Recipe.from_dict(recipe.to_dict(), name)):
        assert {recipe: "found"}[again] == "found" and again.to_dict() == recipe.to_dict()
        stated = [[v[0].model_fields_set for v in r.postures.values()] for r in (again, recipe)]
        assert stated[0] == stated[1]
        assert joblib.hash(again) == joblib.hash(recipe)


def test_recipes_that_draw_other_samples_are_other_keys():
    tables = [{"a": {}, "b": {}}, {"b": {}, "a": {}}, {"a": {}, "b": {"index": "bent"}}]
    recipes = [Recipe.from_dict({"postures": postures}) for postures in tables]
    recipes.append(Recipe.from_dict({"postures": tables[0], "scene": {"wall": 0}}))
    assert len(set(recipes)) == len(set(map(joblib.hash, recipes))) == 4


def test_a_posture_may_be_named_include(write):
    assert load_recipe(write('[postures.include]\nindex = "bent"')).names == ["include"]


def test_the_built_in_vocabularies():
    assert load_recipe("asl").names == list("abcdefghiklmnopqrstuvwxy")
    everyday = load_recipe("everyday").names
    assert len(everyday) >= 12 and "five" in everyday
    assert load_recipe("free").names == []


def test_a_posture_replaces_an_included_one_in_any_letter_case(write):
    mine = load_recipe(write('include = "everyday"\n[postures.FIST]\nthumb = "out"'))
    assert mine.names == [n.replace("fist", "FIST") for n in load_recipe("everyday").names]
    assert [variant.thumb for variant in mine.postures["FIST"]] == ["out"]
    write("[postures.a]\n[postures.A]", "both.toml")
    assert load_recipe(write('include = "both.toml"\n[postures.A]')).names == ["a", "A"]
