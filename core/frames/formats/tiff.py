"""TIFF, with a frame on each page."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from PIL.TiffImagePlugin import BITSPERSAMPLE, IMAGELENGTH, IMAGEWIDTH, ImageFileDirectory_v2

from ..pixels import FrameError, check_size, picture_error
from .base import Request, Stored, check_bytes, content_of, version_of
from .opencv import decoded

_MOST_PAGES = 2000  # OpenCV passes over all the earlier pages to reach one.
_LARGEST_MB = 2000  # OpenCV counts a buffer's bytes in 32 bits.


class _Page(NamedTuple):
    width: int
    height: int
    bits: tuple[int, ...]  # of each channel


@lru_cache(maxsize=1)
def _pages(path: Path, version: object) -> list[_Page]:
    """From the headers alone."""
    pages: list[_Page] = []
    with path.open("rb") as file:
        header = file.read(16)
        is_big = header.startswith(b"II+")
        tags = ImageFileDirectory_v2(header if is_big else header[:8])
        visited = set()
        while tags.next:
            if len(pages) == _MOST_PAGES:
                raise FrameError(f"{path}: this has over {_MOST_PAGES} pages. Save it as .npy.")
            visited.add(tags.next)
            file.seek(tags.next)
            tags.load(file)
            if IMAGEWIDTH not in tags or IMAGELENGTH not in tags or tags.next in visited:
                raise ValueError("its header is damaged or cut short")
            pages.append(_Page(tags[IMAGEWIDTH], tags[IMAGELENGTH], tags.get(BITSPERSAMPLE, (1,))))
    if not pages:
        raise ValueError("it has no pages")
    return pages


def count(file: Path) -> int:
    return len(_pages(file, version_of(file)))


def decode(request: Request) -> Stored:
    file = request.file
    check_bytes(file, request.size, _LARGEST_MB)
    page = _pages(file, version_of(file))[request.number]
    if max(page.bits) <= 8:
        raise picture_error(file, colour=len(page.bits) > 1)
    check_size(file, page.width, page.height)
    # Pillow's libtiff writes to standard error.
    return Stored(decoded(content_of(request), request.number))
