import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from handfarm.core.camera import Camera
from handfarm.core.errors import HandfarmError
from handfarm.core.frames.datasets import read_dataset
from handfarm.core.frames.formats import decode
from handfarm.core.frames.frame import Frame, clean_depth
from handfarm.core.frames.listing import find_frames
from handfarm.core.frames.pixels import FrameError
from handfarm.core.frames.reader import FrameReader
from handfarm.core.frames.units import UnitWatch
from handfarm.core.imaging.pictures import write_picture

DEPTH = np.random.default_rng(0).integers(300, 3000, (24, 32), dtype=np.uint16)


def save(path, pixels=DEPTH):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, pixels)
        else:
            file.write(cv2.imencode(path.suffix, pixels)[1])
    return path


def describe(folder, **settings):
    (folder / "camera.json").write_text(json.dumps({"fx": 100, "fy": 100} | settings))
    return folder / "camera.json"


@pytest.fixture
def folder(tmp_path):
    describe(tmp_path)
    return tmp_path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "dtype", "unit", "expected"),
    [
        ([0, 700, 32000, 32001, 32002, 65535], "u2", None, [0, 700, 32000, 0, 0, 0]),
        ([4000, 40000, 65535], ">u2", 0.125, [500, 5000, 0]),
        ([-1, 700], "i2", None, [0, 700]),
        ([700000, 65535], "i4", 0.001, [700, 0]),
        ([0.5, np.nan, np.inf, -np.inf, -1, 1e300], "f8", None, [500, 0, 0, 0, 0, 0]),
        ([700, 32001, 65535], "f4", 1, [700, 0, 0]),
    ],
)
def test_units_and_missing_readings(values, dtype, unit, expected):
    array = np.array([values], dtype)
    assert clean_depth(array, unit)[0] == pytest.approx(expected)
    np.testing.assert_array_equal(array[0], values)


def test_any_bits_clean_to_finite_distances():
    bits = np.random.default_rng(1).integers(2**32, size=(100, 100), dtype=np.uint32)
    depth = clean_depth(bits.view(np.float32))
    assert np.isfinite(depth).all() and not np.signbit(depth).any()


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("größe 手.PNG", DEPTH),
        ("größe 手.tif", DEPTH),
        ("a.tiff", np.float32(DEPTH / 1000)),
        ("a.tiff", DEPTH / 1000),
        ("a.pgm", DEPTH),
        ("a.npy", np.asfortranarray(DEPTH / 1000)),
        ("a.NPY", DEPTH[..., None].astype(">i4")),
    ],
)
def test_each_form_gives_millimetres(folder, name, pixels):
    frame = FrameReader().read(save(folder / name, pixels))
    np.testing.assert_allclose(frame.depth, DEPTH, rtol=1e-6)
    assert frame.depth.dtype == np.float32 and frame.depth.flags.c_contiguous
    assert (frame.source, frame.camera) == (str(folder / name), Camera(100, 100, 15.5, 11.5))


def test_a_pgm_is_not_stretched_to_its_maximum(folder):
    (folder / "a.pgm").write_bytes(b"P5 32 24 4095\n" + DEPTH.astype(">u2").tobytes())
    assert np.array_equal(FrameReader().read(folder / "a.pgm").depth, DEPTH)


def test_the_nearest_camera_file_holds_unless_overridden(folder, monkeypatch):
    outer, inner = save(folder / "a" / "1.png"), save(folder / "b" / "1.png")
    halves = describe(inner.parent, fx=200, depth_unit_mm=0.5)
    reader = FrameReader()
    assert [reader.read(path).camera.fx for path in (outer, inner)] == [100, 200]
    assert np.array_equal(FrameReader(halves).read(outer).depth, DEPTH / 2)
    assert np.array_equal(FrameReader(halves, 2).read(outer).depth, DEPTH * 2)
    monkeypatch.chdir(outer.parent)
    assert FrameReader().read("1.png").camera.fx == 100


def test_a_missing_camera_or_bad_unit_is_not_the_frames_fault(tmp_path):
    path = save(tmp_path / "a" / "1.png")
    for camera, unit in [(None, None), (tmp_path / "no.json", None), (None, 0), (None, np.nan)]:
        with pytest.raises(HandfarmError, match=r"camera|depth_unit_mm=") as caught:
            FrameReader(camera, unit).read(path)
        assert not isinstance(caught.value, FrameError)


def test_a_contradicted_size_names_both(tmp_path):
    describe(tmp_path, width=640, height=480)
    with pytest.raises(FrameError, match=r"a\.png.*32x24.*camera\.json.*640x480"):
        FrameReader().read(save(tmp_path / "a.png"))


