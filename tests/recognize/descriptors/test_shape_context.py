import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from handfarm.core.frames.pixels import FrameError
from handfarm.recognize.descriptors.shape_context import DIRECTIONS, RINGS, SECTORS, shape_context
from handfarm.recognize.edge_pictures import read_edges


def scribble(seed, scale=1.0, shift=(0, 0), width=1):
    corners = np.random.default_rng(seed).uniform(10, 110, (9, 2)) * scale + shift
    picture = np.zeros((900, 1000), np.uint8)
    return cv2.polylines(picture, [corners.round().astype(np.int32)], True, 255, width)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.8, 6), st.integers(0, 200), st.integers(0, 200))
def test_place_and_size_do_not_matter_but_shape_does(seed, scale, x, y):
    vector = shape_context(scribble(seed))
    assert vector.shape == (256,) and vector @ vector == pytest.approx(1, abs=1e-5)
    assert_allclose(shape_context(np.roll(scribble(seed), (y, x), (0, 1))), vector, atol=1e-4)
    alike = np.linalg.norm(shape_context(scribble(seed, scale, (x, y), round(scale))) - vector)
    assert alike < 0.4 * np.linalg.norm(shape_context(scribble(seed + 1)) - vector)


def test_a_circle_fills_each_sector_with_its_own_direction():
    picture = cv2.circle(np.zeros((400, 400), np.uint8), (200, 200), 150, 255)
    bins = shape_context(picture).reshape(DIRECTIONS, RINGS, SECTORS) ** 2
    assert_array_equal(bins.sum(axis=1).argmax(axis=0)[::2], np.arange(8) % 4)
    assert_allclose(bins.sum(axis=(0, 1)), 1 / SECTORS, rtol=0.3)


def test_no_edges_give_zeros():
    assert not shape_context(np.zeros((5, 5))).any()


def test_edge_pictures_read_alike_however_they_are_saved(tmp_path):
    lines = scribble(0, 4, width=2)
    black = np.zeros_like(lines)
    forms = {
        "light.png": Image.fromarray(lines),
        "dark.PNG": Image.fromarray(255 - lines),
        "ones.png": Image.fromarray(lines // 255),
        "bits.tif": Image.fromarray(lines > 0),
        "red.png": Image.fromarray(np.dstack([lines, black, black])),
        "clear.png": Image.fromarray(np.dstack([black, black, black, lines])),
        "größe 1.pgm": Image.fromarray(lines),
        "framed.png": Image.fromarray(np.pad(lines[2:-2, 2:-2], 2, constant_values=255)),
        "lossy.jpg": Image.fromarray(lines),
    }
    for name, picture in forms.items():
        picture.save(tmp_path / name, quality=95) if "jpg" in name else picture.save(
            tmp_path / name
        )
        assert_array_equal(read_edges(tmp_path / name), lines > 0, name)
    (exif := Image.Exif())[0x0112] = 6  # Shown after a quarter turn clockwise.
    Image.fromarray(np.rot90(lines)).save(tmp_path / "turned.png", exif=exif)
    assert_array_equal(read_edges(tmp_path / "turned.png"), lines > 0)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.full((40, 40), 700, np.uint16), "holds depth"),
        (cv2.circle(np.zeros((200, 200), np.uint8), (99, 99), 40, 255, -1), "areas, not lines"),
        (np.zeros((2, 5000), np.uint8), "over 4096"),
        (None, "cannot read"),
    ],
)
def test_other_pictures_are_refused(tmp_path, pixels, cause):
    path = tmp_path / "a.png"
    path.write_text("no picture") if pixels is None else cv2.imwrite(str(path), pixels)
    with pytest.raises(FrameError, match=cause):
        read_edges(path)
