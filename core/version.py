"""Which handfarm this is. Workers and cached results must agree with the command on it."""

import hashlib
from functools import cache
from pathlib import Path

RELEASE = "0.2.0"

_FOLDERS = ("core", "handmodel", "render", "recognize", "train")  # all that a task can run
_SUFFIXES = (".py", ".onnx", ".npz")


@cache
def fingerprint() -> str:
    """The release and a hash of its code and networks, which tells two checkouts apart.

    It is the same on every platform, although Git on Windows may change line ends to CRLF.
    """
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in _FOLDERS:
        for file in sorted((root / folder).rglob("*"), key=Path.as_posix):
            if file.suffix in _SUFFIXES and not file.name.startswith("."):
                digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return f"{RELEASE}+{digest.hexdigest()[:10]}"
