"""Record3D's `metadata`. Its matrix is for the colour image, of which depth is a smaller copy."""

from ..values import Listed, Settings, Size, entries, from_matrix, number, resized, same_shape

_MARKS = {"dw", "poses", "initpose", "perframeintrinsiccoeffs"}
_BARE = {"k", "w", "h", "fps", "depthunitmm", "rotation", "pitch", "mirrored", "range"}


def cameras(table: Settings, size: Size | None) -> list[Listed]:
    if not {"k", "w", "h"} <= table.keys():
        return []
    # Early versions wrote none of the marks, but all write the matrix column by column.
    by_column = isinstance(k := table["k"], list) and k[2:6:3] == [0, 0]
    if not (table.keys() & _MARKS or (by_column and table.keys() <= _BARE)):
        return []
    lens = from_matrix(entries(table["k"]), either_order=True)
    colour = number("w", table["w"]), number("h", table["h"])
    if size is None or not same_shape(size, colour):
        width, height = (round(number(f"d{key}", table.get(f"d{key}", table[key]))) for key in "wh")
        size = width, height
    return [Listed(resized(lens, colour, size))]
