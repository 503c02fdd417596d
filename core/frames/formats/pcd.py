"""PCL's point clouds, organised or not."""

import io
from itertools import islice

import numpy as np

from ...errors import missing_extra
from .base import Request, Stored, check_bytes
from .clouds import check_points, image_of

_HEADER_LINES, _LONGEST_LINE = 32, 1024
_MOST_FIELDS = 64


def decode(request: Request) -> Stored:
    try:
        from pypcd4.pypcd4 import MetaData, PointCloud
    except ImportError as error:
        raise missing_extra("pcd", f"{request.file}: a PCD cloud") from error
    with request.file.open("rb") as file:
        lines = []
        for line in islice(iter(lambda: file.readline(_LONGEST_LINE), b""), _HEADER_LINES):
            if not line.startswith((b"#", b"VERSION")):  # The library refuses versions before 0.7.
                lines.append(line.decode(errors="replace").strip())
            if line.startswith(b"DATA"):
                break
        else:
            raise ValueError("its header is damaged or cut short")
        header = MetaData.parse_header(lines)
        check_points(request, header.points)
        if not {"x", "y", "z"} <= set(header.fields) or sum(header.count) > _MOST_FIELDS:
            raise ValueError(f"it needs the fields x, y and z, among at most {_MOST_FIELDS}")
        size = header.points * header.build_dtype().itemsize
        check_bytes(request.file, size)
        data = file.read()
    # The library would unpack as many bytes as the second number after the header claims.
    if "compressed" in header.data.value and int.from_bytes(data[4:8], "little") > size:
        raise ValueError("it claims more data than its points need")
    content = io.BytesIO("\n".join([*lines, ""]).encode() + data)
    fields = PointCloud.from_fileobj(io.BufferedReader(content)).pc_data
    if fields.size != header.points:
        raise ValueError(f"it has {fields.size} of its {header.points} points")
    points = np.column_stack([fields[axis] for axis in "xyz"])
    is_organised = header.height > 1 and header.width * header.height == header.points
    return image_of(request, points, header.height if is_organised else 1)
