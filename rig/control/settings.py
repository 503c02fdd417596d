"""`control.toml`: who is in control of a rig, and what it reports."""

import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, StrictInt, field_validator, model_validator

from ...core.arrays import Floats
from ...core.distances import DISTANCE_MM
from ...core.errors import HandfarmError, choices
from ...core.frames import Frame
from ...core.joints import JointFrame
from ...core.settings import Range, Table, checked, clipped, one_of
from ...core.storage.files import read_toml
from ...recognize.model import Model
from ...recognize.pairs import pairs_of

FILE, VERSION = "control.toml", 1
_FAR_MM, _THINNEST_MM = 1e5, 20.0

Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Name = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) is int else v)]


class Zone(Table):
    """A box for the palm's centre, in the axes of answers. An axis that is left out is free."""

    x_mm: Range = (-_FAR_MM, _FAR_MM)
    y_mm: Range = (-_FAR_MM, _FAR_MM)
    z_mm: Range = (-_FAR_MM, _FAR_MM)

    @property
    def spans(self) -> tuple[Range, Range, Range]:
        return self.x_mm, self.y_mm, self.z_mm

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        for key, (least, most) in self:
            if most - least < _THINNEST_MM:
                raise ValueError(
                    f"is only {most - least:g} mm across in {key}, so no hand can stay in it. "
                    f"Give [least, most] in millimetres, at least {_THINNEST_MM:g} apart."
                )
        least, most = np.transpose(self.spans)
        nearest, furthest = np.linalg.norm(
            [np.clip(0, least, most), np.maximum(-least, most)], axis=1
        )
        if nearest >= DISTANCE_MM[1] or furthest <= DISTANCE_MM[0]:
            where = f"begins {nearest:.0f}" if nearest >= DISTANCE_MM[1] else f"ends {furthest:.0f}"
            raise ValueError(
                f"{where} mm from the camera, so no hand can be in it. Hands are found from "
                f"{DISTANCE_MM[0]:g} to {DISTANCE_MM[1]:g} mm."
            )
        return self

    def holds(self, point_mm: Floats, margin_mm: float = 0.0) -> bool:
        pairs = zip(point_mm.tolist(), self.spans, strict=True)
        return all(least - margin_mm <= x <= most + margin_mm for x, (least, most) in pairs)

    def require_in_view(self, frame: Frame | JointFrame) -> None:
        """Raise unless this frame's camera sees some point of the zone, at a hand's distance."""
        if isinstance(frame, JointFrame):
            if self.z_mm[1] <= 0:
                raise HandfarmError(
                    "the zone lies behind the camera, so no hand can be in it. Make its z_mm "
                    "positive: that is the distance towards the person."
                )
            return
        from scipy.optimize import linprog  # It is slow to load, and few rigs have a zone.

        (fx, fy, cx, cy), (height, width) = frame.camera.lens, frame.depth.shape
        walls = [[-fx, 0, -cx], [fx, 0, cx - width], [0, -fy, -cy], [0, fy, cy - height]]
        normals = np.array([*walls, [0, 0, -1], [0, 0, 1]]) @ frame.level_from_camera.T
        offsets = [0, 0, 0, 0, -DISTANCE_MM[0], DISTANCE_MM[1]]
        if not linprog(np.zeros(3), normals, offsets, bounds=self.spans).success:
            raise HandfarmError(
                f"the camera sees no part of the zone from {DISTANCE_MM[0]:g} to "
                f"{DISTANCE_MM[1]:g} mm away, so no hand can be in it. Move [zone] around the "
                "centre_mm that is reported for a user's hand."
            )


class Wake(Table):
    posture: Name
    hold_s: Annotated[float, Field(ge=0, le=10)] = 0.6
    timeout_s: Annotated[float, Field(ge=1, le=86_400)] = 10.0


class Cursor(Table):
    """The rectangle in the air that stands for the screen."""

    width_mm: Annotated[float, Field(ge=50, le=2000)] = 320.0
    height_mm: Annotated[float, Field(ge=50, le=2000)] = 200.0
    centre_mm: tuple[float, float] | None = None  # x and y. By default, where the hand first rests.


class Control(Table):
    """With the defaults every hand is reported, as by a rig with no settings."""

    version: StrictInt = VERSION
    hands: Annotated[str, one_of(("all", "nearest", "first"), "a choice of hands")] = "all"
    ignore: Annotated[
        tuple[Name, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
    ] = ()
    threshold: Share | None = None
    gesture_threshold: Annotated[Share, Field(gt=0)] | None = None
    zone: Zone | None = None
    wake: Wake | None = None
    cursor: Cursor | None = None

    @field_validator("version")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(f"= {version} is not one that this handfarm reads. Use {VERSION}.")
        return version

    def spelt_for(self, model: Model, source: str) -> Self:
        """These settings, with each name as the model has it. Raises if it lacks any."""
        names = [
            *model.postures,
            *pairs_of(model),
            *(model.gestures.names if model.gestures else []),
        ]
        known = {name.casefold(): name for name in names} | {name: name for name in names}
        faults = []

        def spelt(key: str, typed: str) -> str:
            name = unicodedata.normalize("NFC", typed.strip())
            if not (found := known.get(name) or known.get(name.casefold())):
                faults.append(
                    f'{source}: {key} names "{clipped(typed)}", which the model does not know. '
                    f"Use {choices(names)}."
                )
            return found or name

        update: dict[str, Any] = {"ignore": tuple(spelt("ignore", name) for name in self.ignore)}
        if self.wake:
            posture = spelt("wake.posture", self.wake.posture)
            update["wake"] = self.wake.model_copy(update={"posture": posture})
        if self.cursor and not model.pipeline.finder.gives_joints:
            faults.append(f"{source}: [cursor] needs joints. Use a model with the default finder.")
        if faults:
            raise HandfarmError(*faults)
        return self.model_copy(update=update)

    def applied_to(self, model: Model) -> Model:
        """The model with these thresholds in place of its own."""
        if (threshold := self.threshold) is not None:
            joints = model.joints and replace(model.joints, threshold=threshold)
            model = replace(model, threshold=threshold, joints=joints)
        if self.gesture_threshold and model.gestures:
            gestures = replace(model.gestures, threshold=self.gesture_threshold)
            model = replace(model, gestures=gestures)
        return model


def read_control(path: str | Path) -> Control:
    """Read a settings file, reporting all of its mistakes at once."""
    data = read_toml(Path(path), str(path), "rig's settings")
    return checked(Control, data, str(path), "the file")
