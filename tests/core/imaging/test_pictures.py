import cv2
import numpy as np
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.core.imaging.pictures import is_our_picture, write_picture

BLACK = np.zeros((4, 4, 3), np.uint8)


def test_opencv_reads_back_what_replaced_our_picture(tmp_path):
    path, random = tmp_path / "sheet.PNG", np.random.default_rng(0)
    for shape in [(5, 7, 3), (6, 3)]:
        pixels = random.integers(256, size=shape, dtype=np.uint8)
        write_picture(path, pixels)
        assert is_our_picture(path)
        assert np.array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), pixels)


@pytest.mark.parametrize("content", [cv2.imencode(".png", BLACK)[1].tobytes(), b"text", b""])
def test_a_users_file_is_not_overwritten(tmp_path, content):
    path = tmp_path / "frame.png"
    path.write_bytes(content)
    with pytest.raises(HandfarmError, match="not a picture that handfarm made"):
        write_picture(path, BLACK)
    assert path.read_bytes() == content


def test_other_suffixes_are_refused(tmp_path):
    with pytest.raises(HandfarmError, match=r"sheet\.jpg.*\.png"):
        write_picture(tmp_path / "sheet.jpg", BLACK)


def test_a_picture_to_look_at_never_replaces_edges(tmp_path):
    write_picture(tmp_path / "edges.png", np.zeros((4, 4), np.uint8))
    with pytest.raises(HandfarmError, match="this exists"):
        write_picture(tmp_path / "edges.png", np.zeros((4, 4, 3), np.uint8))
