"""TIFF, with a frame on each page."""

from functools import lru_cache
from pathlib import Path

from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, ImageFileDirectory_v2

from ..pixels import FrameError, check_size
from .base import Request, Stored, check_bytes, version_of
from .opencv import decoded

_MOST_PAGES = 2000  # OpenCV passes over all the earlier pages to reach one.
_LARGEST_MB = 2000  # OpenCV counts a buffer's bytes in 32 bits.


@lru_cache(maxsize=1)
def _sizes(path: Path, version: object) -> list[tuple[int, int]]:
    """Each page's width and height, from the headers alone."""
    sizes: list[tuple[int, int]] = []
    with path.open("rb") as file:
        header = file.read(16)
        is_big = header.startswith(b"II+")
        tags = ImageFileDirectory_v2(header if is_big else header[:8])
        visited = set()
        while tags.next:
            if len(sizes) == _MOST_PAGES:
                raise FrameError(f"{path}: this has over {_MOST_PAGES} pages. Save it as .npy.")
            visited.add(tags.next)
            file.seek(tags.next)
            tags.load(file)
            if IMAGEWIDTH not in tags or IMAGELENGTH not in tags or tags.next in visited:
                raise ValueError("its header is damaged or cut short")
            sizes.append((tags[IMAGEWIDTH], tags[IMAGELENGTH]))
    if not sizes:
        raise ValueError("it has no pages")
    return sizes


def count(file: Path) -> int:
    return len(_sizes(file, version_of(file)))


def decode(request: Request) -> Stored:
    file = request.file
    check_bytes(file, file.stat().st_size, _LARGEST_MB)
    check_size(file, *_sizes(file, version_of(file))[request.index])
    return Stored(decoded(file, request.index))  # Pillow's libtiff writes to standard error.
