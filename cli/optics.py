"""The `rig` commands that concern its projector, flashes and camera."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import HandfarmError
from .arguments import Output
from .output import progress_bars, say

RigFile = Annotated[Path, typer.Argument(help="A file from `handfarm rig calibrate`.")]
BoardSize = Annotated[str, typer.Option(help="The chessboard's inner corners, such as 9x7.")]


def _pair(text: str, option: str, example: str) -> tuple[int, int]:
    if not (pair := re.fullmatch(r"\s*(\d{1,6})\s*[x\u00d7*,]\s*(\d{1,6})\s*", text.lower())):
        raise HandfarmError(f'{option} is "{text}". Give two whole numbers, such as {example}.')
    return int(pair[1]), int(pair[2])


def capture(
    output: Output,
    board: BoardSize,
    poses: Annotated[int, typer.Option(min=1, help="How many poses to add.")] = 8,
    camera: Annotated[str, typer.Option(help="The camera's number or device.")] = "0",
    size: Annotated[
        str | None, typer.Option(help="The camera's resolution, such as 1280x720.")
    ] = None,
    exposure: Annotated[
        float | None, typer.Option(help="The exposure, in the driver's unit.")
    ] = None,
    display: Annotated[
        int | None, typer.Option(help="The projector's display, from 0. [default: the last]")
    ] = None,
) -> None:
    """Capture Gray codes on a chessboard, for `rig calibrate`."""
    from ..rig.calibration.graycode import Board
    from ..rig.capturing import capture_poses
    from ..rig.projector import Projector
    from ..rig.webcam import Webcam

    chessboard = Board(*_pair(board, "--board", "9x7"))
    pixels = None if size is None else _pair(size, "--size", "1280x720")
    with Webcam(camera, pixels, exposure) as webcam, Projector(display) as projector:
        for folder in capture_poses(
            output, chessboard, poses, projector, webcam, lambda line: print(line, file=sys.stderr)
        ):
            print(folder, flush=True)
    width, height = projector.size
    say("next", f"`handfarm rig calibrate`, with --board {chessboard} --projector {width}x{height}")


def calibrate(
    captures: Annotated[Path, typer.Argument(help="A folder from `handfarm rig capture`.")],
    output: Output,
    board: BoardSize,
    square: Annotated[float, typer.Option(help="A square's side, in millimetres.")],
    projector: Annotated[str, typer.Option(help="The projector's resolution, such as 1024x768.")],
) -> None:
    """Calibrate a camera and a projector into a RIG file."""
    from ..rig import calibration
    from ..rig.calibration.graycode import Board

    chessboard = Board(*_pair(board, "--board", "9x7"))
    size = _pair(projector, "--projector", "1024x768")
    with progress_bars() as progress:
        result = calibration.calibrate(captures, output, chessboard, square, size, progress)
    for cause in result.skipped:
        say("warning", f"a pose is left out: {cause}.")
    print(f"{output}: {result}")


def pattern(rig: RigFile, output: Output) -> None:
    """Write the stripes that a rig's projector must show."""
    from ..rig.stripes.files import write_pattern

    write_pattern(rig, output)


def decode(
    rig: RigFile,
    image: Annotated[Path, typer.Argument(help="The camera's picture of the stripes.")],
    output: Output,
    columns: Annotated[
        Path | None, typer.Option(help="A .npy file for each pixel's projector column.")
    ] = None,
) -> None:
    """Turn one striped picture into 16-bit millimetres."""
    from ..rig.stripes.files import decode_file

    depth = decode_file(rig, image, output, columns)
    print(f"{output}: {(depth > 0).sum():,} of {depth.size:,} pixels have a reading")
    if not depth.any():
        say("warning", f"{rig} gives the stripes no valid depth. Check its projector_from_camera.")


def edges(
    folder: Annotated[Path, typer.Argument(help="Pictures named left, right, up and down.")],
    output: Output,
) -> None:
    """Find depth edges from four flashes, for `recognize --edges`."""
    from ..rig.flashes import write_edges

    write_edges(folder, output)


COMMANDS: tuple[Callable[..., None], ...] = (capture, calibrate, pattern, decode, edges)
