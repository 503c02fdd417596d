"""Parsing a camera file into tables and lists. Faults are raised as `ValueError`."""

import configparser
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from ...storage.text import decode_text
from .schema import EXAMPLE
from .values import Settings, lower_keys

_LARGEST_KB = 256
_LARGEST_JSON_KB = 4096  # BOP and Record3D list a pose for every frame.
_SMALL_ARRAY_BYTES = 1024
_ENTRY = re.compile(r"""[^\s,;"\[\]]+""")
_PAIR = re.compile(r"(?m)^[ \t]*+([A-Za-z][\w .()]{0,40}?)[ \t]*+[:=,;][ \t]*+(\S.*)$")
# As the RealSense SDK prints its intrinsics.
_PRINTED = re.compile(
    r"\[ *+(?P<width>\d++)x(?P<height>\d++) ++p\[(?P<ppx>\S++) (?P<ppy>[^]]++)\]"
    r" ++f\[(?P<fx>\S++) (?P<fy>[^]]++)\] ++(?P<model>[^[]++)\[(?P<coeffs>[^]]++)\] *+\]"
)


def _json(text: str) -> Any:
    try:
        # OpenCV's calibration sample writes a comment, which JSON does not have.
        # The Azure Kinect's SDK ends its text with a null.
        plain = re.sub(r"(?m)^[ \t]*+//.*", "", text).rstrip("\0")
        return json.loads(plain, object_pairs_hook=lower_keys)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {error.lineno}: this is not JSON ({error.msg}). Write it as {EXAMPLE}."
        ) from error


def _yaml(text: str) -> Any:
    try:
        # OpenCV's first line is not YAML. BaseLoader passes over its tags and builds no objects.
        # ROS ends each message that it prints with a rule, which starts another document.
        return next(yaml.load_all(re.sub(r"(?m)^%YAML.*", "", text), yaml.BaseLoader), None)
    except yaml.MarkedYAMLError as error:
        raise ValueError(
            f"line {error.problem_mark.line + 1}: this is not YAML ({error.problem}). "
            "Correct it, or export it again."
        ) from error
    except yaml.YAMLError as error:
        raise ValueError("this holds control characters. Export it again.") from error


def _xml_value(node: ElementTree.Element) -> Any:
    data = node.findtext("data")
    return (node.text or "").strip() if data is None else data.split()


def _xml(text: str) -> Settings:
    try:
        return {node.tag: _xml_value(node) for node in ElementTree.fromstring(text)}
    except ElementTree.ParseError as error:
        raise ValueError(f"this is not XML ({error}). Export it again.") from error


def _ini(text: str) -> Settings:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError("this is not an INI file. Export it again.") from error
    return {name: dict(parser[name]) for name in parser.sections()}


def _one_or_several(value: str) -> str | list[str]:
    """A line's value, as a list if it is four or more numbers."""
    listed = _ENTRY.findall(value)
    return listed if len(listed) >= 4 and not re.search(r"[^-+.\deE]", "".join(listed)) else value


def _plain_text(text: str) -> Any:
    """JSON, printed intrinsics, a name and a value on each line, or a bare matrix's entries."""
    if text.startswith("{"):
        return _json(text)
    if printed := _PRINTED.fullmatch(text):
        return printed.groupdict() | {"coeffs": printed["coeffs"].split()}
    if re.match(r"header:\s", text):  # a message that ROS has printed
        return _yaml(text)
    if re.fullmatch(r"width: .*, ppx: .*", text):  # as pyrealsense2 once printed them
        return _yaml(f"{{{text}}}")
    text = re.sub("#.*", "", text)
    if pairs := _PAIR.findall(text):
        return lower_keys((key, _one_or_several(value.strip(' ,;"'))) for key, value in pairs)
    decimal_commas = _ENTRY.findall(re.sub(r"(?<=\d),(?=\d)", ".", text))
    return decimal_commas if len(decimal_commas) in (9, 12, 16) else _ENTRY.findall(text)


def _npy(path: Path) -> list[Any]:
    try:
        matrix = np.lib.format.open_memmap(path, mode="r")
        if matrix.size not in (9, 16):
            raise ValueError(matrix.shape)
        return [*matrix.ravel().astype(float, casting="safe").tolist()]
    except OSError:
        raise
    except Exception as error:  # A bad header raises half a dozen unrelated types.
        raise ValueError(
            "this is no 3x3 or 4x4 array of numbers. Save the camera matrix alone."
        ) from error


def _npz(path: Path) -> Settings:
    """The small arrays. The large ones are frames, or a calibration's points."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                small = (m for m in archive.infolist() if m.file_size <= _SMALL_ARRAY_BYTES)
                arrays = {m.filename: np.lib.format.read_array(archive.open(m)) for m in small}
            return {
                name.removesuffix(".npy"): array.squeeze().tolist()
                for name, array in arrays.items()
                if 0 < array.size <= _SMALL_ARRAY_BYTES
            }
        except Exception as error:  # As for one array. NumPy refuses pickled ones.
            raise ValueError("this is no .npz file of plain arrays. Save it again.") from error


_BINARY: dict[str, Callable[[Path], Any]] = {".npy": _npy, ".npz": _npz}
_TEXT: dict[str, Callable[[str], Any]] = {
    ".json": _json,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".xml": _xml,
    ".ini": _ini,
}


def parse(path: Path) -> Any:
    """A file's named values, or the entries of a bare matrix. The suffix tells the syntax."""
    if (suffix := path.suffix.lower()) in _BINARY:
        return _BINARY[suffix](path)
    limit_kb = _LARGEST_JSON_KB if suffix in (".json", "") else _LARGEST_KB
    with path.open("rb") as file:
        if len(data := file.read((limit_kb << 10) + 1)) > limit_kb << 10:
            raise ValueError(
                f"this is over {limit_kb} kB, so it is no camera file. Write it as {EXAMPLE}."
            )
    try:
        text = "\n".join(decode_text(data).strip().splitlines())
    except UnicodeError as error:
        raise ValueError("this is not UTF-8 text. Save it as UTF-8.") from error
    return _TEXT.get(suffix, _plain_text)(text)
