"""Retrieval from a model's maps: any part of a hand's description gives the rest."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Floats
from ..core.errors import HandfarmError, choices
from ..handmodel import skeleton as sk
from .hand import Match
from .index.pose_maps import ANGLES, FEATURES, LEFT, VIEW, PoseMaps
from .model import Model

TOP, MOST_MATCHES = 20, 1000
_KNOWN_DEG = 15.0  # Missing a known angle by this much counts as the features' whole spread.
_KNOWN_VIEW = 16.0  # A view that is given counts so many times what it does in training.


def pose_maps_of(model: Model) -> PoseMaps:
    if (maps := model.pipeline.index.pose_maps) is None:
        raise HandfarmError(
            'this model has no maps to retrieve from. Train with `method="isosom"`.'
        )
    return maps


def known_angles(angles_deg: Mapping[str, float]) -> dict[int, float]:
    """Radians by their place among the angles."""
    known = {}
    for typed, degrees in angles_deg.items():
        if (place := sk.ANGLE.get(typed.strip().casefold())) is None:
            raise HandfarmError(f'"{typed}" is not an angle. Use {choices(sk.ANGLES)}.')
        hinge = sk.HINGES[place]
        if not hinge.low_deg - _KNOWN_DEG <= degrees <= hinge.high_deg + _KNOWN_DEG:
            raise HandfarmError(
                f"{typed} is {degrees:g}. Give {hinge.low_deg} to {hinge.high_deg} degrees."
            )
        known[place] = np.radians(degrees)
    return known


def check_top(top: int) -> None:
    if not 1 <= top <= MOST_MATCHES:
        raise HandfarmError(f"`top=` is {top}. Give 1 to {MOST_MATCHES}.")


def unit_match(model: Model, unit: int, distance: float = 0.0) -> Match:
    vector = pose_maps_of(model).units[unit].astype(float)
    return Match(
        model.postures[model.pipeline.index.labels[unit]],
        distance,
        "left" if vector[LEFT] else "right",
        dict(zip(sk.ANGLES, np.degrees(vector[ANGLES]).tolist(), strict=True)),
        vector[VIEW].reshape(3, 3),
        vector[FEATURES],
    )


def retrieve(
    model: Model,
    vector: Floats | None = None,
    *,
    angles_deg: Mapping[str, float] | None = None,
    rotation: Floats | None = None,
    top: int = TOP,
) -> list[Match]:
    """The nearest units to whichever are given of a descriptor's vector, some angles and a view."""
    maps, known = pose_maps_of(model), known_angles(angles_deg or {})
    check_top(top)
    query, mask = np.zeros((2, len(maps.scale)), np.float32)
    for name, given, shape in (
        ("vector", vector, model.pipeline.space.mean.shape),
        ("rotation", rotation, (3, 3)),
    ):
        if given is not None and np.shape(given) != shape:
            raise HandfarmError(f"the {name} has shape {np.shape(given)}. Give one of {shape}.")
    if vector is not None:
        points = model.pipeline.space.locate(np.asarray(vector)[None])
        query[FEATURES], mask[FEATURES] = points[0, : len(query[FEATURES])], 1
    if rotation is not None:
        query[VIEW], mask[VIEW] = np.ravel(rotation), _KNOWN_VIEW
    for place, radians in known.items():
        query[ANGLES][place] = radians
        mask[ANGLES][place] = (np.radians(_KNOWN_DEG) * maps.scale[ANGLES][place]) ** -2
    if not mask.any():
        raise HandfarmError("the query is empty. Give a vector, some angles or a rotation.")
    if not np.isfinite(query).all():
        raise HandfarmError("the query has a NaN or an infinity. Leave out what is not known.")
    (units,), (squares,) = maps.nearest(query[None], top, mask)
    return [unit_match(model, *pair) for pair in zip(units, np.sqrt(squares).tolist(), strict=True)]
