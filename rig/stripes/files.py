"""The stripe sensor on files."""

import os
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import HandfarmError
from ...core.imaging.pictures import is_our_depth, write_depth, write_picture
from ...core.imaging.stored_depth import stored_depth
from ...core.storage.files import refuse_foreign, replacing
from ..optics.pattern import pattern_picture
from ..optics.photos import read_photo
from ..rig_file import read_rig
from .decoder import Decoder, Misplaced

_COLUMNS_MARK = b"\nhandfarm columns\n"  # After the array, where NumPy does not read.


def write_pattern(rig_file: Path, output: Path) -> None:
    """Write the picture that the rig's projector must show."""
    rig = read_rig(rig_file)
    write_picture(output, pattern_picture(rig.pattern, rig.projector.width, rig.projector.height))


def _is_columns(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(_COLUMNS_MARK), 0))
        return file.read() == _COLUMNS_MARK


def decode_file(rig_file: Path, image: Path, output: Path, columns: Path | None = None) -> Floats:
    """Write a striped picture's depth as 16-bit millimetres, and give it unrounded.

    `columns` gets the projector's column at each pixel, or NaN. Both lie pixel for pixel on the
    picture, so they have its lens's distortion. Columns hold under a wrong transform too, so
    with them such a RIG is not refused, and gives no readings.
    """
    for path, suffix, is_ours, what in (
        (output, ".png", is_our_depth, "depth frame"),
        (columns, ".npy", _is_columns, "table of columns"),
    ):
        if path is not None:
            if path.suffix.lower() != suffix:
                raise HandfarmError(f"{path}: a {what} needs a name that ends with {suffix}.")
            refuse_foreign(path, is_ours, what)
    decoder = Decoder(read_rig(rig_file))
    picture = read_photo(image)
    stripes = decoder.identify(picture, str(image))
    try:
        depth = decoder.depth(stripes, source=str(image))
    except Misplaced:
        if columns is None:
            raise
        depth = np.zeros(picture.shape[:2], np.float32)
    depth[stored_depth(depth) == 0] = 0
    write_depth(output, stored_depth(depth))
    if columns is not None:
        with (
            replacing(columns, _is_columns, "table of columns") as partial,
            partial.open("wb") as file,
        ):
            np.save(file, decoder.columns(stripes))
            file.write(_COLUMNS_MARK)
    return depth
