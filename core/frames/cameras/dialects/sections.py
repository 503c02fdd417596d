"""Cameras in named sections: a RIG, Orbbec's parameters, Kalibr, or a dump of an SDK's streams."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..keys import shared_settings
from ..scale import MILLIMETRE_KEYS, UNIT_KEYS
from ..schema import OWN_KEYS
from ..values import Listed, Settings, Size, loosely, lower_keys, under
from .single import settings_of

_DEEPEST, _MOST_SECTIONS = 6, 200  # By YAML's aliases, a small file can hold a vast tree.
_STREAM = "aligneddepth|depth|colou?r|rgb|infrared|ir|left|right"
_GROUPED = (
    r"(?P<section>.+)\.(?P<key>\w+)",  # Camera.fx
    rf"(?P<section>{_STREAM})(camera(?!matrix))?(?!camera$)(?P<key>.+)",  # depthIntrinsic
    rf"(?P<key>[fc][xy]|pp[xy]|k|d|intrinsics?)(?P<section>{_STREAM})",  # fx_depth
)


def _sections(table: Settings) -> dict[str, Settings]:
    sections = defaultdict[str, Settings](dict)
    for key, value in table.items():
        found = next(filter(None, (re.fullmatch(pattern, key) for pattern in _GROUPED)), None)
        if isinstance(value, list) and value and all(isinstance(own, dict) for own in value):
            sections |= {f"{key}{i}": loosely(own) for i, own in enumerate(value[:_MOST_SECTIONS])}
        elif isinstance(value, dict) and not (
            found and re.match("intrinsics?$|dist|k$|cameram", found["key"])
        ):
            sections[key] |= loosely(value)
        elif found and not re.fullmatch(f"{UNIT_KEYS}|{MILLIMETRE_KEYS}", key):
            sections[found["section"]][found["key"]] = value
    return sections


def _beneath(table: Settings, levels: int, visits: Iterator[int]) -> Iterator[Listed]:
    for (name, section), _ in zip(_sections(table).items(), visits, strict=False):
        if settings := settings_of(section):
            yield Listed(settings, name)
        elif levels > 1:
            for camera in _beneath(section, levels - 1, visits):
                settings = shared_settings(section) | camera.settings
                yield Listed(settings, f"{name}.{camera.name}")


def cameras(table: Settings, size: Size | None) -> list[Listed]:
    if "projector" in table and isinstance(own := table.get("camera"), dict):  # a RIG
        if (stated := lower_keys(own.items())).keys() <= set(OWN_KEYS):
            return [Listed(stated)]
        table = {"camera": own}
    outer_size = dict(under(table, "width|height"))
    found = [
        replace(
            camera,
            settings=outer_size | {k: v for k, v in camera.settings.items() if v is not None},
        )
        for camera in _beneath(table, _DEEPEST, iter(range(_MOST_SECTIONS)))
    ]
    return sorted(found, key=lambda camera: "depth" not in camera.name)
