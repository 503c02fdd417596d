"""Calibrating a camera and a projector together, from Gray-code captures of a chessboard."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.arrays import Floats
from ..core.camera import Camera
from ..core.errors import HandfarmError
from ..core.jobs.runner import Progress
from ..core.transforms import affine
from .graycode import Board, Size, check_projector, picture_count, projector_corners
from .photos import photos_in, read_photo
from .rig_file import Device, Rig, check_rig_path, write_rig
from .stripes.geometry import choose_pattern

LEAST_POSES = 3
_LEAST_TILT_DEG = 10.0  # Between each two of three poses. Parallel boards fix no focal length.
_MOST_ERROR_PX, _AT_WIDTH_PX = 1.0, 1280
_MOST_FOCAL_DOUBT = 0.02
# k1 and k2 alone: further terms fit no unseen board better, and run wild beyond the board.
_MODEL = cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3 | cv2.CALIB_USE_INTRINSIC_GUESS
# A projector's centre often lies at its picture's edge. From the middle, OpenCV's 30 steps end far
# short of that, and more may end in another minimum.
_CENTRES = 0.01, 0.5, 0.99
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 500, 1e-12)


@dataclass(frozen=True, eq=False)
class Pose:
    """The board's corners in one capture: on the board in mm, and in each device's pixels."""

    name: str
    board: Floats
    camera: Floats
    projector: Floats


@dataclass(frozen=True)
class Calibration:
    rig: Rig
    rms_px: float
    poses: dict[str, float]  # Each one's rms in pixels.
    skipped: tuple[str, ...] = ()  # Why each other pose was left out.

    def __str__(self) -> str:
        baseline = np.linalg.norm(self.rig.projector_from_camera[:, 3])
        return (
            f"{len(self.poses)} poses, {self.rms_px:.2f} px rms: camera fx "
            f"{self.rig.camera.pinhole.fx:.0f}, projector fx {self.rig.projector.pinhole.fx:.0f}, "
            f"{baseline:.0f} mm apart"
        )


class _Unusable(Exception):
    """One pose is of no use."""


def _numbered(folder: Path) -> list[Path]:
    numbers = {path: re.findall(r"\d+", path.stem) for path in photos_in(folder)}
    return sorted(filter(numbers.get, numbers), key=lambda path: int(numbers[path][-1]))


def _read_pose(
    paths: list[Path], board: Board, square_mm: float, projector: Size, shape: tuple[int, ...]
) -> Pose:
    folder = paths[0].parent
    if len(paths) != picture_count(projector):
        raise _Unusable(
            f"{folder} has {len(paths)} numbered pictures, and a {projector[0]}x{projector[1]} "
            f"projector needs {picture_count(projector)} (check --projector)"
        )
    pictures = [read_photo(path, grey=True) for path in paths]
    for path, picture in zip(paths, pictures, strict=True):
        if picture.shape != shape:
            raise HandfarmError(
                f"{path}: the picture is {picture.shape[1]}x{picture.shape[0]}, but the first is "
                f"{shape[1]}x{shape[0]}. Retake the poses at one size."
            )
    if (corners := board.find(pictures[-2])) is None:
        raise _Unusable(f"{paths[-2]} shows no whole board with {board} inner corners")
    cast = projector_corners(pictures, corners, round(board.square_px(corners) / 2), projector)
    lit = np.isfinite(cast[:, 0])
    if lit.mean() < 0.5:
        raise _Unusable(f"in {folder} the code can be read at only {lit.sum()} of the corners")
    return Pose(folder.name, board.points(square_mm)[lit], corners[lit], cast[lit])


def _check_tilts(poses: Sequence[Pose], device: Device) -> None:
    normals = [
        cv2.Rodrigues(cv2.solvePnP(pose.board, pose.camera, device.matrix, None)[1])[0][:, 2]
        for pose in poses
    ]
    least = math.cos(math.radians(_LEAST_TILT_DEG))
    if not any(
        max(abs(a @ b), abs(b @ c), abs(c @ a)) < least
        for a, b, c in itertools.combinations(normals, 3)
    ):
        raise HandfarmError(
            "the board's poses are too alike. Retake them with the board tilted about 30 degrees "
            "to the left, the right, the top and the bottom."
        )


def _device(size: Size, matrix: Any, distortion: Any) -> Device:
    pinhole = Camera(*map(float, matrix[[0, 1, 0, 1], [0, 1, 2, 2]]))
    return Device(*size, pinhole, tuple(distortion.ravel()[:5].tolist()))


def _fit_alone(boards: Any, pixels: Any, size: Size, centres: Sequence[float]) -> Any:
    """One device's best fit, from starts with its centre at these shares of its height."""
    focal, fits = cv2.initCameraMatrix2D(boards, pixels, size)[0, 0], []
    for centre in centres:
        start = Device(*size, Camera(focal, focal, size[0] / 2, centre * size[1])).matrix
        fits.append(
            cv2.calibrateCameraExtended(
                boards, pixels, size, start, np.zeros(5), flags=_MODEL, criteria=_CONVERGED
            )
        )
    return min(fits, key=lambda fit: fit[0])


