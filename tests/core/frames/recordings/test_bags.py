import gzip
import struct
import tracemalloc
from contextlib import suppress

import cv2
import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mcap.writer import IndexType, Writer
from support.bags import LENS, Ros, png, rvl

from handfarm.core.errors import HandfarmError
from handfarm.core.frames import Frame
from handfarm.core.frames.pixels import FrameError
from handfarm.core.frames.recordings import is_recording, read_recording
from handfarm.core.frames.recordings.messages import depth_pixels
from handfarm.core.frames.recordings.rvl import decode_rvl

ONE, TWO = Ros(1), Ros(2)
MM = (500 + np.arange(48 * 64) % 700).astype(np.uint16).reshape(48, 64)
MM[5:9, 3:40] = 0
METRES = np.where(MM > 0, MM / 1000, np.nan).astype(np.float32)
DEPTH, INFO = "/camera/depth/image_raw", "/camera/depth/camera_info"
QUICK = settings(derandomize=True, deadline=None, max_examples=150)


def stream(ros, count=3):
    return [pair for i in range(count) for pair in ((DEPTH, ros.image(MM + i)), (INFO, ros.info()))]


def first(tmp_path, messages, **options):
    return next(read_recording(ONE.write(tmp_path / "a.bag", messages), **options)).frame


def write_mcap(path, ros, messages, **settings):
    with path.open("wb") as file:
        writer, channels = Writer(file, **settings), {}
        writer.start("ros1" if ros.one else "ros2")
        for number, (topic, message) in enumerate(messages):
            if topic not in channels:
                kind = message.__msgtype__.replace("/msg", "" if ros.one else "/msg")
                schema = writer.register_schema(kind, "ros1msg" if ros.one else "ros2msg", b"")
                channels[topic] = writer.register_channel(
                    topic, "ros1" if ros.one else "cdr", schema
                )
            writer.add_message(channels[topic], number * 10**7, ros.serialised(message), 0)
        writer.finish()
    return path


BAGS = {
    "ros1": lambda at: ONE.write(at / "größe #1.BAG", stream(ONE)),
    "db3 folder": lambda at: TWO.write(at / "b", stream(TWO)),
    "db3 file": lambda at: TWO.write(at / "b", stream(TWO)) / "b.db3",
    "mcap folder": lambda at: TWO.write(at / "b", stream(TWO), "MCAP"),
    "zstd messages": lambda at: TWO.write(at / "b", stream(TWO), compression="MESSAGE"),
    "zstd file": lambda at: TWO.write(at / "b", stream(TWO), "MCAP", "FILE"),
    "ros1 mcap": lambda at: write_mcap(at / "a.mcap", ONE, stream(ONE)),
    "unchunked": lambda at: write_mcap(at / "a.mcap", TWO, stream(TWO), use_chunking=False),
    "no summary": lambda at: write_mcap(
        at / "a.mcap", TWO, stream(TWO), index_types=IndexType.NONE, repeat_channels=False,
        repeat_schemas=False, use_statistics=False, use_summary_offsets=False,
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", BAGS)
def test_every_container_gives_every_frame_with_its_time(tmp_path, kind):
    path = BAGS[kind](tmp_path)
    assert is_recording(path)
    frames = list(read_recording(path))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.02, 0.04])
    for number, _, frame in frames:
        assert np.array_equal(frame.depth, MM + number) and tuple(frame.camera.lens) == LENS


def test_a_bags_folder_with_extracted_depth_is_a_folder_of_frames(tmp_path):
    folder = TWO.write(tmp_path / "b", stream(TWO))
    (folder / "screenshot.png").write_bytes(png(MM.astype(np.uint8)))
    assert is_recording(folder)
    (folder / "0.png").write_bytes(png(MM))
    assert not is_recording(folder) and is_recording(folder / "b.db3")


def test_a_split_bag_is_one_recording_and_a_missing_part_is_named(tmp_path):
    (folder := tmp_path / "walk").mkdir()
    write_mcap(folder / "walk_0.mcap", TWO, [("/other/camera_info", TWO.info())])
    write_mcap(folder / "walk_2.mcap", TWO, stream(TWO, 1))
    write_mcap(folder / "walk_10.mcap", TWO, [(DEPTH, TWO.image(MM + 7))])
    assert [frame.depth[0, 0] for *_, frame in read_recording(folder)] == [500, 507]
    (folder / "metadata.yaml").write_text(
        "rosbag2_bagfile_information:\n  relative_file_paths: [walk/walk_2.mcap, walk_3.mcap]"
    )
    with pytest.raises(FrameError, match=r"walk_3\.mcap, which is missing"):
        next(read_recording(folder))