def test_a_centre_far_from_a_whole_frames_reveals_another_resolution(tmp_path):
    describe(tmp_path, cx=320, cy=240)
    with pytest.raises(FrameError, match=r"320x240.*camera\.json.*another resolution"):
        FrameReader().read(path := save(tmp_path / "a.png", np.ones((240, 320), "u2")))
    assert FrameReader().read(save(tmp_path / "crop.png")).camera.cx == 320
    describe(tmp_path, cx=320, cy=240, width=320, height=240)
    assert FrameReader().read(path).camera.cx == 320


def test_a_folders_camera_file_may_be_of_any_form_and_case(tmp_path):
    path = save(tmp_path / "a" / "1.png")
    (tmp_path / "CAMERA.TXT").write_text("70 0 16 0 70 12 0 0 1")
    assert FrameReader().read(path).camera.fx == 70
    describe(tmp_path)
    assert FrameReader().read(path).camera.fx == 100


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.png", np.zeros((4, 4), np.uint8), "8-bit"),
        ("a.png", np.arange(48, dtype=np.uint16).reshape(4, 4, 3), "colour"),
        ("a.tif", np.zeros((4, 4, 3), np.uint8), "colour"),
        ("a.jpg", np.zeros((4, 4), np.uint8), "not a depth frame"),
        ("a.npy", np.zeros((2, 4, 4)), "shape"),
        ("a.npy", np.array([[{}]]), "cannot read"),
        ("a.npy", np.zeros((0, 4)), "4x0"),
        *[(f"a.{s}", np.zeros((2, 4097), "u2"), "4097x2") for s in ("png", "tif", "pgm", "npy")],
    ],
)
def test_what_is_not_a_frame_is_refused_with_the_reason(folder, name, pixels, cause):
    with pytest.raises(FrameError, match=f"{name}.*{cause}"):
        FrameReader().read(save(folder / name, pixels))


def test_a_stack_is_not_taken_for_its_first_page(folder):
    page = Image.fromarray(DEPTH)
    page.save(folder / "a.tif", save_all=True, append_images=[page])
    with pytest.raises(FrameError, match=r"holds 2 frames.*a.tif#0"):
        FrameReader().read(folder / "a.tif")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm", "a.npy"])
