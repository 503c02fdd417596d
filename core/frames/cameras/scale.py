"""The depth unit, as other programs' camera files state it. Faults are raised as `ValueError`."""

import re
from typing import Any

from .values import Settings, agreed, loosely, number, shown, under

UNIT_KEYS = "(depth(map)?|z)(scal(e|ing)(factor)?|factor|units?)m?|scale(factor)?|units?"
UNIT_KEYS += "|depthtomet(er|re)s|met(er|re)sperunit|depthscale(to|in)?m(et(er|re)s)?(perunit)?"
UNIT_KEYS += "|(png|integer)depthscale|factordepth|depthunitscalefactor"
MILLIMETRE_KEYS = "depth(unit|scale)mm(perunit)?"
_NAMED_UNITS = {"mm|millimet(er|re)s?": 1.0, "cm|centimet(er|re)s?": 10.0, "m|met(er|re)s?": 1000.0}
_COARSEST_MM = 10.0


def _step_mm(key: str, value: Any) -> float | None:
    """Programs mean three things by a depth scale, and its size tells which."""
    if isinstance(value, str) and value.strip().isalpha():
        if not key.startswith(("depth", "z")):  # The unit of a calibration board, or "pixels".
            return None
        for name, unit in _NAMED_UNITS.items():
            if re.fullmatch(name, value.strip().lower()):
                return unit
    elif (scale := number(key, value)) == 1:  # Millimetres to BOP, and metres to Open3D.
        return None
    elif scale == 1000 or (scale >= 100 and "unit" not in key):  # Such a unit may be micrometres.
        return round(1000 / scale, 6)
    elif 0 < scale <= 0.01:  # metres in a step
        return round(1000 * scale, 6)
    raise ValueError(
        f"{key} is {shown(value)}, which programs read in different ways. "
        "Add depth_unit_mm, the millimetres in one step."
    )


def stated_unit(loose: Settings) -> Any:
    """The millimetres in one step, as the file or one of its sections has them."""
    named = ((name, value) for name, value in loose.items() if not name.isdecimal())  # not BOP's
    sections = {name: loosely(value) for name, value in named if isinstance(value, dict)}
    tables = [loose, *sections.values()]
    if own := [number(*pair) for table in tables for pair in under(table, MILLIMETRE_KEYS)]:
        return agreed("depth_unit_mm", own)
    inner = {
        key if key.startswith("depth") else name + key: value
        for name, section in sections.items()
        for key, value in section.items()
    }
    steps = (_step_mm(*pair) for table in (loose, inner) for pair in under(table, UNIT_KEYS))
    return agreed("the millimetres in one step", [step for step in steps if step])


def scale_in_millimetres(table: Settings) -> Settings:
    """For BOP's and Orbbec's files, whose `depth_scale` is the millimetres in one step.

    A value that only makes sense in another program's meaning is left for `stated_unit`.
    """
    for key, value in under(table, "depthscale"):
        if 0.01 < number(key, value) <= _COARSEST_MM:
            return {"depthunitmm": value} | {k: v for k, v in table.items() if k != key}
    return table
