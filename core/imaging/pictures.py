"""PNG pictures that carry handfarm's mark, which tells them from a user's own files."""

import base64
from pathlib import Path

import cv2
from PIL import Image, PngImagePlugin

from ..arrays import Array, Bytes
from ..errors import HandfarmError
from ..storage.files import refuse_foreign, replacing

_KEY, _MARK = "Software", "handfarm"
_DEPTH_MARK = "handfarm depth"


def _header(path: Path) -> tuple[str | None, str | None]:
    """A PNG's mark and mode."""
    try:
        with PngImagePlugin.PngImageFile(path) as picture:
            return picture.info.get(_KEY), picture.mode
    except (OSError, SyntaxError, ValueError):  # Pillow calls a bad header a SyntaxError.
        return None, None


def _save(path: Path, pixels: Array, mark: str, **options: int) -> None:
    text = PngImagePlugin.PngInfo()
    text.add_text(_KEY, mark)
    Image.fromarray(pixels).save(path, "PNG", pnginfo=text, **options)


def is_our_picture(path: Path, *, in_colour: bool = False) -> bool:
    """Whether `write_picture` wrote this file. Only its header is read.

    Those in colour are for people to look at. The rest are depth or edges, to be read again.
    """
    mark, mode = _header(path)
    return mark == _MARK and (mode == "RGB" or not in_colour)


def check_picture_path(path: Path) -> None:
    """Raise if `write_picture` would refuse `path`."""
    if path.suffix.lower() != ".png":
        raise HandfarmError(f"{path}: pictures are written as PNG. End the name with .png.")
    refuse_foreign(path, is_our_picture, "picture")


def write_picture(path: Path, bgr: Bytes) -> None:
    """Write (H, W, 3) blue, green and red, or (H, W) grey, over nothing but our own pictures.

    A picture to look at does not replace edges.
    """
    check_picture_path(path)
    in_colour = bgr.ndim == 3
    kind = "colour picture" if in_colour else "picture"
    with replacing(path, lambda old: is_our_picture(old, in_colour=in_colour), kind) as partial:
        _save(partial, bgr[..., ::-1] if bgr.ndim == 3 else bgr, _MARK)


def is_our_depth(path: Path) -> bool:
    return _header(path)[0] == _DEPTH_MARK


def write_depth(path: Path, depth_mm: Array) -> None:
    """Write uint16 millimetres, over nothing but such a frame of ours."""
    with replacing(path, is_our_depth, "depth frame") as partial:
        _save(partial, depth_mm, _DEPTH_MARK, compress_level=1)


def data_url(picture: Bytes, kind: str) -> str:
    """A BGR or grey picture as a web page embeds it. `kind` is "png" or "jpeg"."""
    content = cv2.imencode(f".{kind}", picture)[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