def test_damage_is_reported_in_one_line_and_quietly(folder, name, capfd):
    path, reader, random = folder / name, FrameReader(), np.random.default_rng(2)
    whole = save(path).read_bytes()
    for length in (0, 5, 20, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(FrameError, match=name):
            reader.read(path)
    for place in [*range(40), *random.integers(len(whole), size=60)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            depth = reader.read(path).depth
        except FrameError as error:
            assert "\n" not in str(error)
        else:  # Only PNG has checksums.
            assert name != "a.png" or np.array_equal(depth, DEPTH)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("near", "far", "hinted"),
    [(0, 0, False), (500, 9000, False), (2200, 4000, False), (0.5, 3, True), (7000, 3e4, True)],
)
def test_a_hint_is_given_for_wrong_units_and_not_for_rooms(near, far, hinted):
    depth = np.linspace(near, far, 400, dtype=np.float32).reshape(20, 20)
    hint = UnitWatch().alarm(Frame.of(depth, Camera.centred(100, 20, 20).lens), found=False)
    assert "depth_unit_mm=" in hint if hinted else hint is None


@pytest.mark.parametrize(
    ("depths", "hinted"),
    [([3200, 9000], True), ([0], True), ([9000, 700, 9000], False), ([700], False), ([], False)],
)
def test_a_run_gets_a_hint_only_if_no_frame_has_anything_within_reach(depths, hinted):
    whole, merged = UnitWatch(), UnitWatch()
    for depth in depths:
        frame, part = Frame("a", np.full((4, 4), depth, "f4"), Camera(90, 90, 2, 2)), UnitWatch()
        whole.see(frame, found=False), part.see(frame, found=False), merged.merge(part)
    assert ("depth_unit_mm=" in (whole.hint or "")) == hinted and merged.hint == whole.hint


@pytest.mark.parametrize("background", [0, np.nan, np.inf, 1e10, 65504])
@pytest.mark.parametrize("unit", [1, 1000])
def test_floats_are_in_whichever_unit_is_possible(folder, unit, background):
    pixels = np.full((240, 320), background, "f4")
    pixels[1:4, 1:4] = 700 / unit
    depth = FrameReader().read(save(folder / "a.npy", pixels)).depth
    assert depth.max() == pytest.approx(700) and np.count_nonzero(depth) == 9


def test_folders_are_walked_in_natural_order_for_frames_alone(folder, monkeypatch):
    monkeypatch.chdir(folder)
    frames = ["in/2.png", "in/10.TIF", "in/a/f9.npy", "in/a/F10.pgm", "in/B/1.png"]
    for name in [*frames[::-1], "in/._2.png", "in/.trash/1.png"]:
        save(Path(name))
    write_picture(Path("in/overlay.png"), np.zeros((4, 4, 3), np.uint8))
    Path("in/notes.txt").touch()
    os.mkfifo("in/pipe.png")
    Path("in/a/up").symlink_to("..")
    assert find_frames(["in", "in/._2.png"]) == [Path(name) for name in [*frames, "in/._2.png"]]


def test_missing_and_empty_inputs_are_errors(folder):
    with pytest.raises(HandfarmError, match="nowhere"):
        find_frames([folder / "nowhere"])
    with pytest.raises(HandfarmError, match="no frames"):
        find_frames([folder])


def test_a_dataset_is_its_folders(folder):
    loose = save(folder / "loose.png")
    for path in (folder, loose):
        with pytest.raises(HandfarmError, match="not a dataset"):
            read_dataset(path)
    umlaut, none = save(folder / "a\u0308" / "1.png"), save(folder / "none" / "1.png")
    (folder / "empty").mkdir()
    assert read_dataset(folder) == {"\u00e4": [umlaut], "none": [none]}


def test_a_tiff_whose_rows_are_stored_from_the_bottom_comes_upright(tmp_path):
    depth = np.arange(1000, 1012, dtype=np.uint16).reshape(3, 4)
    Image.fromarray(depth[::-1]).save(tmp_path / "a.tif", tiffinfo={274: 4})
    assert np.array_equal(decode(tmp_path / "a.tif").pixels, depth)


def test_a_recording_is_sent_to_the_rigs_commands(tmp_path):
    with pytest.raises(FrameError, match=r"a\.BAG: this is a recording.*rig run"):
        decode(tmp_path / "a.BAG")


def test_a_users_array_is_cleaned_whatever_holds_it():
    for image in DEPTH.tolist(), DEPTH[..., None], DEPTH[None], Image.fromarray(DEPTH):
        np.testing.assert_array_equal(clean_depth(image), clean_depth(DEPTH), strict=True)
    mirrored = Frame("", clean_depth(DEPTH)[:, ::-1], Camera(90, 90, 2, 2)).depth
    assert mirrored.flags.c_contiguous and np.array_equal(mirrored, clean_depth(DEPTH[:, ::-1]))


@pytest.mark.parametrize(
    ("image", "unit", "cause"),
    [
        (np.arange(90, dtype="u2").reshape(5, 6, 3), None, "a colour picture"),
        (np.ones((5, 6), "u1"), None, "an 8-bit picture"),
        (np.ones((2, 5, 6)), None, r"shape \(2, 5, 6\)"),
        (np.ones((0, 6)), None, "6x0"),
        (None, None, "object of shape"),
        (np.ones((5, 6)), 0, "depth_unit_mm=` is 0"),
    ],
)
def test_an_array_that_holds_no_depth_is_named(image, unit, cause):
    with pytest.raises(HandfarmError, match=cause):
        clean_depth(image, unit)


def test_a_frame_of_raw_depth_or_with_no_camera_is_named():
    for raw in DEPTH, DEPTH / 1000, clean_depth(DEPTH)[..., None], DEPTH.tolist():
        with pytest.raises(FrameError, match=r"live: .*clean_depth\(image\)"):
            Frame("live", raw, Camera(90, 90, 2, 2))
    with pytest.raises(FrameError, match="camera is a tuple"):
        Frame("live", clean_depth(DEPTH), (9, 9, 2, 2))
    for focal in 0, 0.9, np.nan:
        with pytest.raises(FrameError, match="focal lengths in pixels"):
            Frame("live", clean_depth(DEPTH), Camera(90, focal, 2, 2))


@pytest.mark.parametrize(("image", "unit"), [(DEPTH.astype("f4"), None), (DEPTH, 0.001)])
def test_an_array_in_another_unit_gets_a_warning(image, unit):
    with pytest.warns(UserWarning, match="depth_unit_mm"):
        clean_depth(image, unit)


@pytest.mark.filterwarnings("error")
def test_an_array_of_a_room_or_of_nothing_gets_none():
    assert clean_depth(DEPTH / 1000).max() > 2000
    assert not any(clean_depth(np.full_like(DEPTH, code)).any() for code in (0, 32001, 65535))


def test_a_field_of_view_is_no_focal_length(tmp_path):
    describe(tmp_path, fx=87, fy=58)
    with pytest.raises(FrameError, match="span 150 degrees"):
        FrameReader().read(save(tmp_path / "a.png", np.ones((480, 640), "u2")))


@pytest.mark.parametrize(
    ("centre", "own", "other"),
    [
        ((243, 207), (424, 512), (480, 640)),  # a Kinect 2
        ((262, 207), (424, 512), (480, 640)),
        ((400, 300), (600, 800), (480, 640)),
        ((333, 349), (576, 640), (480, 640)),  # an Azure Kinect, whose centre lies low
        ((314, 243), (480, 640), (576, 640)),
        ((314, 243), (480, 640), (160, 214)),  # every third pixel
    ],
)
def test_a_file_with_no_size_is_refused_for_another_cameras_frames(tmp_path, centre, own, other):
    describe(tmp_path, fx=400, fy=400, cx=centre[0], cy=centre[1])
    assert FrameReader().read(save(tmp_path / "a.png", np.ones(own, "u2"))).camera.cx == centre[0]
    with pytest.raises(FrameError, match="another resolution"):
        FrameReader().read(save(tmp_path / "a.png", np.ones(other, "u2")))


def test_a_frame_in_metres_or_with_no_centre_is_refused():
    metres = np.where(DEPTH > 400, DEPTH / 1000, np.nan).astype("f4")
    for depth in metres, np.nan_to_num(metres):
        with pytest.raises(FrameError, match=r"live: .*not millimetres.*clean_depth"):
            Frame("live", depth, Camera(90, 90, 2, 2))
    for centre in (np.nan, 2), (2, np.inf):
        with pytest.raises(FrameError, match="centre in pixels"):
            Frame("live", DEPTH.astype("f4"), Camera(90, 90, *centre))


@pytest.mark.parametrize("nothing", [np.nan, -np.nan, np.inf, -1])
def test_a_frame_takes_any_sign_of_no_reading(nothing):
    given = np.array([[700, nothing]], "f4")
    assert Frame("", given, Camera(90, 90, 2, 2)).depth.tolist() == [[700, 0]] and given[0, 1] != 0


def test_a_unit_in_metres_gets_the_hint_and_no_error(folder):
    frame = FrameReader(depth_unit_mm=0.001).read(save(folder / "a.png"))
    assert "depth_unit_mm=" in UnitWatch().alarm(frame, found=False)


@pytest.mark.parametrize("speckle", [0, 700])
def test_a_blank_first_frame_does_not_silence_the_hint(speckle):
    blank, watch = np.zeros((60, 80), "f4"), UnitWatch()
    blank[0, 0] = speckle
    for depth in blank, blank + 9000:
        watch.see(Frame("a", depth, Camera(90, 90, 2, 2)), found=False)
    assert "median depth is 9 m" in watch.hint


def test_a_stated_scale_is_for_steps_and_not_for_metres(tmp_path):
    matrix = [100, 0, 0, 0, 100, 0, 16, 12, 1]
    (tmp_path / "camera.json").write_text(
        json.dumps({"intrinsic_matrix": matrix, "depth_scale": 4000})
    )
    for pixels in 4 * DEPTH, 4.0 * DEPTH, DEPTH / 1000:
        depth = FrameReader().read(save(tmp_path / "a.npy", pixels)).depth
        np.testing.assert_allclose(depth, DEPTH, rtol=1e-6)


def test_a_tree_may_be_deeper_than_pythons_stack(folder):
    trail = [folder]
    for _ in range(1200):
        trail.append(trail[-1] / "a")
        trail[-1].mkdir()
    frame = save(trail[-1] / "1.png")
    try:
        assert find_frames(folder) == [frame] and read_dataset(folder) == {"a": [frame]}
    finally:  # rmtree recurses.
        frame.unlink()
        for path in trail[:0:-1]:
            path.rmdir()


def test_one_path_may_be_given_as_text(tmp_path):
    path = save(tmp_path / "a.png")
    assert find_frames(str(tmp_path)) == find_frames(path) == [path]
    assert FrameReader(str(describe(tmp_path))).read(str(path)).camera.fx == 100


def test_a_camera_matrix_among_the_frames_is_no_frame(tmp_path):
    camera = save(tmp_path / "K.npy", np.diag([100, 100, 1]))
    frames = [save(tmp_path / "a.npy"), save(tmp_path / "b/K.npy")]
    assert FrameReader(camera).find(tmp_path) == frames
