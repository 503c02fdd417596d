"""Reading one pose of the chessboard from its folder of Gray-code pictures."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import HandfarmError
from ..optics.photos import photos_in, read_photo
from .graycode import Board, Size, picture_count, projector_corners


@dataclass(frozen=True, eq=False)
class Pose:
    """The board's corners in one capture: on the board in mm, and in each device's pixels."""

    name: str
    board: Floats
    camera: Floats
    projector: Floats


class UnusablePose(Exception):
    """One pose cannot be used. The others may still be enough."""


def numbered_pictures(folder: Path) -> list[Path]:
    numbers = {path: re.findall(r"\d+", path.stem) for path in photos_in(folder)}
    return sorted(filter(numbers.get, numbers), key=lambda path: int(numbers[path][-1]))


def read_pose(
    paths: list[Path], board: Board, square_mm: float, projector: Size, shape: tuple[int, ...]
) -> Pose:
    folder = paths[0].parent
    if len(paths) != picture_count(projector):
        raise UnusablePose(
            f"{folder} has {len(paths)} numbered pictures, and a {projector[0]}x{projector[1]} "
            f"projector needs {picture_count(projector)} (check `projector=`)"
        )
    pictures = [read_photo(path, grey=True) for path in paths]
    for path, picture in zip(paths, pictures, strict=True):
        if picture.shape != shape:
            raise HandfarmError(
                f"{path}: the picture is {picture.shape[1]}x{picture.shape[0]}, but the first is "
                f"{shape[1]}x{shape[0]}. Retake the poses at one size."
            )
    if (corners := board.find(pictures[-2])) is None:
        raise UnusablePose(f"{paths[-2]} shows no whole board with {board} inner corners")
    cast = projector_corners(pictures, corners, round(board.square_px(corners) / 2), projector)
    lit = np.isfinite(cast[:, 0])
    if lit.mean() < 0.5:
        raise UnusablePose(f"in {folder} the code can be read at only {lit.sum()} of the corners")
    return Pose(folder.name, board.points(square_mm)[lit], corners[lit], cast[lit])
