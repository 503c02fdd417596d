import os
import shutil
import subprocess
from collections import deque
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.commands import handfarm

from handfarm.core.errors import HandfarmError
from handfarm.rig.calibration import calibrate
from handfarm.rig.calibration.fitting import check_scale, solve
from handfarm.rig.calibration.graycode import Board, gray_pictures
from handfarm.rig.calibration.poses import Pose
from handfarm.rig.capturing import _Bench, capture_poses
from handfarm.rig.projector import Projector
from handfarm.rig.rig_file import read_rig
from handfarm.rig.webcam import CameraLost, Webcam

BOARD, SQUARE, CAMERA_SIZE, SIZE = Board(7, 5), 40.0, (480, 360), (320, 240)
CAMERA = np.array([[700, 0, 245], [0, 700, 175], [0, 0, 1.0]])
PROJECTOR = np.array([[420, 0, 160], [0, 420, 200], [0, 0, 1.0]])
TURN, SHIFT = cv2.Rodrigues(np.array([0.18, 0.2, 0]))[0], np.array([-170.0, 0, 30])
TILTS = [(0.5, 0, 0), (-0.5, 0.1, 0.1), (0, 0.5, -0.1), (0.1, -0.5, 0)]


def homographies(tilt):
    """From the board's millimetres to the camera's pixels, and to the projector's."""
    turn = cv2.Rodrigues(np.array(tilt, float))[0]
    plane = np.c_[turn[:, :2], [0, 0, 850] - turn[:, :2] @ [120, 80]]
    return CAMERA @ plane, PROJECTOR @ (TURN @ plane + np.outer(SHIFT, [0, 0, 1]))


def photographer(tilt):
    camera, projector = homographies(tilt)
    squares = np.pad(np.indices((6, 8)).sum(axis=0) % 2 * 0.7 + 0.2, 2, constant_values=0.9)
    printed = cv2.GaussianBlur(np.kron(squares, np.ones((40, 40))).astype("f"), (0, 0), 1.2)
    origin = np.array([[1, 0, -119.5], [0, 1, -119.5], [0, 0, 1]])
    albedo = cv2.warpPerspective(printed, camera @ origin, CAMERA_SIZE, borderValue=0.9)
    cast = camera @ np.linalg.inv(projector)
    return lambda slide: (
        albedo * (20 + 0.9 * cv2.warpPerspective(slide, cast, CAMERA_SIZE))
    ).astype("u1")


def exact_pose(name, tilt):
    points = BOARD.points(SQUARE)
    seen = (cv2.perspectiveTransform(points[None, :, :2].copy(), h)[0] for h in homographies(tilt))
    return Pose(name, points, *seen)


def assert_is_the_true_rig(rig):
    np.testing.assert_allclose(rig.camera.matrix, CAMERA, atol=5)
    np.testing.assert_allclose(rig.projector.matrix, PROJECTOR, atol=5)
    np.testing.assert_allclose(rig.projector_from_camera[:, :3], TURN, atol=0.01)
    np.testing.assert_allclose(rig.projector_from_camera[:, 3], SHIFT, atol=6)


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    for i, tilt in enumerate(TILTS):
        (folder / f"Pose {i}").mkdir()
        for k, picture in enumerate(map(photographer(tilt), gray_pictures(SIZE))):
            cv2.imwrite(str(folder / f"Pose {i}/shot_{k}.BMP"), picture)
    return folder


def test_the_code_is_opencv_s():
    pictures = np.array(list(gray_pictures((8, 3)))) // 255
    columns = ["".join(map(str, bits)) for bits in pictures[0:6:2, 0].T]
    assert columns == ["000", "001", "011", "010", "110", "111", "101", "100"]
    assert pictures[6:10:2, :, 0].T.tolist() == [[0, 0], [0, 1], [1, 1]]
    assert (
        np.all(pictures[0::2] + pictures[1::2] == 1) and pictures[10].all() and len(pictures) == 12
    )


@pytest.mark.slow
def test_the_command_recovers_a_known_rig_and_passes_over_a_bad_pose(captures, tmp_path):
    shutil.copytree(captures, tmp_path / "in")
    shutil.copytree(captures / "Pose 0", tmp_path / "in/short", ignore=lambda *_: ["shot_3.BMP"])
    options = "--board", "7 X 5", "--square", SQUARE, "--projector", "320x240"
    result = handfarm("rig", "calibrate", "in", *options, "-o", "rig.json", cwd=tmp_path)
    assert "4 poses" in result.stdout and "short has 35" in result.stderr
    assert_is_the_true_rig(read_rig(tmp_path / "rig.json"))


