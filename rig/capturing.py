"""Projecting the Gray code and capturing it, for each pose in which a user stands the board."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Bytes, Floats
from ..core.errors import HandfarmError
from ..core.imaging.pictures import write_picture
from .calibration.graycode import Board, gray_pictures
from .projector import Projector
from .webcam import Webcam

_STILL_FRAMES, _STILL_PX = 30, 1.0  # A board that is propped up, and not one that is held.
_NEW_POSE_SQUARES = 0.5
_LONGEST_LAG_FRAMES = 30
_QUEUED_FRAMES = 4  # OpenCV keeps so many old ones while we are busy, and none while we measure.
_LEAST_CHANGE = 4.0  # Mean grey levels between a white and a black projector.


def _apart(one: Floats, other: Floats) -> float:
    """How far a board has moved. Its corners may be listed from either end."""
    return min(float(np.linalg.norm(one - way, axis=1).max()) for way in (other, other[::-1]))


class _Bench:
    """A projector, and a camera that is known to have caught up with it."""

    def __init__(self, projector: Projector, camera: Webcam) -> None:
        self._projector, self._camera = projector, camera
        self.white = np.full(projector.size[::-1], 255, np.uint8)
        self._wait = _LONGEST_LAG_FRAMES

    def look(self) -> Bytes:
        self._projector.poll()
        return np.asarray(cv2.cvtColor(self._camera.read(), cv2.COLOR_BGR2GRAY), np.uint8)

    def photograph(self, picture: Bytes) -> Bytes:
        self._projector.show(picture)
        for _ in range(self._wait):
            self.look()
        return self.look()

    def measure_lag(self) -> None:
        """Projectors and cameras both queue frames, and a stale one would spell a wrong code."""
        bright = self.photograph(self.white).mean()
        self._projector.show(0 * self.white)
        drops = np.array([bright - self.look().mean() for _ in range(_LONGEST_LAG_FRAMES)])
        if drops.max() < _LEAST_CHANGE:
            raise HandfarmError(
                "the camera does not see the projector's light. Aim both at the board, dim the "
                "room, and check `camera=` and `display=`."
            )
        self._wait = 2 * int(np.argmax(drops > drops.max() / 2)) + _QUEUED_FRAMES + 1

    def await_pose(self, board: Board, earlier: list[Floats]) -> Floats:
        self.photograph(self.white)
        start, still = None, 0
        while start is None or still < _STILL_FRAMES:
            corners = board.find(self.look())
            if corners is None or any(
                _apart(corners, old) < _NEW_POSE_SQUARES * board.square_px(old) for old in earlier
            ):
                start = None
            elif start is None or _apart(corners, start) > _STILL_PX:
                start, still = corners, 0
            else:
                still += 1
        return start


def _save(captures: Path, pictures: list[Bytes]) -> Path:
    """Add a pose's folder, whole or not at all."""
    names = (captures / f"capture_{number}" for number in itertools.count())
    folder = next(name for name in names if not name.exists())
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=captures) as partial:
        for i, picture in enumerate(pictures):
            write_picture(Path(partial, "pose", f"graycode_{i:02}.png"), picture)
        Path(partial, "pose").rename(folder)
    return folder


def capture_poses(
    captures: Path,
    board: Board,
    poses: int,
    projector: Projector,
    camera: Webcam,
    tell: Callable[[str], None] = print,
) -> Iterator[Path]:
    """Add `poses` folders to `captures`, and yield each. `tell` gets the user's instructions.

    A capture starts when the board has stood still in a new place for about a second.
    """
    try:
        captures.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HandfarmError(
            f"{captures}: cannot make the folder ({error.strerror}). Choose another place."
        ) from error
    bench, taken = _Bench(projector, camera), list[Floats]()
    projector.show(bench.white)
    for setting in camera.lock():
        tell(f"The camera will not lock its {setting}. Lock it in the camera's own tool.")
    bench.measure_lag()
    while len(taken) < poses:
        tell(
            f"Pose {len(taken) + 1} of {poses}: stand the whole {board} board in the light, at a "
            "new place and tilt, and let go of it."
        )
        corners = bench.await_pose(board, taken)
        pictures = [bench.photograph(picture) for picture in gray_pictures(projector.size)]
        after = board.find(pictures[-2])
        if after is None or _apart(after, corners) > _STILL_PX:
            tell("The board moved, so that pose was not saved.")
            continue
        taken.append(corners)
        yield _save(captures, pictures)
