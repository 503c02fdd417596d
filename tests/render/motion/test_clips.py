import numpy as np
import pytest
from PIL import Image

from handfarm.core.errors import HandfarmError
from handfarm.render.motion.clips import CLIP_FPS, CLIP_S, clips_of
from handfarm.render.motion.faults import tracked_streams
from handfarm.render.motion.preview import write_animation
from handfarm.render.recipe import Recipe


def recipe_of(side="either", **words):
    return Recipe.from_dict({"gestures": {"g": words}, "hands": {"side": side}})


def performances(recipe, count=24):
    """The (frames, 21, 3) joints of each gesture that was seen from its start to its end."""
    clips = clips_of(recipe, 3, range(count))
    for joints, spans in zip(clips.joints.astype(float), clips.spans, strict=True):
        for number, start_s, _, end_s, _ in spans:
            part = joints[round(start_s * CLIP_FPS) : round(end_s * CLIP_FPS) + 1]
            if number >= 0 and end_s < CLIP_S and not np.isnan(part).any():
                yield part


def test_a_clip_depends_on_its_seed_and_index_alone():
    recipe = recipe_of(path="left")
    many, one, other = (
        clips_of(recipe, *which) for which in ((1, range(4)), (1, range(3, 4)), (2, range(3, 4)))
    )
    assert np.array_equal(many.joints[3:], one.joints, equal_nan=True)
    assert np.array_equal(many.spans[3:], one.spans)
    assert not np.array_equal(one.joints, other.joints, equal_nan=True)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("path", "axis", "sign"), [("left", 0, 1), ("up", 1, -1), ("forward", 2, -1)]
)
def test_strokes_go_the_way_the_person_sees_them(side, path, axis, sign):
    moves = np.array([j[-1, 8] - j[0, 8] for j in performances(recipe_of(side, path=path))])
    assert len(moves) > 20 and (sign * moves[:, axis] > 0).all()
    assert np.abs(np.median(moves, axis=0)).argmax() == axis


def test_a_left_hand_mirrors_a_gesture_only_if_told_to():
    moves = [
        j[-1, 8, 0] - j[0, 8, 0] for j in performances(recipe_of("left", path="left", mirror=True))
    ]
    assert max(moves) < 0


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_clockwise_circle_passes_its_top_towards_the_persons_right(side):
    across = []
    for joints in performances(recipe_of(side, path="clockwise")):
        top = np.clip(joints[:, 8, 1].argmin(), 2, len(joints) - 3)
        across.append(joints[top + 2, 8, 0] - joints[top - 2, 8, 0])
    assert np.mean(np.array(across) < 0) > 0.9


def test_sizes_and_times_can_be_narrowed():
    made = list(performances(recipe_of(path="left", size_mm=[90, 110], seconds=1)))
    assert 75 < np.median([np.ptp(joints[:, 8, 0]) for joints in made]) < 120
    assert all(0.7 < len(joints) / CLIP_FPS < 1.15 for joints in made)


def test_bones_keep_their_length():
    joints = next(performances(recipe_of(twist="clockwise")))
    assert np.ptp(np.linalg.norm(joints[:, 6] - joints[:, 5], axis=1)) < 1.5  # Stored as float16.


def test_trackers_differ_in_rate_units_and_joints():
    streams = tracked_streams(clips_of(recipe_of(path="up"), 0, range(40)), 0, np.arange(40))
    assert {stream.in_pixels for stream in streams} == {False, True}
    assert {np.isnan(stream.joints[:, 0]).all() for stream in streams} == {False, True}
    rates = [1 / np.diff(stream.times).mean() for stream in streams]
    assert min(rates) < 16 and max(rates) > 28


def test_each_visit_of_a_hand_is_a_stream_with_its_own_gestures():
    clips = clips_of(recipe_of(path="up"), 0, range(20))
    streams = tracked_streams(clips, 0, np.arange(20))
    assert len(streams) > len(clips)
    assert 0.9 < sum(len(s.spans) for s in streams) / (clips.spans[..., 0] >= 0).sum() <= 1
    for stream in streams:
        seen = stream.times[~np.isnan(stream.joints[..., 0]).all(axis=1)]
        assert np.diff(seen).max() < 0.9 and (stream.spans[:, 1] < stream.times[-1]).all()


def test_an_impossible_posture_names_its_gesture():
    straight = {"little": "straight", "thumb": {"touches": "little", "cmc": -30, "mcp": -10}}
    with pytest.raises(HandfarmError, match='gesture "g"'):
        clips_of(recipe_of(path="up", posture=straight), 0, range(1))


def test_an_animation_replaces_only_an_animation_of_ours(tmp_path):
    for _ in range(2):
        write_animation(recipe_of(path="left"), tmp_path / "ours.gif", 64)
    with Image.open(tmp_path / "ours.gif") as animation:
        assert animation.n_frames > 5
    Image.new("L", (4, 4)).save(tmp_path / "theirs.gif")
    with pytest.raises(HandfarmError):
        write_animation(recipe_of(path="left"), tmp_path / "theirs.gif", 64)