@pytest.mark.parametrize(
    ("board", "size", "poses", "cause"),
    [
        (BOARD, SIZE, 2, "2 of 2. Capture at least 3"),
        (Board(8, 6), SIZE, 3, "no whole board with 8x6 inner corners"),
        (BOARD, (1024, 768), 3, "needs 42"),
    ],
)
def test_too_few_poses_write_nothing(captures, tmp_path, board, size, poses, cause):
    for i in range(poses):
        (tmp_path / str(i)).symlink_to(captures / f"Pose {i}")
    with pytest.raises(HandfarmError, match=cause):
        calibrate(tmp_path, tmp_path / "rig.json", board, SQUARE, size)
    assert not (tmp_path / "rig.json").exists()


def test_similar_poses_and_a_moved_board_say_what_to_retake():
    poses = [exact_pose(f"pose {i}", tilt) for i, tilt in enumerate(TILTS)]
    assert_is_the_true_rig(solve(poses, CAMERA_SIZE, SIZE).rig)
    for alike in ([exact_pose("", (0, 0, roll)) for roll in range(5)], poses[:2] * 3):
        with pytest.raises(HandfarmError, match="too alike"):
            solve(alike, CAMERA_SIZE, SIZE)
    poses[2] = replace(poses[2], projector=poses[2].projector + np.float32([0, 6]))
    with pytest.raises(HandfarmError, match=r"in pose 2.*Retake"):
        solve(poses, CAMERA_SIZE, SIZE)


@pytest.mark.parametrize(
    ("swapped", "cause"), [(4, "mirrored .* every pose"), (1, "in Pose 0, but")]
)
def test_a_mirrored_projector_is_named(captures, tmp_path, swapped, cause):
    shutil.copytree(captures, tmp_path / "in")
    for i in range(swapped):
        for old, new in (0, 1), (1, 0):
            shutil.copy(
                captures / f"Pose {i}/shot_{old}.BMP", tmp_path / f"in/Pose {i}/shot_{new}.BMP"
            )
    with pytest.raises(HandfarmError, match=cause):
        calibrate(tmp_path / "in", tmp_path / "rig.json", BOARD, SQUARE, SIZE)


def test_a_square_in_centimetres_is_named():
    poses = [exact_pose(f"pose {i}", tilt) for i, tilt in enumerate(TILTS)]
    check_scale(solve(poses, CAMERA_SIZE, SIZE).rig, poses, SQUARE)
    poses = [replace(pose, board=pose.board / 10) for pose in poses]
    with pytest.raises(HandfarmError, match=r"centimetres.*`square_mm=40`"):
        check_scale(solve(poses, CAMERA_SIZE, SIZE).rig, poses, SQUARE / 10)


@pytest.fixture
def screen(tmp_path, monkeypatch):
    """Starts an X server, and gives a function that reads its screen as BGR."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "320x240x24", "-nolisten", "tcp"]
    server = subprocess.Popen([*command, "-noreset", "-fbdir", tmp_path], pass_fds=[write])
    os.close(write)
    with os.fdopen(read) as pipe:
        monkeypatch.setenv("DISPLAY", f":{int(pipe.readline())}")
    monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
    pixels = np.memmap(tmp_path / "Xvfb_screen0", mode="r")[-320 * 240 * 4 :]
    yield lambda: np.array(pixels.reshape(240, 320, 4)[..., :3])
    server.terminate()
    server.wait()


@pytest.mark.slow
def test_a_picture_is_shown_pixel_for_pixel_until_escape(screen):
    picture = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    with Projector(0, SIZE) as projector:
        import pygame

        projector.show(picture)
        assert np.array_equal(screen(), picture)
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
        with pytest.raises(KeyboardInterrupt):
            projector.poll()
    for wrong in ({"display": 1}, {"size": (1024, 768)}):
        with pytest.raises(HandfarmError, match=r"no display.*only 0 \(320x240\)"):
            Projector(**wrong)


def test_with_no_screen_nothing_is_shown_to_nobody(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    with pytest.raises(HandfarmError, match="cannot open a window"):
        Projector()


class LaggingCamera:
    """Sees the screen's light on the board, three frames late."""

    def __init__(self, screen):
        self.screen, self.queue, self.take = screen, deque(maxlen=4), photographer(TILTS[0])

    def lock(self):
        return ["exposure"]

    def read(self):
        self.queue.append(self.screen()[..., 0])
        return cv2.cvtColor(self.take(self.queue[0]), cv2.COLOR_GRAY2BGR)


@pytest.mark.slow
def test_captures_through_a_real_window_hold_each_code_in_turn(screen, captures, tmp_path):
    camera, told, folder = LaggingCamera(screen), [], tmp_path / "taken"
    (folder / "capture_0").mkdir(parents=True)
    with Projector() as projector:
        for i, pose in enumerate(capture_poses(folder, BOARD, 2, projector, camera, told.append)):
            camera.take = photographer(TILTS[1])
            assert pose == folder / f"capture_{i + 1}" and len(list(pose.iterdir())) == 36
            for k in range(36):
                expected = cv2.imread(str(captures / f"Pose {i}/shot_{k}.BMP"))
                assert np.array_equal(cv2.imread(str(pose / f"graycode_{k:02}.png")), expected)
        assert "will not lock its exposure" in told[0] and "Pose 2 of 2" in told[2]
        camera.take = lambda slide: 0 * slide
        with pytest.raises(HandfarmError, match="does not see the projector"):
            next(capture_poses(folder, BOARD, 1, projector, camera, told.append))
    assert len(list(folder.iterdir())) == 3


