"""The model file's container: one zip with a JSON header and a checksum of every member."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from ..core.errors import HandfarmError

FORMAT, VERSION = "handfarm-model", 2
HEADER, _CHECKSUMS = "handfarm-model.json", "checksums.json"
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
        start = file.read(30 + len(HEADER))  # A zip starts with 30 bytes and a member's name.
    return start.startswith(b"PK") and start.endswith(HEADER.encode())


def check_size(size: int, path: str) -> None:
    if size > MAX_BYTES:
        raise HandfarmError(f"{path}: the model is over 4 GiB. Train on a smaller corpus.")


def _checksums(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}


def pack(header: dict[str, Any], files: dict[str, bytes]) -> bytes:
    header = {"format": FORMAT, "version": VERSION} | header
    members = {HEADER: json.dumps(header, indent=1).encode()} | files
    members[_CHECKSUMS] = json.dumps(_checksums(members), indent=1).encode()
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # Undated: equal models are equal files.
    return content.getvalue()


def _read_all(archive: zipfile.ZipFile, path: str) -> dict[str, bytes]:
    """Sizes are checked before any unpacking, and no member is read past the size it states."""
    listed = archive.infolist()
    check_size(size := sum(member.file_size for member in listed), path)
    packed = archive.start_dir  # Where the members end.
    usual = all(m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in listed)
    if not usual or len(listed) > _MOST_MEMBERS or size > _MOST_PACKING * packed:
        raise HandfarmError(
            f"{path}: this unpacks to far more than a model would. Copy or train it again."
        )
    return {member.filename: archive.open(member).read(member.file_size + 1) for member in listed}


def unpack(file: Path | IO[bytes], path: str) -> dict[str, bytes]:
    """The members, with the header, if their checksums hold. `path` names the file in messages."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = _read_all(archive, path)
        if (version := json.loads(members[HEADER])["version"]) > VERSION:
            raise HandfarmError(
                f"{path}: the model has format version {version}, and this handfarm reads up to "
                f"{VERSION}. Upgrade handfarm."
            )
        if json.loads(members.pop(_CHECKSUMS)) == _checksums(members):
            return members
    except _DAMAGE:
        pass
    raise HandfarmError(f"{path}: the model is cut short or damaged. Copy or train it again.")
