"""Each format is written by its own library, and must come back as the same millimetres."""

import json
import sys
import zipfile

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image

from handfarm.core.errors import HandfarmError
from handfarm.core.frames import FrameError, FrameReader, find_frames

HEIGHT, WIDTH, LENS = 36, 48, {"fx": 60.0, "fy": 62.0, "cx": 22.3, "cy": 18.6}
Y, X = np.mgrid[:HEIGHT, :WIDTH]
DEPTH = np.where(X + Y > 5, 600 + 3 * X + 2 * Y, 0).astype(np.uint16)
METRES = np.float32(DEPTH / 1000)
POINTS = np.dstack([(X - 22.3) / 60, (Y - 18.6) / 62, np.ones_like(X)]) * METRES[..., None]
COLOUR = np.random.default_rng(0).integers(255, size=(HEIGHT, WIDTH, 3), dtype=np.uint8)


def exr(path, **channels):
    pytest.importorskip("OpenEXR").File({}, channels).write(str(path))


def pcd(path, points=POINTS, encoding="binary_compressed"):
    library = pytest.importorskip("pypcd4")
    cloud = library.PointCloud.from_xyz_points(np.where(points, points, np.nan).reshape(-1, 3))
    if points.ndim == 3:
        cloud.metadata = cloud.metadata.model_copy(update={"width": WIDTH, "height": HEIGHT})
    cloud.save(path, library.Encoding(encoding))


def ply(path, points=POINTS, encoding="binary"):
    trimesh.PointCloud(points[DEPTH > 0]).export(path, encoding=encoding)


def pcl_ply(path):
    """As PCL saves a binary cloud: faces with no properties, and then the camera."""
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {DEPTH.size}"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += ["element face 0", "element camera 1", "property float view_px", "end_header\n"]
    path.write_bytes("\n".join(lines).encode() + POINTS.astype("<f4").tobytes() + bytes(4))


def early_pcd(path):
    pcd(path, encoding="binary")
    path.write_bytes(path.read_bytes().replace(b"VERSION 0.7", b"VERSION .5", 1))


def pgm(path, header):
    path.write_bytes(header.format(WIDTH, HEIGHT).encode() + DEPTH.astype(">u2").tobytes())


def snapshot(path, pixels=DEPTH, form="Z16"):
    pixels.tofile(path)
    lines = ["Frame Info: ", "Type,Depth", f"Format,{form}", "Timestamp (ms),1771193069499.86"]
    lines += [
        f"Resolution x,{WIDTH}",
        f"Resolution y,{HEIGHT}",
        "",
        "Intrinsic:,",
        "Fx,60",
        "Fy,62",
    ]
    lines += ["PPx,22.3", "PPy,18.6", "Distorsion,Brown Conrady"]
    path.with_name(f"{path.stem}_metadata.csv").write_text("\n".join(lines), newline="\r\n")


WRITERS = {
    "three.png": lambda p: cv2.imwrite(str(p), np.dstack([DEPTH] * 3)),
    "three.npy": lambda p: np.save(p, np.dstack([np.where(DEPTH, METRES, np.nan)] * 3)),
    "named.npz": lambda p: np.savez_compressed(p, ir=DEPTH + 9, Depth=DEPTH, rgb=COLOUR),
    "plain.npz": lambda p: np.savez(p, METRES, np.eye(4)),
    "größe.exr": lambda p: exr(p, R=METRES, G=METRES, B=METRES),
    "red.exr": lambda p: exr(p, R=METRES, G=0 * METRES, B=0 * METRES, A=0 * METRES + 1),
    "z.exr": lambda p: exr(p, R=METRES + 1, Z=METRES),
    "packed.pcd": pcd,
    "text.pcd": lambda p: pcd(p, encoding="ascii"),
    "loose.pcd": lambda p: pcd(p, POINTS[DEPTH > 0] * 1000, "binary"),
    "viewer.ply": lambda p: ply(p, POINTS * [1, -1, -1]),
    "text.ply": lambda p: ply(p, encoding="ascii"),
    "pcl.ply": pcl_ply,
    "early.pcd": early_pcd,
    "comments.pgm": lambda p: pgm(p, "P5\n# 7 7\n{} {}\n#\n65535\n"),
    "windows.pgm": lambda p: pgm(p, "P5\r\n{} {}\r\n65535\r\n"),
    "text.pgm": lambda p: cv2.imwrite(str(p), DEPTH, [cv2.IMWRITE_PXM_BINARY, 0]),
    "big-endian.npy": lambda p: np.save(p, np.asfortranarray(DEPTH.astype(">u2"))),
    "pandas.csv": lambda p: np.savetxt(p, [range(WIDTH), *DEPTH], "%d", ","),
    "opencv.txt": lambda p: p.write_text(str(DEPTH.tolist())[1:-1].replace("], [", ";\n ")),
    "1_Depth.raw": snapshot,
    "bare.raw": DEPTH.tofile,
    "spaces.txt": lambda p: np.savetxt(p, DEPTH, header="depth"),
    "commas.csv": lambda p: np.savetxt(p, METRES, "%.3f", ",", encoding="utf-16"),
    "german.csv": lambda p: p.write_text(
        "\n".join(";".join(f"{z:.3f}" for z in row) for row in METRES).replace(".", ",")
    ),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "camera.json").write_text(json.dumps(LENS | {"width": WIDTH, "height": HEIGHT}))
    return tmp_path


