"""Calibrating a camera and a projector together, from Gray-code captures of a chessboard."""

from dataclasses import replace
from pathlib import Path

import cv2

from ...core.errors import HandfarmError
from ...core.jobs.progress import Progress
from ..optics.photos import photos_in, read_photo
from ..rig_file import check_rig_path, write_rig
from .fitting import Calibration, check_scale, solve
from .graycode import Board, Size, check_projector
from .poses import UnusablePose, numbered_pictures, read_pose

LEAST_POSES = 3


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
        raise HandfarmError(f"`square_mm=` is {square_mm:g}. Give a square's side in millimetres.")
    check_projector(projector)
    check_rig_path(output)
    photos_in(captures)
    folders = sorted(p for p in captures.iterdir() if p.is_dir() and not p.name.startswith("."))
    sequences = list(filter(None, map(numbered_pictures, folders)))
    shape = read_photo(sequences[0][0], grey=True).shape if sequences else ()
    poses, skipped = [], []
    for done, paths in enumerate(sequences, 1):
        try:
            poses.append(read_pose(paths, board, square_mm, projector, shape))
        except UnusablePose as cause:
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
        check_scale(solved.rig, poses, square_mm)
    except HandfarmError as error:
        raise HandfarmError(f"{captures}: {error}") from error
    except cv2.error as error:
        raise HandfarmError(
            f"{captures}: no lens model fits these poses. Retake them, and check that each picture "
            "shows its own code."
        ) from error
    write_rig(output, solved.rig)
    return replace(solved, skipped=tuple(skipped))
