"""The RIG file: a camera, a projector, how they stand to each other, and the pattern."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from ..core.camera import LARGEST_SIDE_PX, LEAST_FOCAL_PX
from ..core.errors import HandfarmError, choices
from ..core.frames.cameras.description import CameraFile
from ..core.frames.cameras.values import COEFFICIENT_COUNTS, lower_keys
from ..core.settings import Table, clipped, explain
from ..core.storage.files import refuse_foreign, replacing
from ..core.storage.text import decode_text
from ..core.transforms import affine
from .optics.devices import LEAST_SIDE_PX, Device, Rig
from .optics.pattern import COLOURS, MOST_STRIPES, Pattern

VERSION = 1
_LEAST_BASELINE_MM = 5.0  # No two lenses stand closer, so a smaller figure is in metres.
_LEAST_STRIPES = 8
_MOST_BYTES = 1 << 20


def _not_a_word(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"= {json.dumps(value)} should be a number.")
    return value


_Number = Annotated[float, BeforeValidator(_not_a_word), Field(gt=-1e9, lt=1e9)]
_Side = Annotated[int, Field(ge=LEAST_SIDE_PX, le=LARGEST_SIDE_PX)]
_Three = Annotated[list[_Number], Field(min_length=3, max_length=3)]


class _Device(Table):
    width: _Side
    height: _Side
    fx: Annotated[_Number, Field(ge=LEAST_FOCAL_PX)]
    fy: Annotated[_Number, Field(ge=LEAST_FOCAL_PX)]
    cx: _Number | None = None
    cy: _Number | None = None
    distortion: tuple[_Number, ...] = ()

    @field_validator("distortion")
    @classmethod
    def _opencv_model(cls, value: tuple[float, ...]) -> tuple[float, ...]:
        if len(value) not in (0, *COEFFICIENT_COUNTS):
            raise ValueError("should be OpenCV's 4, 5, 8, 12 or 14 numbers: k1, k2, p1, p2, k3...")
        return value if any(value) else ()

    def device(self) -> Device:
        pinhole = CameraFile(**dict(self)).camera(self.width, self.height)
        return Device(self.width, self.height, pinhole, self.distortion)


class _Placement(Table):
    rotation: Annotated[list[_Three], Field(min_length=3, max_length=3)]
    translation_mm: _Three

    @field_validator("rotation")
    @classmethod
    def _rigid(cls, value: list[list[float]]) -> list[list[float]]:
        left, stretch, right = np.linalg.svd(value)
        if abs(stretch - 1).max() > 0.02 or np.linalg.det(value) < 0:
            raise ValueError("is not a rotation. Give its three rows, or calibrate again.")
        return list((left @ right).tolist())  # People round what they type.

    @field_validator("translation_mm")
    @classmethod
    def _apart(cls, value: list[float]) -> list[float]:
        if np.linalg.norm(value) < _LEAST_BASELINE_MM:
            raise ValueError(f"= {value} puts the projector inside the camera. Give millimetres.")
        return value


class _Pattern(Table):
    colours: str
    first_column: _Number
    pitch: Annotated[_Number, Field(ge=1)]
    gaps: bool
    horizontal: bool = False

    @field_validator("colours")
    @classmethod
    def _letters(cls, value: str) -> str:
        letters = "".join(value.split()).upper()
        if strange := sorted(set(letters) - set(COLOURS)):
            raise ValueError(f'holds "{strange[0]}". Use {choices("KRGBCMYW")}.')
        if not _LEAST_STRIPES <= len(letters) <= MOST_STRIPES:
            raise ValueError(
                f"has {len(letters)} stripes. Give {_LEAST_STRIPES} to {MOST_STRIPES}."
            )
        return letters

    @model_validator(mode="after")
    def _visible(self) -> "_Pattern":
        if not Pattern(**dict(self)).marks()[1].any(axis=1).all():
            fault = "a black line" if self.gaps else "adjoining stripes of one colour"
            raise ValueError(f"has {fault}, which no camera can see. Change colours or gaps.")
        if self.gaps and self.pitch < 2:
            raise ValueError("has no room for gaps. Give a pitch of 2 or more.")
        return self


class _RigFile(Table):
    version: int = VERSION
    camera: _Device
    projector: _Device
    projector_from_camera: _Placement
    pattern: _Pattern

    @model_validator(mode="after")
    def _fits(self) -> "_RigFile":
        first = self.pattern.first_column
        width = self.projector.height if self.pattern.horizontal else self.projector.width
        last = first + self.pattern.pitch * (len(self.pattern.colours) - 1)
        if first < 0 or last > width - 1:
            raise ValueError(
                f"has stripes from {first:g} to {last:g}, but the projector ends at {width - 1}. "
                "Correct first_column, pitch or the projector's size."
            )
        return self


def _parse(path: Path) -> _RigFile:
    with path.open("rb") as file:
        content = json.loads(decode_text(file.read(_MOST_BYTES)), object_pairs_hook=lower_keys)
    if isinstance(content, dict) and content.get("version", VERSION) not in (VERSION, str(VERSION)):
        raise ValueError(
            f"this RIG has version {clipped(repr(content['version']))}, and handfarm reads "
            f"{VERSION}. Update handfarm, or calibrate again."
        )
    return _RigFile.model_validate(content)


def read_rig(path: str | Path) -> Rig:
    """Read a RIG file, as docs/structured-light.md describes it."""
    advice = "`handfarm rig calibrate` writes a RIG file."
    try:
        stated = _parse(Path(path))
    except OSError as error:
        raise HandfarmError(f"{path}: cannot read the RIG ({error.strerror}). {advice}") from error
    except (UnicodeError, RecursionError) as error:
        raise HandfarmError(f"{path}: this is not JSON in UTF-8. {advice}") from error
    except json.JSONDecodeError as error:
        raise HandfarmError(
            f"{path}, line {error.lineno}: this is not JSON ({error.msg}). {advice}"
        ) from error
    except ValidationError as error:
        if (fault := error.errors()[0])["type"] == "missing":
            where = ".".join(map(str, fault["loc"]))
            raise HandfarmError(f"{path}: {where} is missing. Add it; {advice}") from error
        raise HandfarmError(f"{path}: {explain(error, 'the RIG')}") from error
    except ValueError as error:
        raise HandfarmError(f"{path}: {error}") from error
    placement = stated.projector_from_camera
    return Rig(
        stated.camera.device(),
        stated.projector.device(),
        affine(np.array(placement.rotation), np.array(placement.translation_mm)),
        Pattern(**dict(stated.pattern)),
        str(path),
    )


def _is_rig(path: Path) -> bool:
    try:
        read_rig(path)
    except HandfarmError:
        return False
    return True


def check_rig_path(path: Path) -> None:
    """Raise if `write_rig` would refuse `path`."""
    refuse_foreign(path, _is_rig, "RIG")


def write_rig(path: Path, rig: Rig) -> None:
    """Write `rig`, over nothing but another RIG."""

    def table(device: Device) -> dict[str, Any]:
        size = {"width": device.width, "height": device.height}
        return size | asdict(device.pinhole) | {"distortion": device.distortion}

    content = {
        "version": VERSION,
        "camera": table(rig.camera),
        "projector": table(rig.projector),
        "projector_from_camera": {
            "rotation": rig.projector_from_camera[:, :3].tolist(),
            "translation_mm": rig.projector_from_camera[:, 3].tolist(),
        },
        "pattern": asdict(rig.pattern),
    }
    lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in content.items())
    with replacing(path, _is_rig, "RIG") as partial:
        partial.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
