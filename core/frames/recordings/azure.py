"""The .mkv files of the Azure Kinect's recorder, read with FFmpeg through PyAV."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...camera import LARGEST_SIDE_PX
from ...errors import HandfarmError, missing_extra
from ..cameras.description import CameraFile
from ..cameras.file import camera_from
from ..pixels import FrameError
from .stored import Size, StoredFrame, StoredFrames

_HEADER_BYTES = 1 << 20  # The recorder writes its tags before the first frame.
_EBML, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
# By the track's FOURCC. Early recorders labelled little-endian depth as YUY2.
_TYPES = {"b16g": ">u2", "YUY2": "<u2"}
_CUT = "the frame cannot be read: it has the wrong number of bytes."


def is_plain_video(path: Path) -> bool:
    """Whether this is a Matroska file from some other source than an Azure Kinect."""
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except OSError:
        return False
    return header.startswith(_EBML) and b"K4A_" not in header and b"Azure Kinect" not in header


def _element_size(file: BinaryIO, identifier: bytes) -> int:
    """The stated size of the element that starts here, or 0 if it was left unknown."""
    if file.read(4) != identifier or (first := file.read(1)) in (b"", b"\0"):
        raise ValueError("it does not begin as a Matroska file does")
    length = 9 - first[0].bit_length()
    unknown = (1 << 7 * length) - 1
    return (int.from_bytes(first + file.read(length - 1)) & unknown) % unknown


def _check_whole(file: BinaryIO, length: int) -> None:
    """FFmpeg takes a cut for the recording's end, so compare the file with its stated size."""
    file.seek(_element_size(file, _EBML), 1)
    if (stated := _element_size(file, _SEGMENT) + file.tell()) > length:
        raise ValueError(f"it has {length:,} of its {stated:,} bytes")
    file.seek(0)


def _tags(stream: Any) -> dict[str, str]:
    return {key.upper(): value for key, value in stream.metadata.items()}


def _depth_track(path: Path, video: Any) -> Any:
    for stream in video.streams.video:
        if "K4A_DEPTH_TRACK" in _tags(stream) or _tags(stream).get("TITLE") == "DEPTH":
            codec = stream.codec_context
            if not codec or codec.codec_tag not in _TYPES:
                raise FrameError(
                    f"{path}: its depth track has been re-encoded. Give the recorder's own file."
                )
            if not (0 < codec.width <= LARGEST_SIDE_PX and 0 < codec.height <= LARGEST_SIDE_PX):
                raise ValueError(f"its depth is {codec.width}x{codec.height}")
            return stream
    raise FrameError(
        f"{path}: it has no depth track. Record with a depth mode other than OFF or PASSIVE_IR."
    )


def _camera(video: Any, size: Size) -> CameraFile | str:
    for stream in video.streams.attachments:
        if "K4A_CALIBRATION_FILE" in _tags(stream) or stream.name == "calibration.json":
            try:
                return camera_from(json.loads(stream.data.rstrip(b"\0")), stream.name, size)
            except (ValueError, HandfarmError) as error:
                return f"its calibration cannot be used ({str(error).rstrip('.')})."
    return "it holds no calibration."


def azure_frames(path: Path, topic: str | None) -> StoredFrames:
    if topic is not None:
        raise HandfarmError(f"{path}: `topic=` applies only to ROS bags. Leave it out.")
    if is_plain_video(path):
        raise FrameError(
            f"{path}: this is an ordinary video, which holds no depth. Of .mkv files, handfarm "
            "reads those of the Azure Kinect's recorder."
        )
    try:
        import av
    except ImportError as error:
        raise missing_extra("kinect", f"{path}: an Azure Kinect recording") from error
    with path.open("rb") as file:
        _check_whole(file, path.stat().st_size)
        with av.open(file, "r", "matroska") as video:
            track = _depth_track(path, video)
            codec = track.codec_context
            width, height, item = codec.width, codec.height, _TYPES[codec.codec_tag]
            camera = _camera(video, (width, height))
            for packet in video.demux(track):
                if packet.pts is not None:  # An empty packet marks the end.
                    whole = packet.size == 2 * width * height
                    pixels = np.frombuffer(packet, item).reshape(height, width) if whole else _CUT
                    yield StoredFrame(int(packet.pts * track.time_base * 10**9), pixels, camera)
