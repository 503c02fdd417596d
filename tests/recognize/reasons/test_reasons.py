import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from support.postures import OPEN, POSTURES
from support.streams import posed

from handfarm.api import JointFrame, Recipe, Recognizer, TrackedHand
from handfarm.core.transforms import MIRROR, mirrored, rotation_about
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.kinematics import reference_joints
from handfarm.recognize.files import Answer
from handfarm.recognize.hand import Hand, Naming
from handfarm.recognize.overlay import draw_overlay
from handfarm.recognize.reasons.rules import Rules
from handfarm.recognize.reasons.shown import Shown

FACING = np.diag([1.0, -1, -1])
FLAT = OPEN | {"thumb": "any"}


def rules_of(postures, **more):
    return Rules(0.5, recipe=Recipe.from_dict({"postures": postures}).to_dict(), **more)


def rejected(rules, turn=FACING, left=False, candidates=(("p", 0.1),), **degrees):
    """The reference hand, flat but for these angles."""
    angles = dict.fromkeys(sk.ANGLES, 0.0) | degrees
    joints = reference_joints(np.radians([list(angles.values())]))[0] @ turn.T + [0, 0, 500]
    return Hand(
        None, list(candidates), 0.1, joints[0], mirrored(turn, left), "left" if left else "right",
        joints * MIRROR if left else joints, angles, rules=rules,
    )  # fmt: skip


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize(
    ("table", "hand", "reason"),
    [
        (FLAT, {"middle_pip": 70}, "middle: middle joint 70°, but `straight` is -5° to 14°"),
        (FLAT | {"ring": {"mcp": [40, 60]}}, {}, "ring: knuckle 0°, but the recipe has 40° to 60°"),
        (FLAT, {"index_spread": 18}, "index: spread 18°, but `together` is -8° to 0°"),
        (FLAT | {"wrist": "flexed"}, {}, "wrist: flexion 0°, but `flexed` is 35° to 75°"),
        (FLAT | {"palm": "away"}, {}, "palm: `camera`, but the recipe has `away`"),
        (FLAT | {"pointing": "down"}, {}, "pointing: `up`, but the recipe has `down`"),
        (
            FLAT | {"tilt": 10},
            {"turn": rotation_about(2, np.radians(30)) @ FACING},
            "direction: turned 30° in roll, but `tilt` is 10°",
        ),
        ([{}, FLAT], {"ring_mcp": 60}, "ring: knuckle 60°, but `straight` is -14° to 22°"),
    ],
)
def test_one_difference_is_told_in_the_recipes_terms(table, hand, reason, left):
    assert rejected(rules_of({"p": table}), left=left, **hand).reasons == [reason]


def test_a_thumb_is_told_by_its_distance_and_the_largest_difference_comes_first():
    table = OPEN | {"index": "curved", "thumb": {"touches": "index"}}
    hand = rejected(rules_of({"p": table}), index_mcp=20, index_pip=40, index_dip=20, ring_pip=35)
    thumb, ring = hand.reasons
    apart = np.linalg.norm(hand.joints_mm[4] - hand.joints_mm[8]) - sk.RADII_MM[:2, 3].sum()
    (told,) = re.fullmatch(r"thumb: (\d+) mm from the index finger, .*touches.*", thumb).groups()
    assert int(told) == pytest.approx(apart, abs=3) and ring.startswith("ring")


def test_what_no_angle_explains():
    rules = rules_of({"p": FLAT, "q": FLAT})
    assert "within the range" in rejected(rules).reasons[0]
    assert "`q`" in rejected(rules, candidates=[("p", 0.3), ("q", 0.29), ("r", 0.2)]).reasons[0]
    assert replace(rejected(rules), holding=True).reasons == ["it holds something"]
    assert "for the `left` hand" in rejected(replace(rules, side="left")).reasons[0]
    assert "has `left`" in rejected(rules_of({"p": FLAT | {"side": "left"}})).reasons[0]
    assert replace(rejected(rules), confidence=0.9).reasons == []  # It is waiting for its hold.
    for recipe in None, {"postures": {"p": 3}}, {"postures": {"p": [{"index": "gone"}]}}:
        assert "unlike" in rejected(Rules(0.5, recipe=recipe)).reasons[0]
    assert "unlike" in Naming(None, [("p", 0.1)], 0.1, rules=rules).reasons[0]


def test_hands_that_form_a_posture_do_not_differ_from_it_and_others_do():
    hands, rules, names = posed(150), rules_of(POSTURES), list(POSTURES)
    differs = np.zeros((len(hands.joints), len(names)), bool)
    for i, k in np.ndindex(differs.shape):
        shown = Shown(None, hands.rotation[i], hands.joints[i], None)
        differs[i, k] = "within" not in rules.reasons([(names[k], 0.0)], shown)[0]
    own = hands.posture[:, None] == np.arange(len(names))
    assert differs[own].mean() < 0.1 and differs[~own].mean() > 0.95


def test_a_rejected_hand_explains_itself_in_json_text_and_pictures(model_file, whole_frames):
    odd = POSTURES["five"] | {"middle": "hooked", "ring": "hooked", "thumb": "out"}
    (frame,), made = whole_frames([0], postures={"odd": odd})
    recognizer = Recognizer(model_file)
    for seen in JointFrame(0, (TrackedHand(made.hands[0].joints[0]),)), frame:
        (hand,) = pickle.loads(pickle.dumps(recognizer.recognize(seen)))
        told = hand.to_json()
        assert told["posture"] is None and told["confidence"] < told["threshold"]
        assert {reason.split(":")[0] for reason in told["reasons"][:2]} == {"middle", "ring"}
        line = str(Answer("f", [hand]))
        assert told["reasons"][0] in line and f"needs {told['threshold']:.2f}" in line
    silent = draw_overlay(frame, [replace(hand, confidence=1.0)])
    rows = np.flatnonzero((draw_overlay(frame, [hand]) != silent).any(axis=(1, 2)))
    assert len(rows) > 30 and rows.min() > len(silent) / 2
    assert recognizer.recognize(whole_frames([1])[0][0])[0].to_json()["reasons"] == []
