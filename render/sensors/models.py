"""Sensor models: each is a distribution over the faults that `artefacts` applies."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.draws import Draws
from ..recipe import SensorSettings
from .artefacts import NEVER, Faults

Columns = dict[str, Floats]
_PITCH_MM = 2.4


def _sometimes(draws: Draws, share: float, low: float, high: float, otherwise: float = 0) -> Floats:
    return np.where(draws.chance(share), draws.uniform(low, high), otherwise)


def _baseline(draws: Draws, low: float, high: float) -> Floats:
    return draws.uniform(low, high) * np.where(draws.chance(0.5), 1, -1)


def _structured_light(draws: Draws, depth: Floats) -> Columns:
    """A projected pattern matched in blocks: shadows, ragged outlines and disparity steps."""
    blocky = draws.uniform(0.0, 1.6).clip(0, 1)
    return {
        "gap_px": 1 + (draws.uniform() < 0.55 * blocky),
        "gap_above": 2.0 - blocky * draws.uniform(2.0, 5.0),
        "fatten_above": 2.2 - blocky * draws.uniform(0.8, 3.8),
        "ragged_px": blocky * draws.uniform(0.2, 0.7),
        "blurs": np.floor(blocky * draws.uniform(1.5, 8)),
        "blur_mm": draws.uniform(9, 30),
        "baseline_mm": _baseline(draws, 20, 85) * np.minimum(depth / 600, 1),
        "rim_above": _sometimes(draws, 0.4, -0.5, 2.0, NEVER),
        "hole_above": _sometimes(draws, 0.25, 2.0, 3.2, NEVER),
        "noise_mm": draws.uniform(0.1, 0.7),
        "ripple_mm": draws.uniform(0.1, 1.3),
        # A Kinect v1 steps by 2.9e-6 z squared (Khoshelham and Elberink 2012).
        "disparity_step": draws.uniform(0.5e-6, 3.5e-6),
    }


def _time_of_flight(draws: Draws, depth: Floats) -> Columns:
    """Light timed per pixel: flying pixels, speckle, lost rims and, on cheap ones, coarse steps."""
    return {
        "gap_px": np.ones(len(draws)),
        "gap_above": _sometimes(draws, 0.4, -1.5, 1.5, NEVER),
        "fatten_above": _sometimes(draws, 0.45, -1.5, 1.5, NEVER),
        "ragged_px": draws.uniform(0, 0.35),
        "blurs": np.floor(draws.uniform(0, 3.3)),
        "blur_mm": draws.uniform(15, 60),
        "flying": _sometimes(draws, 0.65, 0.1, 0.7),
        "baseline_mm": _baseline(draws, 0, 30) * draws.chance(0.4),
        "rim_above": _sometimes(draws, 0.5, -2.0, 1.5, NEVER),
        "hole_above": _sometimes(draws, 0.1, 2.2, 3.2, NEVER),
        "noise_mm": draws.log_uniform(0.25, 6.0),
        "ripple_mm": draws.log_uniform(0.12, 2.5),
        "sag_mm": _sometimes(draws, 0.6, 0, 9),
        "speckle_above": _sometimes(draws, 0.5, -1.2, 3.2, NEVER),
        "speckle_mm": draws.log_uniform(4, 60),
        "step_mm": _sometimes(draws, 0.3, 3, 17),
    }


def _stereo(draws: Draws, depth: Floats) -> Columns:
    """Two views matched in windows: fattened edges, closed gaps, holes and a wavy surface."""
    return {
        "gap_px": 1 + draws.chance(0.5),
        "gap_above": draws.uniform(-2.0, 0.8),
        "fatten_above": draws.uniform(-2.0, 0.8),
        "ragged_px": draws.uniform(0.2, 0.9),
        "blurs": np.floor(draws.uniform(1, 5)),
        "blur_mm": draws.uniform(12, 45),
        "flying": _sometimes(draws, 0.3, 0.05, 0.3),
        "baseline_mm": _baseline(draws, 18, 95) * np.minimum(depth / 600, 1),
        "rim_above": _sometimes(draws, 0.6, -0.3, 1.8, NEVER),
        "hole_above": _sometimes(draws, 0.6, 1.7, 3.0, NEVER),
        "noise_mm": draws.uniform(0.1, 0.8),
        "ripple_mm": draws.uniform(0.5, 2.6),
        "disparity_step": draws.uniform(0.3e-6, 2e-6),
    }


_MODELS: dict[str, Callable[[Draws, Floats], Columns]] = {
    "structured-light": _structured_light,
    "time-of-flight": _time_of_flight,
    "stereo": _stereo,
}


def _passes(deviation_mm: Floats) -> Floats:
    """Of the sensor's blur, which has a variance of 0.54 square pixels."""
    return np.rint((deviation_mm / _PITCH_MM) ** 2 / 0.54)