def inverse_depth(encode):
    """As compressed_depth_image_transport quantises floats by default."""
    a, b = 100 * 101, 1 - 100 * 101 / 10
    return struct.pack("<iff", 0, a, b) + encode(np.nan_to_num(a / METRES + b).astype(np.uint16))


ZSTD_HEADER = struct.pack("<IIBII5s", 48, 64, 0, 128, 5, b"16UC1")
IMAGES = {
    "mono16": ONE.image(MM, "mono16"),
    "big-endian": ONE.image(MM.astype(">u2")),
    "padded rows": ONE.image(MM, padding=6),
    "32FC1": ONE.image(METRES, "32FC1"),
    "png": ONE.compressed("16UC1; compressedDepth png", bytes(12) + png(MM)),
    "old png": ONE.compressed("16UC1; compressedDepth", bytes(12) + png(MM)),
    "rvl": ONE.compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(MM)),
    "float png": ONE.compressed("32FC1; compressedDepth png", inverse_depth(png)),
    "float rvl": ONE.compressed("32FC1; compressedDepth rvl", inverse_depth(rvl)),
    "bare png": ONE.compressed("16UC1; png compressed", png(MM)),
    "tiff": ONE.compressed("16UC1; tiff compressed", cv2.imencode(".tif", MM)[1].tobytes()),
    "zstd": ONE.compressed("zstd", ZSTD_HEADER + zstandard.compress(MM.tobytes())),
    "zstd as gzip": ONE.compressed("zstd", ZSTD_HEADER + gzip.compress(MM.tobytes())),
}


@pytest.mark.parametrize("kind", IMAGES)
def test_every_encoding_gives_millimetres(tmp_path, kind):
    frame = first(tmp_path, [(INFO, ONE.info()), (DEPTH, IMAGES[kind])])
    np.testing.assert_allclose(frame.depth, MM, atol=0.2 if "float" in kind else 1e-3)


def test_rvl_reads_a_stream_that_was_worked_out_by_hand():
    # Two empty, two readings; +5 is 10, in nibbles a 1; -1 is 1.
    assert decode_rvl(struct.pack("<I", 0x22A11000), 4, 1).tolist() == [[0, 0, 5, 4]]


@QUICK
@given(arrays(np.uint16, (5, 7), elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_is_lossless(pixels):
    assert np.array_equal(decode_rvl(rvl(pixels)[8:], 7, 5), pixels)


@QUICK
@given(st.sampled_from([k for k in IMAGES if hasattr(IMAGES[k], "format")]), st.data())
def test_a_damaged_image_raises_only_value_error(kind, data):
    content = bytearray(IMAGES[kind].data)
    for at, value in data.draw(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 255)))):
        content[at] = value
    content = content[: data.draw(st.integers(0, 2 * len(content)))]
    with suppress(ValueError):
        assert depth_pixels(ONE.compressed(IMAGES[kind].format, bytes(content))).ndim == 2


@pytest.mark.parametrize(
    ("depth", "info", "others"),
    [
        ("/camera/depth/image_rect_raw", INFO, ["/camera/infra1/image_rect_raw"]),
        ("/kinect2/sd/image_depth", "/kinect2/sd/camera_info", ["/kinect2/sd/image_ir"]),
        ("/depth_camera/depth/image", "/depth_camera/camera_info", ["/depth_camera/ir/image"]),
        ("/zed/depth/depth_registered", "/zed/left/camera_info", ["/zed/depth/confidence_map"]),
        ("/oak/stereo/image_raw", "/oak/stereo/camera_info", []),
        ("aligned_depth_to_infra1/image_raw", "aligned_depth_to_infra1/camera_info", ["/lidar"]),
    ],
)
def test_a_drivers_depth_and_its_camera_are_found(tmp_path, depth, info, others):
    messages = [
        ("/rgb/camera_info", ONE.info((99, 99, 32, 24), frame_id="rgb")),
        ("/rgb/image", ONE.image(np.zeros((48, 64, 3), np.uint8), "rgb8")),
        *((topic, ONE.image(MM + 9)) for topic in others),
        (f"{depth}/compressedDepth", IMAGES["float png"]),
        (depth, ONE.image(MM)),
        (info, ONE.info()),
    ]
    frame = first(tmp_path, messages)
    assert np.array_equal(frame.depth, MM) and tuple(frame.camera.lens) == LENS


