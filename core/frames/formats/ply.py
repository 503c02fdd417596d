"""PLY: the points of one depth frame. Faces and colours are ignored."""

import io
import re

import numpy as np

from .base import Request, Stored
from .clouds import check_points, image_of

_HEADER_BYTES = 1 << 14
# PCL declares faces with no properties, on which trimesh fails.
_EMPTY_ELEMENT = re.compile(rb"(?m)^element +\w+ +0\s*\n(?!property)")


def decode(request: Request) -> Stored:
    from trimesh.exchange.ply import load_ply  # It takes long to import.

    with request.file.open("rb") as file:
        header, end, _ = file.read(_HEADER_BYTES).partition(b"end_header")
        if not (end and (stated := re.search(rb"element +vertex +(\d+)", header))):
            raise ValueError("its header is damaged or cut short")
        check_points(request, count := int(stated[1]))
        file.seek(len(header))
        content = io.BytesIO(_EMPTY_ELEMENT.sub(b"", header) + file.read())
    loaded = load_ply(content, fix_texture=False, skip_materials=True)
    points = np.asarray(loaded.get("vertices", ()), float).reshape(-1, 3)
    if len(points) != count:
        raise ValueError(f"it has {len(points)} of its {count} points")
    return image_of(request, points)