def assert_is_the_frame(frame, depth=DEPTH):
    np.testing.assert_allclose(frame.depth, depth, atol=1e-3)
    assert frame.camera.lens == pytest.approx(list(LENS.values()), abs=1e-3)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_frame(folder, name):
    WRITERS[name](folder / name)
    assert_is_the_frame(FrameReader().read(folder / name))


@pytest.mark.parametrize("name", ["packed.pcd", "1_Depth.raw", "own.npz"])
def test_some_need_no_camera_file(tmp_path, name):
    matrix = [[60, 0, 22.3], [0, 62, 18.6], [0, 0, 1]]
    WRITERS.get(name, lambda p: np.savez(p, depth=4 * DEPTH, K=matrix, depth_scale=4000))(
        tmp_path / name
    )
    assert_is_the_frame(FrameReader().read(*find_frames(tmp_path)))


def test_a_cloud_with_no_camera_file_keeps_its_surface(tmp_path):
    ply(tmp_path / "a.ply")
    frame = FrameReader().read(tmp_path / "a.ply")
    (y, x), camera = np.nonzero(frame.depth), frame.camera
    column, row = (x - camera.cx) / camera.fx * 60 + 22.3, (y - camera.cy) / camera.fy * 62 + 18.6
    np.testing.assert_allclose(frame.depth[y, x], 600 + 3 * column + 2 * row, atol=3)
    assert frame.depth[8:-1, :-1].all()


def test_a_cloud_about_its_origin_is_refused(tmp_path):
    ply(tmp_path / "a.ply", POINTS - POINTS.mean(axis=(0, 1)))
    with pytest.raises(FrameError, match="in front of a camera"):
        FrameReader().read(tmp_path / "a.ply")


STACK = np.array([DEPTH * n for n in (1, 2, 3)])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.npy", lambda p: np.save(p, STACK)),
        ("a.npy", lambda p: np.save(p, STACK[..., None] / 1000)),
        ("a.npz", lambda p: np.savez_compressed(p, depths=STACK, stamps=np.arange(3))),
        ("a.npz", lambda p: np.savez(p, *STACK)),
        ("a.tif", lambda p: cv2.imwritemulti(str(p), list(STACK))),
    ],
)
def test_a_stack_is_its_frames(folder, name, write):
    write(folder / name)
    paths = find_frames(folder)
    assert [path.name for path in paths] == [f"{name}#{i}" for i in range(3)]
    assert find_frames(paths[1]) == paths[1:2]
    for path, depth in zip(paths, STACK, strict=True):
        assert_is_the_frame(FrameReader().read(path), depth)
    with pytest.raises(FrameError, match="holds 3 frames"):
        FrameReader().read(folder / f"{name}#3")


def test_what_lies_beside_frames_does_not_fail_a_folder(folder):
    Image.fromarray(DEPTH).save(frame := folder / "1.png")
    for note in "notes.txt", "labels.jsonl", "times.csv", "junk.raw", "cut.exr":
        (folder / note).write_text("1 2 3")
    np.savez(folder / "calibration.npz", mtx=np.eye(3))
    np.savez(folder / "1.npz", depth=DEPTH)
    np.savez(folder / "results.npz", scores=np.ones((100, 63)))
    ply(folder / "scan.ply")
    np.save(folder / "joints1.npy", np.zeros((5000, 21, 3)))
    for suffix in "png", "tif":
        Image.new("RGB", (5000, 4)).save(folder / f"photo1.{suffix}")
    np.savez(other := folder / "2.npz", depth=DEPTH)
    assert find_frames(folder) == [frame, other]


def test_a_damaged_first_frame_does_not_hide_its_stream(folder):
    frames = [folder / posture / f"{number}.npz" for posture in "ab" for number in range(2)]
    for path in frames:
        path.parent.mkdir(exist_ok=True)
        np.savez(path, depth=DEPTH)
    frames[0].write_bytes(frames[0].read_bytes()[:100])
    assert find_frames(folder) == frames


@pytest.mark.parametrize("far_m", [50, 1000, 1e10])
def test_a_small_thing_before_a_renderers_far_plane_is_in_metres(folder, far_m):
    metres = np.full(DEPTH.shape, far_m, np.float32)
    metres[9, 9:12] = 0.5
    np.save(folder / "a.npy", metres)
    assert FrameReader().read(folder / "a.npy").depth[9, 9] == 500


def test_a_recorders_ini_does_not_hide_the_camera_file_above(folder):
    (folder / "take").mkdir()
    (folder / "take/camera.ini").write_text("[capture]\nexposure = 3")
    np.save(folder / "take/a.npy", DEPTH)
    assert_is_the_frame(FrameReader().read(folder / "take/a.npy"))