@pytest.mark.slow
def test_the_capture_command_notices_a_camera_that_looks_elsewhere(screen, tmp_path):
    video = cv2.VideoWriter(tmp_path / "camera.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for _ in range(100):
        video.write(np.full((48, 64, 3), 90, np.uint8))
    video.release()
    options = "--board", "7x5", "--camera", "camera.avi", "--size", "64x48", "--display", 0
    result = handfarm("rig", "capture", "-o", "taken", *options, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "does not see the projector" in result.stderr.splitlines()[-1]


def test_a_camera_is_read_until_it_stops(tmp_path):
    path = str(tmp_path / "camera.avi")
    with pytest.raises(HandfarmError, match="no such camera"):
        Webcam(path)
    video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    video.write(np.full((48, 64, 3), (200, 100, 0), np.uint8))
    video.release()
    with pytest.raises(HandfarmError, match="gives 64x48, not 640x480"):
        Webcam(path, (640, 480))
    with Webcam(path, (64, 48)) as camera:
        np.testing.assert_allclose(camera.read()[9, 9], (200, 100, 0), atol=4)
        with pytest.raises(CameraLost):
            camera.read()


class V4l2:
    """Its exposure drifts while automatic, and can be set only while manual, as in that driver."""

    def __init__(self):
        self.values = {cv2.CAP_PROP_AUTO_EXPOSURE: 1, cv2.CAP_PROP_EXPOSURE: 5}

    def read(self):
        self.values[cv2.CAP_PROP_EXPOSURE] += self.values[cv2.CAP_PROP_AUTO_EXPOSURE] == 3
        return True, np.zeros((2, 2, 3), np.uint8)

    def set(self, key, value):
        automatic = self.values[cv2.CAP_PROP_AUTO_EXPOSURE] == 3
        if key == cv2.CAP_PROP_AUTO_WB or (key == cv2.CAP_PROP_EXPOSURE and automatic):
            return False
        self.values[key] = value
        return True

    def get(self, key):
        return self.values.get(key, 0)

    def getBackendName(self):
        return "V4L2"

    isOpened = release = getBackendName


@pytest.mark.parametrize(("asked", "held"), [(None, 35), (80, 80)])
def test_exposure_settles_and_is_then_held(monkeypatch, asked, held):
    driver = V4l2()
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: driver)
    with Webcam(0, exposure=asked) as camera:
        assert camera.lock() == ["white balance"]
        camera.read()
        assert driver.get(cv2.CAP_PROP_EXPOSURE) == held
    assert driver.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 3


class MediaFoundation(V4l2):
    """It clamps the exposure, and each switch's value goes into the setting that it switches."""

    def __init__(self):
        self.values = {cv2.CAP_PROP_AUTO_EXPOSURE: 0, cv2.CAP_PROP_EXPOSURE: -5}
        self.values[cv2.CAP_PROP_FOCUS] = 40

    def set(self, key, value):
        if key in (cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_EXPOSURE):
            self.values[cv2.CAP_PROP_EXPOSURE] = min(value, -2)
        if key in (cv2.CAP_PROP_AUTOFOCUS, cv2.CAP_PROP_FOCUS):
            self.values[cv2.CAP_PROP_FOCUS] = value
        return key != cv2.CAP_PROP_AUTO_WB

    def getBackendName(self):
        return "MSMF"


@pytest.mark.parametrize(("asked", "loose"), [(-6, []), (80, ["exposure"])])
def test_locking_keeps_the_focus_and_notices_a_clamped_exposure(monkeypatch, asked, loose):
    driver = MediaFoundation()
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: driver)
    with Webcam(0, exposure=asked) as camera:
        assert camera.lock() == [*loose, "white balance"]
        assert driver.get(cv2.CAP_PROP_FOCUS) == 40


def test_frames_that_queued_while_we_were_busy_are_passed_over():
    class Both:
        """A projector, and a camera with no lag but for the four frames in OpenCV's queue."""

        size, queue, poll = (8, 8), deque(), list

        def show(self, picture):
            self.seen = np.dstack([picture] * 3)

        def read(self):
            return self.queue.popleft() if self.queue else self.seen

    bench = _Bench(both := Both(), both)
    bench.measure_lag()
    both.queue += [both.seen] * 4
    assert bench.photograph(bench.white).all()
