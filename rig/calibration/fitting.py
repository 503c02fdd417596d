"""Fitting both lenses and their placement to the poses, and naming the cause if that fails."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...core.arrays import Floats
from ...core.camera import Camera
from ...core.errors import HandfarmError, choices
from ...core.transforms import affine
from ..optics.devices import Device, Rig
from ..stripes.geometry import choose_pattern
from .graycode import Size
from .poses import Pose

_LEAST_TILT_DEG = 10.0  # Between each two of three poses. Parallel boards fix no focal length.
_MOST_ERROR_PX, _AT_WIDTH_PX = 1.0, 1280
_MOST_FOCAL_ERROR = 0.02
# k1 and k2 alone: further terms fit no unseen board better, and run wild beyond the board.
_MODEL = cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3 | cv2.CALIB_USE_INTRINSIC_GUESS
# A projector's centre often lies at its picture's edge. From the middle, OpenCV's 30 steps end far
# short of that, and more may end in another minimum.
_CENTRES = 0.01, 0.5, 0.99
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 500, 1e-12)
# A square in centimetres shrinks everything tenfold: the board becomes smaller than a hand, and the
# baseline shorter than the 150 to 250 mm that a hand rig needs.
_SMALL_BOARD_MM, _SHORT_BASELINE_MM = 100.0, 100.0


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


class _Lens(NamedTuple):
    rms_px: float
    matrix: Any
    distortion: Any
    focal_error: float  # one standard deviation, as a share of the focal length


class _Fit(NamedTuple):
    rms_px: float
    camera: Device
    projector: Device
    projector_from_camera: Floats
    pose_errors_px: Floats
    focal_error: float  # the larger of the two lenses'


def _fit_lens(boards: Any, pixels: Any, size: Size, centres: Sequence[float]) -> _Lens:
    """One device's best fit, from starts with its centre at these shares of its height."""
    focal, fits = cv2.initCameraMatrix2D(boards, pixels, size)[0, 0], []
    for centre in centres:
        start = Device(*size, Camera(focal, focal, size[0] / 2, centre * size[1])).matrix
        rms, matrix, distortion, _, _, deviations, *_ = cv2.calibrateCameraExtended(
            boards, pixels, size, start, np.zeros(5), flags=_MODEL, criteria=_CONVERGED
        )
        fits.append(_Lens(rms, matrix, distortion, float(deviations.ravel()[0] / matrix[0, 0])))
    return min(fits, key=lambda fit: fit.rms_px)


def _fit(poses: Sequence[Pose], camera: Size, projector: Size) -> _Fit:
    """Fit each lens alone, and then both together."""
    boards: Any = [pose.board for pose in poses]
    seen: Any = [pose.camera for pose in poses]
    cast: Any = [pose.projector for pose in poses]
    unknown: Any = None
    first = _fit_lens(boards, seen, camera, [0.5])
    second = _fit_lens(boards, cast, projector, _CENTRES)
    lenses = first.matrix, first.distortion, second.matrix, second.distortion
    both: Any = cv2.stereoCalibrateExtended(
        *(boards, seen, cast, *lenses, camera, unknown, unknown), flags=_MODEL, criteria=_CONVERGED
    )
    rms, matrix, distortion, cast_matrix, cast_distortion, rotation, shift, *_, errors = both
    return _Fit(
        rms,
        _device(camera, matrix, distortion),
        _device(projector, cast_matrix, cast_distortion),
        affine(np.asarray(rotation, float), np.asarray(shift, float).ravel()),
        np.sqrt((np.asarray(errors) ** 2).mean(axis=1)),
        max(first.focal_error, second.focal_error),
    )


def _is_mirrored(pose: Pose) -> bool:
    """Both devices face the same side of the board, so its corners must wind the same way."""
    seen, cast = (pixels - pixels.mean(axis=0) for pixels in (pose.camera, pose.projector))
    return bool(np.linalg.det(seen.T @ cast) < 0)


def _check_mirroring(poses: Sequence[Pose]) -> None:
    mirrored = [pose.name for pose in poses if _is_mirrored(pose)]
    if len(mirrored) == len(poses):
        raise HandfarmError(
            "the projector's picture is mirrored relative to the camera's, in every pose. Switch "
            "off the projector's rear-projection or mirror mode, or the camera's mirroring, and "
            "capture again. If another tool took the pictures, check that each code comes before "
            "its inverse."
        )
    if mirrored:
        raise HandfarmError(
            f"the projector's picture is mirrored in {choices(mirrored, 'and')}, but not in the "
            "other poses. Check the order of those pictures, and retake the poses that are wrong."
        )


def check_scale(rig: Rig, poses: Sequence[Pose], square_mm: float) -> None:
    """Raise if the rig is so small that the square's side cannot have been in millimetres."""
    width = max(np.ptp(pose.board, axis=0).max() for pose in poses)
    baseline = np.linalg.norm(rig.projector_from_camera[:, 3])
    if width < _SMALL_BOARD_MM and baseline < _SHORT_BASELINE_MM:
        raise HandfarmError(
            f"with squares of {square_mm:g} mm, the board would be {width:.0f} mm wide and the "
            f"projector {baseline:.0f} mm from the camera. The square's side seems to be "
            f"in centimetres. Give it in millimetres: `square_mm={10 * square_mm:g}`."
        )


def solve(poses: Sequence[Pose], camera: Size, projector: Size) -> Calibration:
    """The rig that best explains `poses`. Raises, saying what to retake, if the fit is poor."""
    _check_mirroring(poses)
    _check_tilts(poses, Device(*camera, Camera.centred(camera[0], *camera)))
    fit = _fit(poses, camera, projector)
    limit = _MOST_ERROR_PX * max(max(camera) / _AT_WIDTH_PX, 1)
    if not (error := fit.pose_errors_px.max()) <= limit:
        # A bad pose raises the others' errors too, so find the one without which they agree.
        worst = min(
            poses,
            key=lambda bad: _fit([p for p in poses if p is not bad], camera, projector).rms_px,
        )
        raise HandfarmError(
            f"the error is {error:.1f} px, above {limit:.1f}, and the fault seems to be in "
            f"{worst.name}. Retake or remove that pose: the board must be flat and still, and the "
            "camera and projector must not move or refocus."
        )
    if not fit.focal_error <= _MOST_FOCAL_ERROR:
        raise HandfarmError(
            f"these poses leave a focal length uncertain by {fit.focal_error:.0%}. Add poses in "
            "which the board is larger in the picture, and tilted further."
        )
    geometry = fit.camera, fit.projector, fit.projector_from_camera
    errors = {pose.name: float(rms) for pose, rms in zip(poses, fit.pose_errors_px, strict=True)}
    return Calibration(Rig(*geometry, choose_pattern(*geometry)), fit.rms_px, errors)
