import numpy as np
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.core.frames.pixels import FrameError
from handfarm.rig.folder import FolderSource


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "camera.json").write_text('{"fx": 100, "fy": 100}')
    for number in range(12):
        np.save(tmp_path / f"{number}.npy", np.full((4, 4), 500 + number))
    return tmp_path


def test_every_frame_comes_in_order_at_thirty_a_second(folder):
    source = FolderSource(folder)
    steps = [(step.index, step.time_s, step.frame.depth[0, 0]) for step in source]
    assert steps == [(number, number / 30, 500 + number) for number in range(12)]
    assert len(source) == len(list(source)) == 12


def test_a_damaged_frame_keeps_its_place(folder):
    (folder / "3.npy").write_bytes(b"")
    steps = list(FolderSource(folder, depth_unit_mm=2, fps=10))
    assert isinstance(steps[3].frame, FrameError)
    assert (steps[4].time_s, steps[4].frame.depth[0, 0]) == (0.4, 1008)


def test_a_bad_rate_or_a_missing_camera_stops_the_source(folder):
    with pytest.raises(HandfarmError, match="frame rate"):
        FolderSource(folder, fps=0)
    (folder / "camera.json").unlink()
    with pytest.raises(HandfarmError, match=r"camera\.json"):
        list(FolderSource(folder))
