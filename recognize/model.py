"""A trained model, and its file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from ..core.arrays import Array, Bytes, Floats
from ..core.errors import HandfarmError
from ..core.frames import Frame
from ..core.storage.files import fetched, replacing
from ..core.storage.places import place
from .archive import HEADER, check_size, is_model, pack, unpack
from .header import Header
from .joints.classifier import JointClassifier
from .members import FLOATS, Members, as_members, require
from .motion.model import GestureModel
from .pipeline import Pipeline
from .stages import Stages

__all__ = ["Model", "is_model"]


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that recognition needs."""

    postures: list[str]
    stages: Stages
    threshold: float  # The least confidence at which a posture is reported.
    side: str  # The hand whose postures are reported: either, right or left.
    provenance: dict[str, Any] = field(repr=False)  # The recipe and corpus digest, among others.
    pipeline: Pipeline = field(repr=False)
    icons: Bytes = field(repr=False)  # (postures, H, W) grey
    test_depth: Array = field(repr=False)  # (postures, H, W) uint16 mm
    test_cameras: Floats = field(repr=False)  # (postures, 4) fx, fy, cx, cy
    joints: JointClassifier | None = field(default=None, repr=False)  # It reads joint streams.
    gestures: GestureModel | None = field(default=None, repr=False)

    @property
    def test_frames(self) -> list[Frame]:
        """A frame of each posture, on which a copy of the model can be tried without a camera."""
        return list(map(Frame.of, self.test_depth, self.test_cameras, self.postures))

    def save(self, path: str | Path) -> None:
        """`path` may be an s3:// address, here and in `load`."""
        check_size(len(content := self.to_bytes()), str(path))
        with replacing(path, is_model, "model") as partial:
            partial.write_bytes(content)

    def to_bytes(self) -> bytes:
        header = {name: getattr(self, name) for name in Header.model_fields}
        header |= self.pipeline.finder.header() | {"stages": asdict(self.stages)}
        pictures = {
            "icons": self.icons,
            "smoke_depth": self.test_depth,
            "smoke_cameras": self.test_cameras,
        }
        files = self.pipeline.files() | (self.joints.files() if self.joints else {})
        if self.gestures:
            header, files = header | self.gestures.header(), files | self.gestures.files()
        return pack(header, files | as_members(pictures))

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        with fetched(path) as file:
            _require_model(file, str(place(path)))
            return cls.read(file, str(place(path)))

    @classmethod
    def read(cls, file: Path | IO[bytes], path: str) -> "Model":
        """`path` names the file in messages."""
        members = Members(unpack(file, path))
        try:
            return cls._of(members)
        except HandfarmError:
            raise
        except Exception as error:  # JSON, NumPy and ONNX Runtime raise a dozen unrelated types.
            raise HandfarmError(
                f"{path}: the model's contents are wrong ({_cause(error)}). Train it again."
            ) from error

    @classmethod
    def _of(cls, members: Members) -> "Model":
        stored = json.loads(members.files[HEADER])
        header = Header.model_validate(stored)
        count, gestures = len(header.postures), GestureModel.load(members, stored)
        require(count or gestures, "postures")
        cameras = members.array("smoke_cameras", FLOATS, count, 4)
        require((cameras[:, :2] > 0).all(), "smoke_cameras")
        return cls(
            postures=header.postures,
            stages=header.stages,
            threshold=header.threshold,
            side=header.side,
            provenance=stored["provenance"],
            pipeline=Pipeline.load(header.stages, members, stored, count),
            icons=members.array("icons", ("u1",), count, None, None),
            test_depth=members.array("smoke_depth", ("u2",), count, None, None),
            test_cameras=cameras,
            joints=JointClassifier.load(members, count),
            gestures=gestures,
        )


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        text = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        text = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    return " ".join(text.split())[:120]


def _require_model(file: Path, path: str) -> None:
    try:
        if not is_model(file):
            raise HandfarmError(f"{path}: this is not a model. Make one with `handfarm train`.")
    except OSError as error:
        raise HandfarmError(
            f"{path}: {error.strerror}. Give a file from `handfarm train`."
        ) from None
