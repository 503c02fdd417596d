"""PNG pictures that carry handfarm's mark, which tells them from a user's own files."""

from pathlib import Path

from PIL import Image, PngImagePlugin

from .arrays import Bytes
from .errors import HandfarmError
from .files import refuse_foreign, replacing

_KEY, _MARK = "Software", "handfarm"


def is_our_picture(path: Path, *, in_colour: bool = False) -> bool:
    """Whether `write_picture` wrote this file. Only its header is read.

    Those in colour are for people to look at. The rest are depth or edges, to be read again.
    """
    try:
        with PngImagePlugin.PngImageFile(path) as picture:
            return picture.info.get(_KEY) == _MARK and (picture.mode == "RGB" or not in_colour)
    except (OSError, SyntaxError, ValueError):  # Pillow calls a bad header a SyntaxError.
        return False


def check_picture_path(path: Path) -> None:
    """Raise if `write_picture` would refuse `path`."""
    if path.suffix.lower() != ".png":
        raise HandfarmError(f"{path}: pictures are written as PNG. End the name with .png.")
    refuse_foreign(path, is_our_picture, "picture")


def write_picture(path: Path, bgr: Bytes) -> None:
    """Write (H, W, 3) blue, green and red, or (H, W) grey, over nothing but our own pictures."""
    check_picture_path(path)
    text = PngImagePlugin.PngInfo()
    text.add_text(_KEY, _MARK)
    picture = Image.fromarray(bgr[..., ::-1] if bgr.ndim == 3 else bgr)
    with replacing(path, is_our_picture, "picture") as partial:
        picture.save(partial, "PNG", pnginfo=text)
