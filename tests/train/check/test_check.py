import json

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import euclidean_distances
from typer.testing import CliRunner

from handfarm.cli.main import app
from handfarm.core.errors import HandfarmError
from handfarm.render.hands import HandSampler
from handfarm.render.recipe import Recipe
from handfarm.train.check.confusion import error, margins
from handfarm.train.check.run import check

pytestmark = pytest.mark.slow

TWO = {"index": "straight", "middle": "straight", "spread": "apart"}
OPEN = dict.fromkeys(("index", "middle", "ring", "little"), "straight")


def checked(postures, **sections):
    return check(Recipe.from_dict({"postures": postures, **sections}))


def cured(postures, suggestion):
    lists = {name: own if isinstance(own, list) else [own] for name, own in postures.items()}
    return lists | {
        name: [
            table | suggestion.change
            for k, table in enumerate(lists[name], 1)
            if k not in suggestion.drop
        ]
        for name in suggestion.postures
    }


def test_margins_are_those_of_refitting_without_each_point():
    points, sides = np.random.default_rng(0).normal(size=(24, 3)), np.repeat([1, -1], 12)
    squares = euclidean_distances(points, squared=True)
    kernel, expected = np.exp(-squares / squares.mean()) + 1, []
    for i in range(len(points)):
        rest = np.arange(len(points)) != i
        fit = KernelRidge(alpha=0.5, kernel="precomputed").fit(kernel[rest][:, rest], sides[rest])
        expected.append(sides[i] * fit.predict(kernel[None, i, rest])[0])
    assert margins(points[:12], points[12:]).ravel() == pytest.approx(expected)


def test_the_error_of_two_normal_clouds_is_near_the_closed_form():
    first, second = np.random.default_rng(1).normal(size=(2, 500, 8))
    second[:, 0] += 2 * 1.2816  # Each then has a tenth beyond the midpoint.
    assert error(margins(first, second)) == pytest.approx(0.1, abs=0.025)


def test_letters_and_digits_clash_where_their_shapes_are_the_same():
    flagged = set(check(Recipe.from_dict({"include": ["asl", "asl-digits"]})).confusable)
    same = {("0", "o"), ("2", "v"), ("6", "w"), ("9", "f")}
    alike = {tuple(pair) for pair in ("kp", "1d", "co", "0c", "mn", "nt", "ru", "em")}
    assert same <= flagged <= same | alike


def test_each_suggestion_suggestions_and_direction_alone_separates():
    postures = {
        "victory": TWO,
        "two": [TWO | {"palm": "away"}, TWO],
        "down": TWO | {"pointing": "down"},
    }
    findings = checked(postures)
    assert findings.confusable == [("two", "victory")]
    (pair,) = findings.pairs
    assert 0.15 < pair.error < 0.4 and not pair.hidden
    assert str(pair.suggestions[0]) == 'drop variant 2 of "two"' and len(pair.suggestions) > 1
    for suggestion in pair.suggestions:
        assert (
            str(suggestion) in str(findings) and not checked(cured(postures, suggestion)).confusable
        )


def test_a_difference_that_the_view_hides_asks_for_another_view():
    ring = OPEN | {"thumb": {"cmc": 25, "abduction": -25, "mcp": 50, "ip": 70}, "palm": "away"}
    postures = {"folded": ring, "forward": ring | {"thumb": {"cmc": 36, "abduction": 5, "mcp": 20}}}
    (pair,) = checked(postures, views={"tilt": 10}).pairs
    assert pair.hidden and pair.error > 0.05
    assert str(pair.suggestions[0]) == 'give "forward" and "folded" palm = "camera"'


def test_findings_depend_on_neither_threads_nor_order():
    postures = {"fist": {}, "also": {"thumb": "across"}}
    one = check(Recipe.from_dict({"postures": postures}), jobs=1)
    assert one.to_json() == check(one.recipe, jobs=3).to_json()
    assert checked(dict(reversed(postures.items()))).pairs[0].error == one.pairs[0].error > 0.35


def test_the_command_lists_an_unreachable_variant_with_suggestions_and_fails(tmp_path):
    pinch = {"index": "straight", "thumb": {"touches": "index"}}
    path = tmp_path / "mine.toml"
    path.write_text(
        '[[postures.pinch]]\n[[postures.pinch]]\nindex = "straight"\nthumb.touches = "index"'
    )
    result = CliRunner().invoke(app, ["check", str(path), "--json"])
    assert isinstance(result.exception, HandfarmError) and '"pinch"' in str(result.exception)
    printed = json.loads(result.stdout)
    (found,) = printed["unreachable"]
    assert (printed["confusable"], found["posture"], found["variant"]) == ([], "pinch", 2)
    assert [list(suggestion["change"]) for suggestion in found["cures"]] == [["index"]]
    for suggestion in found["cures"]:
        assert HandSampler(
            Recipe.from_dict({"postures": {"a": pinch | suggestion["change"]}})
        ).possible()


def test_unlabelled_poses_cannot_be_checked():
    with pytest.raises(HandfarmError, match="free: its poses are unlabelled"):
        check("free")


def test_changes_are_tried_for_the_worst_pairs_and_the_rest_are_listed():
    findings = checked({name: {"index": "straight"} for name in "abcdef"})
    assert len(findings.confusable) == 15
    assert [bool(pair.suggestions) for pair in findings.pairs[10:]] == [False] * 5
    assert all(pair.suggestions for pair in findings.pairs[:10])
    (rest,) = (line for line in str(findings).splitlines() if line.startswith("Also confusable"))
    assert rest.count("%") == 5
