"""PLY: the points of one depth frame. Faces and colours are ignored."""

import re

import numpy as np

from .base import Request, Stored
from .clouds import check_points, image_of

_HEADER_BYTES = 1 << 14


def decode(request: Request) -> Stored:
    from trimesh.exchange.ply import load_ply  # It takes long to import.

    with request.file.open("rb") as file:
        header, end, _ = file.read(_HEADER_BYTES).partition(b"end_header")
        if not (end and (stated := re.search(rb"element +vertex +(\d+)", header))):
            raise ValueError("its header is damaged or cut short")
        check_points(request, count := int(stated[1]))
        file.seek(0)
        loaded = load_ply(file, fix_texture=False, skip_materials=True)
    points = np.asarray(loaded.get("vertices", ()), float).reshape(-1, 3)
    if len(points) != count:
        raise ValueError(f"it has {len(points)} of its {count} points")
    return image_of(request, points)