def test_several_depth_topics_are_listed_and_one_can_be_chosen(tmp_path):
    aligned = "/camera/aligned_depth_to_color"
    more = [
        (f"{aligned}/image_raw/compressedDepth", IMAGES["png"]),
        (f"{aligned}/camera_info", ONE.info((90, 90, 32, 24), frame_id="rgb")),
    ]
    path = ONE.write(tmp_path / "a.bag", stream(ONE) + more)
    with pytest.raises(HandfarmError, match=f"compressedDepth or {DEPTH} with `topic=`"):
        next(read_recording(path))
    assert next(read_recording(path, topic=f"{aligned[1:]}/image_raw")).frame.camera.fx == 90
    with pytest.raises(HandfarmError, match=f"no image topic '/x'.*{DEPTH}"):
        next(read_recording(path, topic="/x"))


def test_rectified_images_take_the_projection_matrix(tmp_path):
    info = ONE.info(d=(0.2, 0, 0, 0, 0), p=(70, 70, 30, 20))
    frame = first(tmp_path, [(INFO, info), ("/camera/depth/image_rect", ONE.image(MM))])
    assert tuple(frame.camera.lens) == (70, 70, 30, 20) and np.array_equal(frame.depth, MM)


def test_the_camera_is_followed_when_the_resolution_changes(tmp_path):
    half = [(INFO, ONE.info((30, 30, 16, 12), (32, 24))), (DEPTH, ONE.image(MM[::2, ::2].copy()))]
    empty = [(INFO, ONE.info((0, 0, 0, 0)))]
    path = ONE.write(tmp_path / "a.bag", empty + stream(ONE, 1) + half)
    assert [frame.camera.fx for *_, frame in read_recording(path)] == [60, 30]


def test_another_cameras_info_is_not_taken_and_a_camera_file_is(tmp_path):
    messages = [("/camera/color/camera_info", ONE.info(frame_id="rgb")), (DEPTH, ONE.image(MM))]
    path = ONE.write(tmp_path / "a.bag", messages)
    with pytest.raises(HandfarmError, match=r"no camera_info .*`camera=`"):
        next(read_recording(path))
    (file := tmp_path / "mine.json").write_text('{"fx": 55, "fy": 55, "depth_unit_mm": 2}')
    frame = next(read_recording(path, camera=file, mount={"rotation": 180, "pitch": 30})).frame
    assert np.array_equal(frame.depth, 2 * MM[::-1, ::-1])
    assert (frame.camera.fx, frame.pitch_deg) == (55, 30)


def test_a_damaged_or_oversized_frame_keeps_its_place(tmp_path):
    huge = ONE.compressed("16UC1; compressedDepth rvl", bytes(12) + struct.pack("<3I", 9999, 9, 0))
    cut = ONE.compressed(IMAGES["png"].format, IMAGES["png"].data.tobytes()[:90])
    messages = [(INFO, ONE.info()), *((DEPTH, image) for image in (cut, huge, IMAGES["png"]))]
    damaged, oversized, whole = read_recording(ONE.write(tmp_path / "a.bag", messages))
    assert "a.bag#0" in str(damaged.frame) and "9999x9" in str(oversized.frame)
    assert isinstance(whole.frame, Frame)


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.99])
@pytest.mark.parametrize("kind", ["ros1", "db3 file", "unchunked", "ros1 mcap"])
def test_a_cut_file_is_refused(tmp_path, kind, share):
    content = (path := BAGS[kind](tmp_path)).read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(FrameError, match="cut short"):
        next(read_recording(path))


@pytest.mark.parametrize("chunks", [True, False])
def test_memory_does_not_grow_with_an_mcaps_length(tmp_path, chunks):
    path = tmp_path / "a.mcap"
    write_mcap(path, TWO, stream(TWO, 500), use_chunking=chunks, chunk_size=50_000)
    next(read_recording(path))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_recording(path)) == 500
        assert tracemalloc.get_traced_memory()[1] < 500 * MM.nbytes / 3
    finally:
        tracemalloc.stop()
