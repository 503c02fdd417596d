"""The calibration table that the RealSense Viewer exports: a rectified camera for each size."""

import re
from collections import defaultdict

from ..values import Listed, Settings, Size, number

_KEYS = {"fx": "fx", "fy": "fy", "ppx": "cx", "ppy": "cy", "width": "width", "height": "height"}


def cameras(table: Settings, size: Size | None) -> list[Listed]:
    rows = defaultdict[str, Settings](dict)
    for key, value in table.items():
        if (found := re.fullmatch(r"(rectified\.\d+)\.(\w+)", key)) and found[2] in _KEYS:
            rows[found[1]][_KEYS[found[2]]] = number(key, value)
    # The table keeps rows of zeros for sizes that the model lacks.
    return [Listed(row, name) for name, row in rows.items() if all(row.values())]
