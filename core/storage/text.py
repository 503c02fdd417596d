"""Decoding the text files that users write, in the encodings that their editors and shells use."""

import codecs
import io
from pathlib import Path
from typing import TextIO

# Windows PowerShell's `>` writes UTF-16 with a byte order mark. UTF-32's mark begins as UTF-16's.
_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"": "utf-8-sig",
}


def as_text(binary: io.BufferedReader) -> TextIO:
    """A stream's text: UTF-8, or what its byte order mark names. Every line ends in "\\n".

    Reading raises `UnicodeDecodeError`, which is a `ValueError`, if it is in another encoding.
    """
    start = binary.peek(len(codecs.BOM_UTF32))
    encoding = next(name for mark, name in _ENCODINGS.items() if start.startswith(mark))
    return io.TextIOWrapper(binary, encoding)


def open_text(path: Path) -> TextIO:
    """Open a user's text file, to read as `as_text` describes."""
    return as_text(path.open("rb"))


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def decode_text(content: bytes) -> str:
    """`read_text` for bytes that have been read already."""
    return as_text(io.BufferedReader(io.BytesIO(content))).read()
