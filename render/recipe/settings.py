"""A recipe's tables of settings: its camera, sensor, hands, views and scene."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field

from ...core.distances import DISTANCE_MM, REACH_MM
from ...core.settings import Range, Table, one_of
from ...handmodel.population import LENGTH_RANGE_MM

SENSORS = ("structured-light", "time-of-flight", "stereo", "ideal")
USUAL_TILT = 45.0

Share = Annotated[float, Field(ge=0, le=1)]
Pixels = Annotated[int, Field(ge=32, le=1280)]
ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
"""Annotates a list for which a single word may stand."""


def _within(least: float, most: float) -> AfterValidator:
    def check(span: tuple[float, float]) -> tuple[float, float]:
        if span[0] < least or span[1] > most:
            raise ValueError(f"is out of range. Keep it from {least:g} to {most:g}.")
        return span

    return AfterValidator(check)


class CameraSettings(Table):
    frames: Annotated[str, one_of(("crop", "whole"), "a kind of frame")] = "crop"
    width: Pixels = 640
    height: Pixels = 480
    focal: Annotated[Range, _within(50, 5000)] = (220.0, 640.0)


class SensorSettings(Table):
    model: Annotated[
        tuple[Annotated[str, one_of(SENSORS, "a sensor model")], ...],
        ONE_OR_MORE,
        Field(min_length=1),
    ] = SENSORS[:3]
    lost_forearm: Share = 0.2
    cleared: Share = 0.15
    multipath: Share = 0.6
    smoothing: Share = 0.15
    whole_disparities: Share = 0.1
    filled_holes: Share = 0.08


class HandSettings(Table):
    side: Annotated[str, one_of(("either", "right", "left"), "a side")] = "either"
    vary: bool = True
    length_mm: Annotated[Range, _within(110, 240)] = LENGTH_RANGE_MM
    children: Share = 0.1
    surface_mm: Annotated[float, Field(ge=0, le=3)] = 1.3
    holding: Share = 0.2
    gloves: Share = 0.05
    sleeves: Share = 0.35
    perturbations: Annotated[int, Field(ge=1, le=1_000_000)] | None = None


class ViewSettings(Table):
    tilt: Annotated[float, Field(ge=0, le=90)] | None = None
    distance_mm: Annotated[Range, _within(*REACH_MM)] = DISTANCE_MM
    sphere: Annotated[int, Field(ge=1, le=100_000)] | None = None

    @property
    def usual_tilt(self) -> float:
        """The tilt of a posture that states none."""
        return USUAL_TILT if self.tilt is None else self.tilt


class SceneSettings(Table):
    body: Share = 0.6
    wall: Share = 0.6
    desk: Share = 0.25
    clutter: Share = 0.3
    resting: Share = 0.4
    joined_arms: Share = 0.6
    face: Share = 0.08
    other_hand: Share = 0.04
    second_person: Share = 0.1


class Tables(Table):
    """Everything in a recipe but its postures and includes."""

    free: bool = False
    camera: CameraSettings = CameraSettings()
    sensor: SensorSettings = SensorSettings()
    hands: HandSettings = HandSettings()
    views: ViewSettings = ViewSettings()
    scene: SceneSettings = SceneSettings()

    @property
    def unlabelled(self) -> str | None:
        """The setting that takes the place of postures, as it is typed, if there is one."""
        return "free = true" if self.free else None

    def with_files(self, folder: Path, source: str) -> Self:
        """These settings, with the files that they name found from the recipe's `folder`."""
        return self
