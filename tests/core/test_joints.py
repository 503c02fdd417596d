import io
import json
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handfarm.core.errors import HandfarmError
from handfarm.core.joints import MOST_LINE_LENGTH, is_joint_file, joint_rows, read_joints
from handfarm.handmodel.skeleton import POINTS_MM

JOINTS = (POINTS_MM[:21] + [0, 0, 500]).round(1)
ROWS = JOINTS.tolist()


def line(time_s=0.0, **hand):
    return json.dumps({"time_s": time_s, "hands": [hand or {"joints_mm": ROWS}]})


def test_a_line_gives_its_hands_and_other_lines_give_nothing():
    lines = [
        '{"event": "start", "posture": "five", "time_s": 9}',
        "",
        line(0.5, joints_mm=[None, [None] * 3, *ROWS[2:]], side="Left", score=1),
        {"time_s": 0.6, "hands": [{"joints_mm": None, "joints_px": JOINTS}]},
        {"time_s": 0.6, "hands": []},
    ]
    first, second, third = read_joints(lines)
    (hand,) = first.hands
    assert (first.time_s, hand.side, hand.in_pixels) == (0.5, "left", False)
    assert first.source == "the joint stream, line 3"
    assert joint_rows(hand.joints) == [None, None, *ROWS[2:]]
    assert second.hands[0].in_pixels and second.hands[0].side is None
    assert third.hands == () and third.error is None


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (line(1)[:-9], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1, 2]", "must be an object"),
        ('{"time_s": 1, "hands": 3}', "must be a list"),
        ('{"hands": []}', "time_s"),
        ('{"time_s": "1", "hands": []}', "time_s"),
        ('{"time_s": NaN, "hands": []}', "time_s"),
        (line(-1), "runs backwards, from 0 to -1"),
        (line(1, joints_mm=(JOINTS / 1000).tolist()), "metres. Multiply by 1000"),
        (line(1, joints_px=(JOINTS / 640).tolist()), "fractions of the image"),
        (line(1, joints_mm=ROWS[:5]), "too few joints: joints_mm lists 5"),
        (line(1, joints_mm=ROWS + ROWS[:5]), "too many joints"),
        (line(1, joints_mm=ROWS[:4] + [None] * 17), "too few joints: only 4"),
        (line(1, joints_px=JOINTS[:, :2].tolist()), "three numbers"),
        (line(1, joints_mm=[[1e999, 0, 0], *ROWS[1:]]), "too large"),
        (line(1, joints_mm=ROWS, side="both"), "side"),
        (line(1, side="left"), "no joints"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_line_is_named_and_the_rest_go_on(broken, cause):
    before, frame, after = read_joints([line(0), broken, line(2)])
    assert frame.error.startswith("the joint stream, line 2: ") and cause in frame.error
    assert frame.hands == () and frame.time_s == before.time_s
    assert (after.time_s, len(after.hands), after.error) == (2, 1, None)


def test_centimetres_are_named_at_the_start_of_a_stream():
    (frame,) = read_joints([line(joints_mm=(JOINTS / 10).tolist())])
    assert "centimetres" in frame.error


def test_a_hand_that_its_tracker_has_lost_is_out_of_view_with_one_warning():
    frames = list(read_joints([line(joints_mm=[None] * 21), line(joints_mm=[[0, 0, 0]] * 21)]))
    assert [(frame.hands, frame.error) for frame in frames] == [((), None)] * 2
    assert [bool(frame.warning) for frame in frames] == [True, False]


def test_a_clock_that_is_reset_costs_one_line():
    frames = list(read_joints(map(line, [7, 8, 0, 1, 2])))
    assert [frame.time_s for frame in frames] == [7, 8, 8, 9, 10]
    assert [bool(frame.error) for frame in frames] == [False, False, True, False, False]


def test_frames_taken_alone_need_no_time_or_order():
    frames = list(read_joints([line(5), line(1), line(None)], timed=False))
    assert [len(frame.hands) for frame in frames] == [1, 1, 1]
    assert "backwards" in frames[1].warning


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("joints_mm"), inner),
    max_leaves=5,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-9, 9) | ANY_JSON, ANY_JSON), min_size=1, max_size=5))
def test_every_line_with_hands_gets_a_frame_and_time_never_goes_back(rows):
    lines = [line(0)]
    for time_s, value in rows:
        lines += [line(time_s, joints_mm=[value, *ROWS[1:]]), {"time_s": time_s, "hands": value}]
    times = [frame.time_s for frame in read_joints(lines)]
    assert len(times) == len(lines) and (np.diff(times) > -1e-9).all()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_and_standard_input_are_read_as_they_are_saved(encoding, tmp_path, monkeypatch):
    content = f"{line(0)}\r\n{line(1)}".encode(encoding)
    (path := tmp_path / "Meine Hände.JSONL").write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    for source in path, "-":
        assert is_joint_file(source)
        assert [frame.hands[0].joints.tolist() for frame in read_joints(source)] == [ROWS] * 2
    assert not sys.stdin.closed


def test_bad_bytes_and_an_endless_line_break_only_themselves_in_little_memory(tmp_path):
    lines = [b"\xff\x00\x9c", b"x" * 12 * MOST_LINE_LENGTH, line(1).encode()]
    (path := tmp_path / "hands.jsonl").write_bytes(b"\n".join(lines))
    tracemalloc.start()
    first, second, third = read_joints(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "JSON" in first.error and "1 MiB" in second.error and peak < 6 * MOST_LINE_LENGTH
    assert third.source.endswith("line 3") and len(third.hands) == 1


def test_a_stream_is_read_no_further_than_it_is_asked():
    lines = map(line, range(10**9))
    assert next(read_joints(lines)).time_s == 0
    assert next(lines) == line(1)


def test_a_missing_file_and_one_with_no_frames_are_refused(tmp_path):
    with pytest.raises(HandfarmError, match="No such file"):
        list(read_joints(tmp_path / "none.jsonl"))
    with pytest.raises(HandfarmError, match='no line has "hands"'):
        list(read_joints(['{"event": "start"}']))
