"""Camera files: handfarm's JSON, and the forms that ROS, OpenCV and Open3D write."""

import json
import re
from dataclasses import fields
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from ...camera import LEAST_FOCAL_PX as LEAST_FOCAL_PX
from ...errors import HandfarmError, choices
from ..mount import Mount
from .description import CameraFile as CameraFile
from .keys import foreign_settings, loosely, refuse_unfollowed, stated_unit
from .values import COEFFICIENT_COUNTS, Settings, entries, from_matrix, lower_keys, number, shown

MAX_BYTES = 256 << 10
_ENTRY = re.compile(r"""[^\s,;"\[\]]+""")
_EXAMPLE = '{"fx": 580, "fy": 580}'


def camera_from(content: Any, source: str, size: tuple[int, int] | None = None) -> CameraFile:
    """The camera in a parsed file or message, for frames of `size`: their width and height."""
    try:
        return _checked(_settings(content))
    except ValueError as error:
        raise HandfarmError(f"{source}: {error}") from error


def read_camera_file(path: str | Path) -> CameraFile:
    """Read JSON, YAML, XML or NumPy by the file's suffix or, by any other, a 3x3 matrix as text."""
    try:
        return _checked(_settings(_content(Path(path))))
    except OSError as error:
        raise HandfarmError(
            f"{path}: cannot read the camera file ({error.strerror}). Check the path."
        ) from error
    except UnicodeError as error:
        raise HandfarmError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise HandfarmError(
            f"{path}, line {error.lineno}: this is not JSON ({error.msg}). Write it as {_EXAMPLE}."
        ) from error
    except yaml.MarkedYAMLError as error:
        raise HandfarmError(
            f"{path}, line {error.problem_mark.line + 1}: this is not YAML ({error.problem}). "
            "Correct it, or export it again."
        ) from error
    except yaml.YAMLError as error:
        raise HandfarmError(f"{path}: this holds control characters. Export it again.") from error
    except ElementTree.ParseError as error:
        raise HandfarmError(f"{path}: this is not XML ({error}). Export it again.") from error
    except RecursionError as error:
        raise HandfarmError(f"{path}: this is nested too deeply. Export it again.") from error
    except ValueError as error:
        raise HandfarmError(f"{path}: {error}") from error


def _content(path: Path) -> Any:
    """A file's named values, or the entries of a bare matrix."""
    with path.open("rb") as file:
        if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(
                f"this is over 256 kB, so it is no camera file. Write it as {_EXAMPLE}."
            )
    if (suffix := path.suffix.lower()) == ".npy":
        return _npy_entries(path)
    text = "\n".join(data.decode("utf-8-sig").strip().splitlines())
    if suffix in (".yaml", ".yml"):
        # OpenCV's first line is not YAML. BaseLoader passes over its tags and builds no objects.
        # ROS ends each message that it prints with a rule, which starts another document.
        return next(yaml.load_all(re.sub(r"(?m)^%YAML.*", "", text), yaml.BaseLoader), None)
    if suffix == ".xml":
        return {node.tag: _xml_value(node) for node in ElementTree.fromstring(text)}
    if suffix == ".json" or text.startswith("{"):
        # OpenCV's calibration sample writes a comment, which JSON does not have.
        return json.loads(re.sub(r"(?m)^[ \t]*+//.*", "", text), object_pairs_hook=lower_keys)
    text = re.sub("#.*", "", text)
    if len(found := _ENTRY.findall(text)) == 9:
        return found
    return _ENTRY.findall(re.sub(r"(?<=\d),(?=\d)", ".", text))  # They may be decimal commas.


def _npy_entries(path: Path) -> list[Any]:
    try:
        matrix = np.lib.format.open_memmap(path, mode="r")
        return [*matrix.reshape(9).astype(float, casting="safe").tolist()]
    except Exception as error:  # A bad header raises half a dozen unrelated types.
        raise ValueError(
            "this is no 3x3 array of numbers. Save the camera matrix alone."
        ) from error


def _xml_value(node: ElementTree.Element) -> Any:
    data = node.findtext("data")
    return (node.text or "").strip() if data is None else data.split()


def _settings(content: Any) -> Settings:
    """A file's content under the keys of handfarm's form."""
    if isinstance(content, list):
        return from_matrix(entries(content))
    if not isinstance(content, dict):
        raise ValueError(f"this holds no named values. Write it as {_EXAMPLE}.")
    loose = loosely(content)
    # A RIG, or Open3D's file of a camera with its pose.
    inner = "camera" if "projector" in loose else "intrinsic"
    if inner in loose:
        refuse_unfollowed(loose)
        settings = _settings(loose[inner])
        return settings | {"depth_unit_mm": stated_unit(loose) or settings.get("depth_unit_mm")}
    return foreign_settings(loose) or lower_keys(content.items())


def _checked(settings: Settings) -> CameraFile:
    mount = Mount(**{f.name: settings.pop(f.name) for f in fields(Mount) if f.name in settings})
    keys = [field.name for field in fields(CameraFile) if not field.kw_only]
    for key in settings:
        if key not in keys:
            raise ValueError(f"{shown(key)} is not a key of a camera file. Use {choices(keys)}.")
    stated = {key: value for key, value in settings.items() if value is not None}
    distortion = _distortion(stated.pop("distortion", []))
    numbers: Settings = {key: number(key, value) for key, value in stated.items()}
    for key in ("fx", "fy"):
        if key not in numbers:
            raise ValueError(f"{key} is missing. Give the focal lengths in pixels: {_EXAMPLE}.")
        if numbers[key] < LEAST_FOCAL_PX:
            raise ValueError(f"{key} is {numbers[key]:g}. Give it in pixels: {_EXAMPLE}.")
    for key in ("width", "height"):
        if key in numbers:
            if numbers[key] < 1 or numbers[key] % 1:
                raise ValueError(f"{key} is {numbers[key]:g}. Give a whole number above 0.")
            numbers[key] = int(numbers[key])
    if (unit := numbers.get("depth_unit_mm", 1)) <= 0:
        raise ValueError(f"depth_unit_mm is {unit:g}. Give the millimetres in one step, above 0.")
    return CameraFile(**numbers, distortion=distortion, mount=mount)


def _distortion(value: Any) -> tuple[float, ...]:
    if not isinstance(value, list) or len(value) not in (0, *COEFFICIENT_COUNTS):
        raise ValueError(
            f"distortion is {shown(value)}. Give a list of "
            f"{choices(map(str, COEFFICIENT_COUNTS))} numbers: k1, k2, p1, p2, k3 and so on."
        )
    coefficients = tuple(number("an entry of distortion", entry) for entry in value)
    return coefficients if any(coefficients) else ()
