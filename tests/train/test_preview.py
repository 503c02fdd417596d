from dataclasses import replace

import cv2
import pytest
from support import RELEASED
from support.postures import POSTURES

from handfarm.api import HandfarmError, Model, Recipe, preview

TWO = Recipe.from_dict({"postures": {"fist": {}, "point": {"index": "straight"}}})


def drawn(source, folder, **options):
    return cv2.imread(str(preview(source, folder / "sheet.png", **options)[0]))


@pytest.mark.parametrize("size", [48, 301])
def test_each_row_has_two_grey_views_and_four_samples_of_the_chosen_size(size, tmp_path):
    sheet = drawn(TWO, tmp_path, size=size)
    assert sheet.shape == (2 * (size + 4), 6 * size + 8, 3)
    tiles = [sheet[2 : 2 + size, 4 + k * size :][:, :size] for k in range(6)]
    assert [bool((tile[..., 0] == tile[..., 2]).all()) for tile in tiles] == [True] * 2 + [
        False
    ] * 4
    assert tiles[0].max() > 200 < tiles[1].max() and (tiles[0] != tiles[1]).mean() > 0.05


def test_a_gesture_is_drawn_and_played_at_the_chosen_size(tmp_path):
    recipe = Recipe.from_dict({"gestures": {"next": {"path": "left"}}})
    files = preview(recipe, tmp_path / "a.png", size=100)
    assert [cv2.imread(str(file)).shape[0] for file in files] == [102, 102]


@pytest.mark.parametrize("size", [0, 47, 1025, 2.5, True])
def test_a_bad_size_is_refused(size, tmp_path):
    with pytest.raises(HandfarmError, match=r"`size=` is .* 48 to 1,024"):
        drawn(TWO, tmp_path, size=size)


def test_a_sheet_too_large_to_open_is_refused_with_the_size_that_fits(tmp_path):
    many = Recipe.from_dict({"postures": {f"p{k}": {} for k in range(200)}})
    with pytest.raises(HandfarmError, match="48 to 258"):
        drawn(many, tmp_path, size=1000)


def test_a_model_is_drawn_as_its_recipe_is_whatever_its_name(model_file, tmp_path):
    expected = drawn(Recipe.from_dict({"postures": POSTURES}), tmp_path, size=48)
    (renamed := tmp_path / "current").write_bytes(model_file.read_bytes())
    for source in renamed, Model.load(model_file):
        assert (drawn(source, tmp_path, size=48) == expected).all()


def test_a_model_without_its_recipe_or_its_mesh_shows_its_own_pictures(model_file, tmp_path):
    model, mesh = Model.load(model_file), {"path": "/gone/hand.glb", "sha256": "0" * 64}
    recipe = model.provenance["recipe"]
    for stored in None, recipe | {"hands": recipe["hands"] | {"mesh": mesh}}:
        bare = replace(model, provenance=model.provenance | {"recipe": stored})
        sheet = drawn(bare, tmp_path, size=(size := model.icons.shape[1]))
        assert sheet.shape == (5 * (size + 4), 2 * size + 8, 3)
        assert (sheet[2 : size // 2, 4 : 4 + size, 0] == model.icons[0, : size // 2 - 2]).all()
    with pytest.raises(HandfarmError, match="no labels"):
        drawn(bare, tmp_path, labels=True)


def test_a_released_model_is_drawn(tmp_path):
    model = Model.load(path := RELEASED / "0.1.0/default.model")
    assert drawn(path, tmp_path, size=48).shape == (len(model.postures) * 52, 6 * 48 + 8, 3)


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"PK", "not a model")])
def test_a_bad_model_is_named_as_one(content, cause, tmp_path):
    if content:
        (tmp_path / "a.model").write_bytes(content)
    with pytest.raises(HandfarmError, match=cause):
        drawn(tmp_path / "a.model", tmp_path)
