"""The depth units that frames could have, and how likely each is before any hand is seen."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.distances import REACH_MM
from ...core.frames.frame import ROOM_MM
from .findings import Problem
from .trials import Shot, Trial

# The millimetres in one step, and what each takes from a trial's clarity.
_USUAL = {1.0: 0.0, 1000.0: 0.05} | dict.fromkeys((0.25, 0.125, 0.1, 0.2, 10.0, 0.001), 0.1)
_RARE = dict.fromkeys((0.5, 2.0, 4.0, 8.0, 1 / 32), 0.2)
_SLIPS, _SLIP_PENALTY = (4, 8, 10, 1000), 0.25
_NEAR_PENALTY = 0.25  # Within a factor of three, a wrong focal length is the commoner fault.
_SPECKLE = 0.005
_SATURATED = (65535, 32001)


def unit_of(trial: Trial) -> float:
    return trial.shots[0].camera.depth_unit_mm or 1.0


def with_unit(trial: Trial, unit_mm: float) -> Trial:
    return trial.changed(lambda shot: replace(shot.camera, depth_unit_mm=unit_mm))


def _readings(shot: Shot) -> Array:
    """Some of the stored values that are readings."""
    pixels = shot.camera.in_order(shot.pixels)[:: len(shot.pixels) // 60 + 1]
    return np.asarray(pixels[np.isfinite(pixels) & (pixels > 0) & ~np.isin(pixels, _SATURATED)])


def _in_reach(readings: Array, unit_mm: float) -> bool:
    within = (readings >= REACH_MM[0] / unit_mm) & (readings <= REACH_MM[1] / unit_mm)
    return bool(within.sum() > _SPECKLE * len(readings))


def _all_readings(trial: Trial) -> Array:
    return np.concatenate([_readings(shot).astype(float) for shot in trial.shots])


def other_units(trial: Trial) -> dict[float, float]:
    """Those that put something within reach, each with the penalty that it has to overcome."""
    stated, readings = unit_of(trial), [_readings(shot) for shot in trial.shots]
    slips = (float(f"{stated * slip**way:.6g}") for slip in _SLIPS for way in (-1, 1))
    penalties = dict.fromkeys(slips, _SLIP_PENALTY) | _RARE | _USUAL
    # Millimetres that were converted to a finer unit are all multiples of one number.
    whole = _all_readings(trial).clip(max=2**31)
    if (common := np.gcd.reduce(whole.astype(np.int64))) > 1 and not (whole % 1).any():
        penalties |= {unit: -0.15 for unit in penalties if np.isclose(unit * common, 1)}
    return {
        unit: penalty + _NEAR_PENALTY * (1 / 3 < unit / stated < 3)
        for unit, penalty in penalties.items()
        if not 0.7 < unit / stated < 1.4 and any(_in_reach(own, unit) for own in readings)
    }


def unit_problem(stated_mm: float, unit_mm: float, evidence: str) -> Problem:
    return Problem(
        "depth-unit",
        f"One step of the depth is read as {stated_mm:g} mm, but seems to be {unit_mm:g} mm. "
        + evidence,
    )


def check_scene(trial: Trial) -> tuple[Trial, Problem] | None:
    """For frames with no hand: whether they have readings, at distances that a room could have."""
    if not len(readings := _all_readings(trial)):
        text = "The frames have no readings. Check that the camera is uncovered and gives depth."
        return trial, Problem("no-depth", text)
    stated, middle = unit_of(trial), float(np.median(readings))
    if REACH_MM[0] <= middle * stated <= ROOM_MM or _in_reach(readings, stated):
        return None
    seen = f"The median depth comes to {middle * stated / 1000:.3g} m, and nothing is within reach."
    penalties = {
        u: d for u, d in other_units(trial).items() if REACH_MM[0] <= middle * u <= ROOM_MM
    }
    if not penalties:
        return trial, Problem("depth-unit", f"{seen} Check the camera file's depth_unit_mm.")
    unit = min(penalties, key=penalties.__getitem__)
    guess = f"{seen} With no hand in view, the new unit is a guess."
    return with_unit(trial, unit), unit_problem(stated, unit, guess)
