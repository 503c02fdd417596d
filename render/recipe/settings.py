"""A recipe's tables of settings: its camera, sensor, hands, views, scene, poses and labels."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from ...core.distances import DISTANCE_MM, REACH_MM
from ...core.settings import Range, Table, one_of
from ...handmodel.population import LENGTH_RANGE_MM
from ...handmodel.posture import USUAL_TILT
from .camera import CameraSettings as CameraSettings
from .files import File, UserFile
from .values import Share, within

SENSORS = ("structured-light", "time-of-flight", "stereo", "ideal")
UNITS = ("deg", "rad", "mm", "cm", "m")
MOST_HANDS, MOST_OBJECTS = 4, 64
MOST_MESH_MB, MOST_POSES_MB = 64, 256

Scale = Annotated[float, Field(gt=0)]
Origin = Annotated[str, one_of(("recorded", "new"), "a choice")]
ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
"""Annotates a list for which a single word may stand."""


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
    length_mm: Annotated[Range, within(110, 240)] = LENGTH_RANGE_MM
    children: Share = 0.1
    surface_mm: Annotated[float, Field(ge=0, le=3)] = 1.3
    holding: Share = 0.2
    gloves: Share = 0.05
    sleeves: Share = 0.35
    perturbations: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    count: Annotated[Range, within(1, MOST_HANDS)] = (1.0, 1.0)
    mesh: File | None = None
    mesh_scale: Scale = 1.0
    mesh_side: Annotated[str, one_of(("right", "left"), "a side")] | None = None
    bones: dict[str, Annotated[tuple[str, ...], ONE_OR_MORE]] = Field(default_factory=dict)
    objects: Annotated[tuple[File, ...], ONE_OR_MORE, Field(max_length=MOST_OBJECTS)] = ()
    object_scale: Scale = 1.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(end % 1 for end in self.count):
            raise ValueError("has a count that is not whole. Give 2 or [1, 2], for example.")
        if self.mesh is None and (self.bones or self.mesh_side):
            raise ValueError('describes a mesh, but names none. Add mesh = "hand.glb".')
        return self


class ViewSettings(Table):
    tilt: Annotated[float, Field(ge=0, le=90)] | None = None
    distance_mm: Annotated[Range, within(*REACH_MM)] = DISTANCE_MM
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


class PoseSettings(Table):
    """A table of poses to replay. What is left unset follows from what the table holds."""

    file: File | None = None
    unit: Annotated[str, one_of(UNITS, "a unit")] | None = None
    jitter: Annotated[float, Field(ge=0, le=30)] = 0.0
    views: Origin | None = None
    people: Origin | None = None
    clips: bool | None = None
    clip_frames: Annotated[int, Field(ge=1, le=2000)] = 120


class LabelSettings(Table):
    every_hand: bool | None = None
    clean_depth: bool = False


class Tables(Table):
    """Everything in a recipe but its postures and includes."""

    free: bool = False
    camera: CameraSettings = CameraSettings()
    sensor: SensorSettings = SensorSettings()
    hands: HandSettings = HandSettings()
    views: ViewSettings = ViewSettings()
    scene: SceneSettings = SceneSettings()
    poses: PoseSettings = PoseSettings()
    labels: LabelSettings = LabelSettings()

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        if self.poses.file is None and self.poses != PoseSettings():
            raise ValueError('has [poses] with no file. Add file = "poses.csv".')
        if self.poses.file and (self.free or self.views.sphere or self.hands.perturbations):
            raise ValueError("replays [poses]. Drop free, sphere and perturbations, which draw.")
        if self.hands.objects and not self.free:
            raise ValueError("has objects, which only free poses hold. Add free = true.")
        if self.hands.count[1] > 1 and self.labels.every_hand is False:
            raise ValueError("has a count of several hands, which needs every_hand. Drop one.")
        return self

    @property
    def unlabelled(self) -> str | None:
        """The setting that takes the place of postures, as it is typed, if there is one."""
        return "free = true" if self.free else "[poses]" if self.poses.file else None

    @property
    def labels_every_hand(self) -> bool:
        """Whether a corpus stores every label. Crops of drawn poses have only the basic ones."""
        if self.labels.every_hand is not None:
            return self.labels.every_hand
        own = self.poses.file or self.hands.mesh or self.hands.objects
        return bool(own or self.camera.frames == "whole" or self.hands.count[1] > 1)

    @property
    def files(self) -> list[UserFile]:
        named = self.camera.file, self.poses.file, self.hands.mesh, *self.hands.objects
        return [file for file in named if file]

    def with_files(self, folder: Path, source: str) -> Self:
        """These settings, with the files that they name found from the recipe's `folder`."""
        mesh, table = self.hands.mesh, self.poses.file
        hands = {
            "mesh": mesh and mesh.found(folder, source, MOST_MESH_MB),
            "objects": tuple(f.found(folder, source, MOST_MESH_MB) for f in self.hands.objects),
        }
        poses = {"file": table and table.found(folder, source, MOST_POSES_MB)}
        return self.model_copy(
            update={
                "camera": self.camera.with_file(folder, source),
                "hands": self.hands.model_copy(update=hands),
                "poses": self.poses.model_copy(update=poses),
            }
        )
