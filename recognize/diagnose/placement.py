"""Whether hands are at a distance, and have enough pixels, for their fingers to be read."""

from collections.abc import Iterator

from ...core.distances import DISTANCE_MM
from ...handmodel import skeleton as sk
from .findings import Problem
from .trials import Trial

_COARSEST_MM = 5.0  # A finger is then about three pixels wide.
_USUAL_MM = 500.0  # from the camera, for a hand that has not been found


def distance_problem(distance_mm: float) -> Problem:
    near, far = DISTANCE_MM
    return Problem(
        "distance",
        f"The hand is too {'near' if distance_mm < near else 'far away'}, at about "
        f"{distance_mm / 1000:.2f} m. Hold it {near / 1000:g} to {far / 1000:g} m from the camera.",
    )


def check_placement(trial: Trial) -> Iterator[Problem]:
    distance = trial.median(lambda hand: hand.distance_mm) if trial.hands else _USUAL_MM
    if not DISTANCE_MM[0] <= distance <= DISTANCE_MM[1]:
        yield distance_problem(distance)
    focal = min(min(shot.camera.fx, shot.camera.fy) for shot in trial.shots)
    if distance / focal > _COARSEST_MM:
        least = sk.LENGTH_MM / _COARSEST_MM
        within = _COARSEST_MM * focal
        nearer = (
            f"Hold it within {within / 1000:.2f} m, or use" if within > DISTANCE_MM[0] else "Use"
        )
        yield Problem(
            "resolution",
            f"There are too few pixels on the hand. At {distance / 1000:.2f} m it is "
            f"{sk.LENGTH_MM * focal / distance:.0f} pixels long, and it needs {least:.0f}. "
            f"{nearer} a higher resolution.",
        )
