"""The layouts in which programs write a camera, with one reader each.

A reader takes a file's top table, after `loosely`, and the frames' size if that is known. It
returns the cameras under handfarm's keys, or none if the layout is another's. It raises
`ValueError` for a fault.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..keys import shared_settings
from ..schema import EXAMPLE
from ..values import Listed, Settings, Size, entries, from_matrix, loosely, lower_keys
from . import azure, bop, depthai, realsense_viewer, record3d, sections, single

DIALECTS: tuple[Callable[[Settings, Size | None], list[Listed]], ...] = (
    azure.cameras,
    depthai.cameras,
    realsense_viewer.cameras,
    record3d.cameras,
    bop.cameras,
    single.cameras,
    sections.cameras,
)
"""The first that finds a camera decides, so the general ones come last."""


def listed_cameras(content: Any, size: Size | None) -> list[Listed]:
    """At least one camera. What no dialect claims is taken as handfarm's own form."""
    if isinstance(content, list) and content and all(isinstance(own, dict) for own in content):
        content = {"camera": content}
    if isinstance(content, list):
        return [Listed(from_matrix(entries(content)))]
    if not isinstance(content, dict):
        raise ValueError(f"this holds no named values. Write it as {EXAMPLE}.")
    table = loosely(content)
    for dialect in DIALECTS:
        if cameras := dialect(table, size):
            # A user may add a unit or a mount to any program's file.
            shared = {} if dialect is single.cameras else shared_settings(table)
            return [replace(camera, settings=camera.settings | shared) for camera in cameras]
    return [Listed(lower_keys(content.items()))]
