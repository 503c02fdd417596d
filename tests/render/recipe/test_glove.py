import json
import logging

import numpy as np
import pytest

from handfarm.core.draws import Draws
from handfarm.core.errors import HandfarmError
from handfarm.handmodel import skeleton as sk
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.recipe.glove import COLUMNS, MAX_MB, read_glove

CLEAN = "index_mcp,index_pip,middle_mcp\n10.5,40,-3\n20,50.5,4\n"
CLEAN_ROWS = [
    {"index": {"mcp": 10.5, "pip": 40}, "middle": {"mcp": -3}},
    {"index": {"mcp": 20, "pip": 50.5}, "middle": {"mcp": 4}},
]
# The thumb's base is pressed into closed fingers, further than contact can undo.
THROUGH = [48, -38, 8, -18, 22, -22, 90, 13, 72, -10, 90, -15, -5, 68, 89, 4, 64, 38, 0, 30, -5, 80]


def table(names, rows):
    return "\n".join(",".join(map(str, row)) for row in [names, *rows])


@pytest.fixture
def load(tmp_path):
    def load(text, keys="", name="take.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "mine.toml").write_text(f'[postures.p]\nglove = "{name}"\n{keys}', "utf-8")
        return load_recipe(tmp_path / "mine.toml")

    return load


def rows_of(recipe):
    return recipe.to_dict()["postures"]["p"]


def drawn(recipe, names, count=600):
    indices, sampler = np.arange(count), HandSampler(recipe)
    sampler.check()
    hands = sampler.draw(Draws.of(1, indices), indices, np.tile([0.0, 0, 600], (count, 1)))
    return np.degrees(hands.angles[:, [sk.ANGLE[name] for name in names]])


@pytest.mark.slow
def test_drawn_hands_have_the_recorded_angles(load):
    thumb = {"cmc": -10, "abduction": -15, "twist": 0, "spread": 5, "mcp": 10, "ip": 20}
    means = {f"thumb_{joint}": degrees for joint, degrees in thumb.items()}
    for finger, spread, pip in zip(sk.FINGERS, (10, 0, -8, -18), (20, 35, 50, 65), strict=True):
        means |= {f"{finger}_mcp": 20, f"{finger}_pip": pip, f"{finger}_spread": spread}
    rng = np.random.default_rng(0)
    closing = rng.normal(0, 6, (2000, 1)) * [name.endswith("pip") for name in means]
    rows = list(means.values()) + closing + rng.normal(0, 1.5, closing.shape)
    recipe = load(table(means, rows))
    assert len(recipe.postures["p"]) == 12
    angles = drawn(recipe, [*means, "ring_dip"])
    assert angles[:, :-1].mean(axis=0) == pytest.approx(rows.mean(axis=0), abs=2)
    assert 5 < angles[:, list(means).index("ring_pip")].std() < 9
    assert angles[:, -1].mean() == pytest.approx(2 / 3 * 50, abs=2)


def test_a_varied_recording_gets_the_variants_that_it_needs(load, caplog):
    caplog.set_level(logging.INFO, "handfarm")
    names = [f"{finger}_pip" for finger in sk.FINGERS[:3]]
    rows = np.random.default_rng(0).integers(0, 70, (1000, 3))
    kept = [[row[f]["pip"] for f in sk.FINGERS[:3]] for row in rows_of(load(table(names, rows)))]
    assert np.mean(abs(rows[:, None] - kept).max(axis=2).min(axis=1) <= 10) > 0.85
    assert f"{len(kept)} variants stand for its 1,000 rows" in caplog.text


def test_a_recording_of_all_kinds_of_poses_is_no_posture(load):
    low, high = np.degrees(sk.LIMITS[:, [sk.ANGLE[name] for name in COLUMNS]])
    with pytest.raises(HandfarmError, match="1,000 rows differ too much"):
        load(table(COLUMNS, np.random.default_rng(0).uniform(low, high, (1000, len(COLUMNS)))))


def test_the_most_typical_row_comes_first(load):
    assert rows_of(load("index_pip\n10\n70\n40"))[0] == {"index": {"pip": 40}}


def test_two_ways_of_forming_it_keep_their_shares_and_a_glitch_has_none(load):
    recipe = load(table(["index_pip"], [[10]] * 300 + [[105]] + [[60]] * 100))
    assert sorted(row["index"]["pip"] for row in rows_of(recipe)) == [10] * 9 + [60] * 3


@pytest.mark.parametrize("seed", range(8))
def test_any_recording_gives_a_few_of_its_own_rows_that_hands_can_form(load, seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(COLUMNS, rng.integers(2, len(COLUMNS) + 1), replace=False).tolist()
    low, high = np.degrees(sk.LIMITS[:, [sk.ANGLE[name] for name in names]]).round()
    poses = rng.integers(low - 10, high + 10, (rng.integers(6, 13), len(names)))
    rows = poses.repeat(rng.integers(1, 30), axis=0)
    recipe = load(table(names, rows), 'thumb = "out"' * ("thumb" not in "".join(names)))
    assert 1 <= len(recipe.postures["p"]) <= 12
    for variant in recipe.postures["p"]:
        kept = [variant.degrees()[name][0] for name in names]
        assert kept in np.clip(rows, low, high).tolist()
    drawn(recipe, names, 48)


def test_rows_whose_fingers_pass_through_each_other_are_left_out(load):
    recipe = load(table(COLUMNS, [THROUGH] * 180 + [[0] * len(COLUMNS)] * 20))
    assert {row["thumb"]["cmc"] for row in rows_of(recipe)} == {0}
    drawn(recipe, COLUMNS, 48)
    with pytest.raises(HandfarmError, match=r"take\.csv.*pass through"):
        load(table(COLUMNS, [THROUGH]))


def test_the_recipe_keeps_other_keys_and_does_not_need_the_file_again(load, tmp_path):
    keys = {"thumb": "out", "ring": "straight", "palm": "away", "tilt": 10}
    recipe = load(CLEAN, "\n".join(f"{k} = {json.dumps(v)}" for k, v in keys.items()), "握る ü.csv")
    assert rows_of(recipe) == [row | keys for row in CLEAN_ROWS]
    (tmp_path / "握る ü.csv").unlink()
    assert Recipe.from_dict(json.loads(json.dumps(recipe.to_dict()))) == recipe


def test_an_included_recipe_finds_its_recording_beside_itself(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.csv").write_text(CLEAN)
    (tmp_path / "sub/in.toml").write_text('[[postures.p]]\nGlove = "a.csv"\n[[postures.p]]')
    (tmp_path / "out.toml").write_text('include = "sub/in.toml"')
    assert rows_of(load_recipe(tmp_path / "out.toml")) == [*CLEAN_ROWS, {}]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.upper().replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("10.5", '"10,5"').replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("\n", ",\n\n,,,\n"),
        CLEAN.replace("index_mcp", "Index MCP (deg)"),
        CLEAN.replace("\n", "\ndeg,[°],(Degrees)\n", 1),
        "time,index_mcp,index_pip,middle_mcp\ns,deg,rad,deg\n0,10.5,0.698,-3\n1,20,0.8814,4",
        "Take 3, right hand\n\n" + CLEAN,
        ",Time (s),middle_mcp,wrist_flexion,index_pip,index_mcp,ring_cup\n"
        "0,12:00:00,-3,900,40,10.5,\n1,12:00:01,4,900,50.5,20,\n",
    ],
)
def test_files_as_people_save_them(load, text):
    assert rows_of(load(text)) == CLEAN_ROWS


def test_readings_just_past_a_limit_are_clipped_and_a_flat_finger_is_not_radians(load):
    assert rows_of(load("index_mcp,index_pip\n-38,121")) == [{"index": {"mcp": -30, "pip": 110}}]
    assert rows_of(load("index_mcp,index_pip\n0,1")) == [{"index": {"mcp": 0, "pip": 1}}]


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("", "", ["header", "index_mcp"]),
        ("10,20\n30,40", "", ["header", "index_mcp"]),
        ("index_mcp\n\n", "", ["no angles"]),
        ("index_mcp,index_pipp\n10,20", "", ["index_pipp", "index_pip,", "thumb_ip"]),
        ("index_mcp,Index_MCP\n10,20", "", ["index_mcp", "twice"]),
        (CLEAN + "\n10,131,0", "", ["row 5", "index_pip", "110"]),
        ("index_mcp,index_pip\n512,730", "", ["row 2", "index_mcp", "raw sensor counts"]),
        ("index_mcp,index_pip\n0.52,1.57", "", ["radians"]),
        (CLEAN.replace("\n", "\ndeg,mV,deg\n", 1), "", ["row 2", "degrees"]),
        (CLEAN + "10,,0", "", ["row 4", "index_pip", "not a number"]),
        (CLEAN + "10,nan,0", "", ["row 4", "index_pip", "not a number"]),
        (CLEAN + '10,"4\n0",0', "", ["index_pip", "not a number"]),
        (CLEAN + "10,20", "", ["row 4", "header"]),
        (CLEAN.replace(".", ","), "", ["row 2", "decimal commas"]),
        (CLEAN.replace("40", "40°").encode("cp1252"), "", ["UTF-8"]),
        (CLEAN, 'Index = "bent"', ["Index", "bent", "index_mcp and index_pip"]),
    ],
)
def test_a_wrong_recording_is_refused_in_one_line(load, text, keys, words):
    with pytest.raises(HandfarmError) as caught:
        load(text, keys)
    message = str(caught.value)
    assert all(word in message for word in ["mine.toml", "take.csv", *words]), message
    assert "\n" not in message


def test_a_file_past_the_size_limit_is_refused_unread(load):
    with pytest.raises(HandfarmError, match="over 10 MB"):
        load(b"\xff" * ((MAX_MB << 20) + 1))


@pytest.mark.parametrize(
    ("posture", "words"),
    [
        ({"glove": "absent.csv"}, "absent.csv: no such file"),
        ({"glove": ["a.csv"]}, "one file"),
        ({"thumb": "tucked"}, 'tucked = "middle"'),
        ({"thumb": "touches"}, 'touches = "index"'),
    ],
)
def test_a_wrong_key_shows_the_right_form(posture, words):
    with pytest.raises(HandfarmError, match=words):
        Recipe.from_dict({"postures": {"p": posture}})


def test_a_spreadsheets_summary_row_is_no_sample(tmp_path):
    (tmp_path / "a.csv").write_text("time,index_mcp,index_pip\n0.1,31,48\n0.2,32,48\nTotal,63,96\n")
    with pytest.raises(HandfarmError, match=r"row 4: 'Total'.*Delete"):
        read_glove(tmp_path / "a.csv", "a.csv")
