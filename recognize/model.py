"""The model file: one zip of JSON, arrays and ONNX, with a checksum of every member."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.arrays import Array, Bytes, Floats
from ..core.errors import HandfarmError
from ..core.storage.files import fetched, replacing
from ..core.storage.places import place
from .finders.network.networks import Networks
from .finders.network.thresholds import Thresholds
from .index.retrieval import Index
from .stages import Stages
from .validation import check_sound, refusing_unsound

FORMAT, VERSION = "handfarm-model", 2
_HEADER, _CHECKSUMS = "handfarm-model.json", "checksums.json"
_FACTS = ("postures", "threshold", "side", "provenance")
_PICTURES = ("icons", "smoke_depth", "smoke_cameras")
MAX_BYTES, _MOST_MEMBERS, _MOST_PACKING = 4 << 30, 100, 50
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def is_model(path: Path) -> bool:
    """Whether handfarm wrote this file, even if it has since been cut short."""
    with path.open("rb") as file:
        start = file.read(30 + len(_HEADER))  # A zip starts with 30 bytes and a member's name.
    return start.startswith(b"PK") and start.endswith(_HEADER.encode())


def _too_large(path: str) -> HandfarmError:
    return HandfarmError(f"{path}: the model is over 4 GiB. Train on a smaller corpus.")


def _npy(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _checksums(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that recognition needs."""

    postures: list[str]
    stages: Stages
    threshold: float  # The least confidence at which a posture is reported.
    side: str  # The hand whose postures are reported: either, right or left.
    provenance: dict[str, Any] = field(repr=False)  # The recipe and corpus digest, among others.
    index: Index = field(repr=False)
    networks: Networks | None = field(repr=False)  # None with the finder "clusters"
    icons: Bytes = field(repr=False)  # (postures, H, W) grey
    smoke_depth: Array = field(repr=False)  # (postures, H, W) uint16 mm: a frame of each
    smoke_cameras: Floats = field(repr=False)  # (postures, 4) fx, fy, cx, cy

    def save(self, path: str | Path) -> None:
        """`path` may be an s3:// address, here and in `load`."""
        if len(content := self.to_bytes()) > MAX_BYTES:
            raise _too_large(str(path))
        with replacing(path, is_model, "model") as partial:
            partial.write_bytes(content)

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT, "version": VERSION} | {k: getattr(self, k) for k in _FACTS}
        if self.networks:
            header["thresholds"] = asdict(self.networks.thresholds)
        arrays = self.index.arrays() | {name: getattr(self, name) for name in _PICTURES}
        members = {_HEADER: json.dumps(header | {"stages": asdict(self.stages)}, indent=1).encode()}
        if self.networks:
            members |= {f"{name}.onnx": graph for name, graph in self.networks.graphs.items()}
        members |= {f"{name}.npy": _npy(np.asarray(array)) for name, array in arrays.items()}
        members[_CHECKSUMS] = json.dumps(_checksums(members), indent=1).encode()
        with zipfile.ZipFile(content := io.BytesIO(), "w") as z:
            for name, data in members.items():
                z.writestr(zipfile.ZipInfo(name), data)  # Undated, so equal models are equal files.
        return content.getvalue()

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        with fetched(path) as file:
            _require_model(file, str(place(path)))
            return cls.read(file, str(place(path)))

    @classmethod
    def read(cls, file: Path | IO[bytes], path: str) -> "Model":
        """`path` names the file in messages."""
        members = _read_members(file, path)
        with refusing_unsound(path):
            check_sound(model := cls._of(members))
        return model

    @classmethod
    def _of(cls, members: dict[str, bytes]) -> "Model":
        header = json.loads(members[_HEADER])
        arrays: dict[str, Any] = {
            name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(data))
            for name, data in members.items()
            if name.endswith(".npy")
        }
        networks = None
        if "finder.onnx" in members or "descriptor.onnx" in members:
            thresholds = Thresholds(**header["thresholds"] if header["version"] > 1 else {})
            networks = Networks(members["finder.onnx"], members["descriptor.onnx"], thresholds)
        return cls(
            stages=Stages(**header["stages"]),
            **{name: header[name] for name in _FACTS},
            index=Index.of(arrays),
            networks=networks,
            **{name: arrays[name] for name in _PICTURES},
        )


def _require_model(file: Path, path: str) -> None:
    try:
        if not is_model(file):
            raise HandfarmError(f"{path}: this is not a model. Make one with `handfarm train`.")
    except OSError as error:
        raise HandfarmError(
            f"{path}: {error.strerror}. Give a file from `handfarm train`."
        ) from None


def _unpack(archive: zipfile.ZipFile, path: str) -> dict[str, bytes]:
    """Sizes are checked before any unpacking, and no member is read past the size it states."""
    listed = archive.infolist()
    if (size := sum(member.file_size for member in listed)) > MAX_BYTES:
        raise _too_large(path)
    packed = archive.start_dir  # Where the members end.
    usual = {member.compress_type for member in listed} <= {
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    }
    if not usual or len(listed) > _MOST_MEMBERS or size > _MOST_PACKING * packed:
        raise HandfarmError(f"{path}: this unpacks as no model does. Copy or train it again.")
    return {member.filename: archive.open(member).read(member.file_size + 1) for member in listed}


def _read_members(file: Path | IO[bytes], path: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = _unpack(archive, path)
        if (version := json.loads(members[_HEADER])["version"]) > VERSION:
            raise HandfarmError(
                f"{path}: the model has format version {version}, and this handfarm reads up to "
                f"{VERSION}. Upgrade handfarm."
            )
        if json.loads(members.pop(_CHECKSUMS)) == _checksums(members):
            return members
    except _DAMAGE:
        pass
    raise HandfarmError(f"{path}: the model is cut short or damaged. Copy or train it again.")