def _instead(where: Bools, columns: Columns, changes: Columns) -> Columns:
    return columns | {k: np.where(where, v, columns.get(k, _UNSET[k])) for k, v in changes.items()}


def _with_multipath(draws: Draws, columns: Columns, share: float, pitch_mm: Floats) -> Columns:
    """Timed light bounces about in hollows, and sinks into skin, which smooths relief."""
    changes = {
        "hollow_px": np.maximum(draws.uniform(22, 62) / pitch_mm, 3),
        "hollow_gain": draws.uniform(0.2, 3.8),
        "sunk_mm": draws.uniform(0, 8),
        "blurs": _passes(draws.uniform(1, 6)),
        "blur_mm": draws.uniform(20, 55),
    }
    return _instead(draws.chance(share), columns, changes)


def _with_matching(
    draws: Draws, columns: Columns, sensor: SensorSettings, depth: Floats
) -> Columns:
    """What a camera that matches patterns may do to its depth: smooth, round and fill it."""
    smoothed: Columns = {
        "gap_px": 2.0 + draws.integers(3),
        "gap_above": draws.uniform(-3, 0),
        "fatten_above": draws.uniform(-3, 0),
        "blurs": _passes(draws.uniform(3.5, 7.5)),
        "blur_mm": draws.uniform(25, 80),
        "noise_mm": draws.uniform(0.05, 0.4),
        "ripple_mm": draws.uniform(0.2, 1.6),
    }
    whole: Columns = {"disparity_step": draws.uniform(6, 26) / depth**2}
    filled = {"fill_px": np.floor(draws.log_uniform(2, 40)), "fill_from": 1.0 * draws.integers(3)}
    columns = _instead(draws.chance(sensor.smoothing), columns, smoothed)
    columns = _instead(draws.chance(sensor.whole_disparities), columns, whole)
    return _instead(draws.chance(sensor.filled_holes), columns, filled)


def _coarsened(columns: Columns, pitch_mm: Floats) -> Columns:
    """The models are stated for pixels of _PITCH_MM. Faults span fewer of any coarser ones."""
    fine = np.clip(_PITCH_MM / pitch_mm, 0.3, 1)
    return columns | {
        "gap_px": np.ceil(columns["gap_px"] * fine),
        "ragged_px": columns["ragged_px"] * fine,
        "blurs": np.rint(columns["blurs"] * fine**2),
        "gap_above": columns["gap_above"] + 6 * (1 - fine),
        "fatten_above": columns["fatten_above"] + 3 * (1 - fine),
    }


def draw_faults(
    draws: Draws, sensor: SensorSettings, depth: Floats, pitch_mm: Floats
) -> tuple[Ints, list[Faults | None]]:
    """For hands at `depth`, each one's index into the models and its faults (None if ideal)."""
    chosen = draws.integers(len(sensor.model))
    shared = {
        "range_mm": depth + _sometimes(draws, 0.4, 240, 750, 1e4),
        "dropout_above": _sometimes(draws, 0.05, 0.3, 2.5, NEVER),
    }
    faults: list[Faults | None] = [None] * len(draws)
    for i, model in enumerate(sensor.model):
        if model != "ideal":
            own = draws.fork(model)
            columns = shared | _MODELS[model](own, depth)
            if model == "time-of-flight":
                columns = _with_multipath(own, columns, sensor.multipath, pitch_mm)
            else:
                columns = _with_matching(own, columns, sensor, depth)
            columns = _coarsened(columns, pitch_mm)
            table = np.column_stack(
                [columns.get(name, np.full(len(draws), unset)) for name, unset in _UNSET.items()]
            )
            for row in np.flatnonzero(chosen == i):
                faults[row] = Faults._make(table[row].tolist())
    return chosen, faults


_UNSET = {name: NEVER if name.endswith("_above") else 0.0 for name in Faults._fields}
