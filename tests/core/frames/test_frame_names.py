import logging

import cv2
import numpy as np
import pytest

from handfarm.core.frames.listing import find_frames
from handfarm.rig.folder import FolderSource

DEPTH, COLOUR, GREY = np.full((4, 6), 700, "u2"), np.ones((4, 6, 3), "u1"), np.ones((4, 6), "u1")
CLOCK = 1_700_000_000 + np.random.default_rng(0).uniform(0.05, 0.15, 40).cumsum()


def save(folder, names, pixels=DEPTH):
    (folder / "camera.json").write_text('{"fx": 100, "fy": 100}')
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        cv2.imwrite(str(folder / name), pixels)
    return [folder / name for name in names]


@pytest.mark.parametrize(
    "stems",
    [
        [f"{time}" for time in CLOCK],
        [f"depth_{time - 1_699_999_000}" for time in CLOCK],
        ["0.0", "0.033", "0.1", "0.25", "0.5", "1", "1.05"],
        ["1700000000.25", "1700000000.5"],
        ["1700000000.50000000", "1700000000.120000000"],  # ROS's seconds and nanoseconds
        ["1.2", "1.9", "1.10", "1.11", "2.1"],  # takes and their frames
    ],
)
def test_numbers_with_a_point_come_in_order(tmp_path, stems):
    frames = save(tmp_path, [f"{stem}.png" for stem in stems])
    assert find_frames(tmp_path) == frames


@pytest.mark.parametrize("name", [str, lambda t: f"d_{t * 1e3:.0f}", lambda t: f"{t * 1e9:.0f}"])
def test_frames_named_by_the_clock_are_timed_by_it(tmp_path, name):
    save(tmp_path, [f"{name(time)}.png" for time in CLOCK])
    times = [step.time_s for step in FolderSource(tmp_path)]
    assert times == pytest.approx(CLOCK - CLOCK[0], abs=0.002)
    assert [step.time_s for step in FolderSource(tmp_path, fps=2)][:2] == [0, 0.5]


@pytest.mark.parametrize(
    "first", [1_000_000_000, 1_700_000_000_000, 2025_01_31_14_05_09_00 * 10**3]
)
def test_a_long_counter_or_a_date_is_no_clock(tmp_path, first):
    save(tmp_path, [f"{first + i}.png" for i in range(2)])
    assert [step.time_s for step in FolderSource(tmp_path)] == [0, 1 / 30]


@pytest.mark.parametrize(
    ("depth", "other", "pixels"),
    [
        ("{}_depth.png", "{}_ir.png", DEPTH),
        ("{}_depth.png", "{}_left.png", DEPTH),
        ("{}.png", "{}IR.tif", DEPTH),
        ("Depth{}.png", "Infrared1_{}.png", DEPTH),
        ("{}_depth.png", "{}_color.png", COLOUR),
        ("{}_depth.png", "{}_depth_view.png", COLOUR),
        ("{}_d.png", "{}.png", GREY),
        ("depth/{}.png", "rgb/{}.png", COLOUR),
        ("take/depth/{}.png", "take/ir/left/{}.png", DEPTH),
    ],
)
def test_other_streams_beside_depth_are_left_out_with_a_note(
    tmp_path, caplog, depth, other, pixels
):
    caplog.set_level(logging.INFO, "handfarm")
    frames = save(tmp_path, [depth.format(i) for i in range(3)])
    others = save(tmp_path, [other.format(i) for i in range(3)], pixels)
    assert find_frames(tmp_path) == frames
    assert "left out 3 files" in caplog.text and others[0].name in caplog.text
    assert len(find_frames(tmp_path, [".png", ".tif"])) == 6 and find_frames(others) == others


@pytest.mark.parametrize(
    "names",
    [
        ["0001.png", "depth_0001.png", "fist_0001.png", "pair_0001.png"],
        ["1_depth.png", "1.png"],
        ["color/1.png", "ir/1.png", "red/1.png"],
        ["1_ir.png", "2_ir.png"],
    ],
)
def test_what_may_be_depth_is_kept(tmp_path, names):
    frames = save(tmp_path, names)
    assert sorted(find_frames(tmp_path)) == sorted(frames)


def test_a_lone_picture_is_kept_to_be_refused(tmp_path):
    frames = save(tmp_path, ["1.png"]) + save(tmp_path, ["colour.png"], COLOUR)
    assert find_frames(tmp_path) == frames