def test_a_cut_stack_is_one_unreadable_file(folder):
    np.save(path := folder / "a.npy", STACK)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(FrameError, match="cut short"):
        FrameReader().read(*find_frames(folder))


def test_a_recording_is_pointed_to(folder):
    (folder / "walk.bag").touch()
    with pytest.raises(HandfarmError, match=r"Give \S*walk\.bag itself"):
        find_frames(folder)
    with pytest.raises(FrameError, match=r"Give walk\.bag itself"):
        FrameReader().read(folder / "walk.bag#3")


def test_a_snapshots_picture_points_to_its_raw_file(tmp_path):
    snapshot(raw := tmp_path / "1_Depth.raw")
    snapshot(tmp_path / "1_Color.raw", COLOUR, "RGB8")
    for stream in "Depth", "Color":
        Image.fromarray(COLOUR).save(tmp_path / f"1_{stream}.png")
    assert find_frames(tmp_path) == [raw]
    for name, cause in (
        ("Depth.png", "in 1_Depth.raw"),
        ("Color.png", "colour"),
        ("Color.raw", "RGB8"),
    ):
        with pytest.raises(FrameError, match=cause):
            FrameReader().read(tmp_path / f"1_{name}")


def test_swapped_bytes_are_named(folder):
    (folder / "a.pgm").write_bytes(b"P5 48 36 65535\n" + DEPTH.astype("<u2").tobytes())
    with pytest.raises(FrameError, match="byte order"):
        FrameReader().read(folder / "a.pgm")
    np.save(folder / "coarse.npy", (DEPTH // 3 % 100 + 1) * 256)
    assert FrameReader().read(folder / "coarse.npy").depth.any()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


def claiming(path, shape):
    with zipfile.ZipFile(path, "w") as archive, archive.open("depth.npy", "w") as member:
        header = {"descr": "<u2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)


PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 {}\nWIDTH {}\nPOINTS {}\nDATA {}\n{}"


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.npz", lambda p: np.savez(p, depth=np.full((40, 40), Trap())), "Pickled"),
        ("a.npz", lambda p: np.savez(p, left=DEPTH, right=DEPTH), "left and right"),
        ("a.npz", lambda p: claiming(p, (90_000, 480, 640)), "over 512 MB"),
        ("a.npy", lambda p: np.save(p, np.zeros((40, 48, 10))), "shape"),
        ("a.exr", lambda p: exr(p, R=METRES, G=METRES, B=METRES + 1), "colour"),
        ("a.exr", lambda p: exr(p, Z=np.zeros((2, 4097), "f4")), "4097x2"),
        ("a.pcd", lambda p: p.write_text(PCD.format(1, 10**9, 10**9, "binary", "")), "points"),
        ("a.pcd", lambda p: p.write_text(PCD.format(10**9, 9, 9, "binary", "")), "at most 64"),
        (
            "a.pcd",
            lambda p: p.write_text(PCD.format(1, 9, 9, "binary_compressed", "z" * 9)),
            "claims",
        ),
        ("a.ply", lambda p: p.write_text("ply\nelement vertex 999999999\nend_header\n"), "points"),
        ("a.txt", lambda p: p.write_text("1 " * 4097), "4097x1"),
        ("a.txt", lambda p: p.write_text(("1 " * 16 + "\n") * 5000), "16x4097"),
        ("a.txt", lambda p: p.write_text("Notes on the recording"), "not a table"),
    ],
)
def test_what_is_past_a_limit_or_no_depth_is_refused(folder, name, write, cause):
    if name == "a.pcd":
        pytest.importorskip("pypcd4")
    write(folder / name)
    with pytest.raises(FrameError, match=f"{name}.*{cause}"):
        FrameReader().read(folder / name)


@pytest.mark.parametrize(("module", "extra"), [("OpenEXR", "exr"), ("pypcd4.pypcd4", "pcd")])
def test_a_missing_library_names_its_extra(folder, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (folder / f"a.{extra}").touch()
    with pytest.raises(HandfarmError, match=f"extra `{extra}`"):
        FrameReader().read(*find_frames(folder))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", WRITERS)
def test_damage_is_refused_in_one_line_and_quietly(folder, name, capfd):
    WRITERS[name](path := folder / name)
    whole, reader, random = path.read_bytes(), FrameReader(), np.random.default_rng(0)
    for length in 0, 20, len(whole) // 2 - 41:
        path.write_bytes(whole[:length])
        with pytest.raises(FrameError, match=name):
            reader.read(path)
    for place in [
        *random.integers(min(len(whole), 300), size=15),
        *random.integers(len(whole), size=5),
    ]:
        path.write_bytes(whole[:place] + random.bytes(1) + whole[place + 1 :])
        try:
            assert np.isfinite(reader.read(path).depth).all()
        except FrameError as error:
            assert "\n" not in str(error)
    printed = capfd.readouterr()
    assert not printed.out and (not printed.err or name.endswith(".exr"))  # OpenEXR adds its own.