def _fit(poses: Sequence[Pose], camera: Size, projector: Size) -> tuple[Any, float]:
    """OpenCV's joint fit, and the larger doubt in a focal length, as a share of it."""
    boards: Any = [pose.board for pose in poses]
    seen: Any = [pose.camera for pose in poses]
    cast: Any = [pose.projector for pose in poses]
    unknown: Any = None
    alone = _fit_alone(boards, seen, camera, [0.5]), _fit_alone(boards, cast, projector, _CENTRES)
    lenses = alone[0][1], alone[0][2], alone[1][1], alone[1][2]
    both = cv2.stereoCalibrateExtended(
        *(boards, seen, cast, *lenses, camera, unknown, unknown), flags=_MODEL, criteria=_CONVERGED
    )
    return both, max(float(fit[5].ravel()[0] / fit[1][0, 0]) for fit in alone)


def solve(poses: Sequence[Pose], camera: Size, projector: Size) -> Calibration:
    """The rig that best explains `poses`. Raises, saying what to retake, if it is unsure."""
    _check_tilts(poses, Device(*camera, Camera.centred(camera[0], *camera)))
    both, doubt = _fit(poses, camera, projector)
    errors = np.sqrt((np.asarray(both[-1]) ** 2).mean(axis=1))
    limit = _MOST_ERROR_PX * max(max(camera) / _AT_WIDTH_PX, 1)
    if not errors.max() <= limit:
        # A bad pose drags the others along, so it is the one without which they agree.
        worst = min(
            poses, key=lambda bad: _fit([p for p in poses if p is not bad], camera, projector)[0][0]
        )
        raise HandfarmError(
            f"the error is {errors.max():.1f} px, above {limit:.1f}, and the fault seems to be in "
            f"{worst.name}. Retake or remove that pose: the board must be flat and still, and the "
            "camera and projector must not move or refocus."
        )
    if not doubt <= _MOST_FOCAL_DOUBT:
        raise HandfarmError(
            f"the poses fix a focal length only to {doubt:.0%}. Add poses in which the board is "
            "larger in the picture, and tilted further."
        )
    devices = _device(camera, both[1], both[2]), _device(projector, both[3], both[4])
    placement = affine(np.asarray(both[5], float), np.asarray(both[6], float).ravel())
    rig = Rig(*devices, placement, choose_pattern(*devices, placement))
    return Calibration(
        rig, both[0], {pose.name: float(rms) for pose, rms in zip(poses, errors, strict=True)}
    )


def calibrate(
    captures: Path,
    output: Path,
    board: Board,
    square_mm: float,
    projector: Size,
    progress: Progress | None = None,
) -> Calibration:
    """Write the RIG file for `captures`, which has a folder of numbered pictures for each pose."""
    if not 1 <= square_mm <= 1000:
        raise HandfarmError(f"--square is {square_mm:g}. Give a square's side in millimetres.")
    check_projector(projector)
    check_rig_path(output)
    photos_in(captures)
    folders = sorted(p for p in captures.iterdir() if p.is_dir() and not p.name.startswith("."))
    sequences = list(filter(None, map(_numbered, folders)))
    shape = read_photo(sequences[0][0], grey=True).shape if sequences else ()
    poses, skipped = [], []
    for done, paths in enumerate(sequences, 1):
        try:
            poses.append(_read_pose(paths, board, square_mm, projector, shape))
        except _Unusable as cause:
            skipped.append(str(cause))
        if progress:
            progress("Reading poses", done, len(sequences))
    if len(poses) < LEAST_POSES:
        why = f": {skipped[0]}" if skipped else ""
        raise HandfarmError(
            f"{captures}: too few poses are usable, {len(poses)} of {len(sequences)}{why}. "
            f"Capture at least {LEAST_POSES}, a folder each, with `handfarm rig capture`."
        )
    try:
        solved = solve(poses, (shape[1], shape[0]), projector)
    except HandfarmError as error:
        raise HandfarmError(f"{captures}: {error}") from error
    except cv2.error as error:
        raise HandfarmError(
            f"{captures}: no lens explains these poses. Retake them, and check that each picture "
            "shows its own code."
        ) from error
    write_rig(output, solved.rig)
    return Calibration(solved.rig, solved.rms_px, solved.poses, tuple(skipped))
