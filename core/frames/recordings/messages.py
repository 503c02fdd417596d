"""Decoding ROS messages, and the depth images in them."""

import io
import struct
import warnings
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from PIL import Image
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ...arrays import Array
from ...camera import LARGEST_SIDE_PX
from .containers import LARGEST_BLOCK_MB, ZSTD_MAGIC, Topic, unzstd
from .rvl import decode_rvl

IMAGE_KINDS = ("Image", "CompressedImage")
_TYPES = {"16uc1": "u2", "mono16": "u2", "z16": "u2", "16sc1": "i2", "32fc1": "f4", "64fc1": "f8"}
_PACKAGES = {"Float32": "std_msgs", "String": "std_msgs"}
_UNIT_BYTES = 4  # Later RealSense SDKs append the depth unit to each of ROS 1's images.
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth: a format, and two quantisation constants
_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, big-endian, step, length of the encoding
_PICTURE_MAGICS = (b"\x89PNG", b"II*\0", b"MM\0*", b"\xff\xd8")
_typestore = cache(get_typestore)


class NotDepth(ValueError):
    """The image is whole, but holds something other than distances."""


def deserialised(topic: Topic, raw: bytes) -> Any:
    """The message as an object. Raises `ValueError` if it is damaged."""
    kind = f"{_PACKAGES.get(topic.kind, 'sensor_msgs')}/msg/{topic.kind}"
    try:
        if not topic.ros1:
            # Bags may compress each message. CDR never begins as zstd does.
            plain = unzstd(raw) if raw[:4] == ZSTD_MAGIC else raw
            return _typestore(Stores.ROS2_HUMBLE).deserialize_cdr(plain, kind)
        read = _typestore(Stores.ROS1_NOETIC).deserialize_ros1
        try:
            return read(raw, kind)
        except SerdeError:
            return read(raw[:-_UNIT_BYTES], kind)
    except Exception as error:  # The generated decoders raise whatever a bad length leads to.
        raise ValueError(f"it is not a valid {topic.kind} message") from error


def _check_size(width: int, height: int) -> None:
    if not (0 < width <= LARGEST_SIDE_PX and 0 < height <= LARGEST_SIDE_PX):
        raise ValueError(f"it is {width}x{height}, and the limit is {LARGEST_SIDE_PX} a side")


def _rows(data: Any, encoding: str, width: int, height: int, step: int, big_endian: bool) -> Array:
    if encoding.lower() not in _TYPES:
        raise NotDepth(f"its encoding is {encoding[:20]!r}")
    _check_size(width, height)
    item = np.dtype(_TYPES[encoding.lower()]).newbyteorder(">" if big_endian else "<")
    # Some publishers leave `step` at 0, or count it in pixels.
    if len(data) == height * width * item.itemsize:
        step = width * item.itemsize
    if step < width * item.itemsize or len(data) != height * step:
        raise ValueError(f"its {len(data)} bytes do not fit {width}x{height} of {encoding}")
    return np.ndarray((height, width), item, data, strides=(step, item.itemsize))


def _picture(data: bytes) -> Array:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=("PNG", "TIFF", "JPEG")) as picture,
        ):
            if not picture.mode.startswith(("I", "F")):
                raise NotDepth(f"it is an 8-bit {picture.format} picture")
            _check_size(*picture.size)
            return np.asarray(picture)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("its compressed picture is damaged") from error


def _compressed_depth(data: bytes, form: str) -> Array:
    """compressed_depth_image_transport. It stores floats as 16-bit inverse depths."""
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    body = data[_DEPTH_HEADER.size :]
    if "rvl" in form:
        width, height = struct.unpack_from("<II", body)
        _check_size(width, height)
        pixels = decode_rvl(body[8:], width, height)
    else:
        pixels = _picture(body)
    if not form.startswith("32f"):
        return pixels
    with np.errstate(all="ignore"):
        return np.where(
            pixels > 0, np.float32(scale) / (pixels - np.float32(offset)), np.float32(0)
        )


def _zstd_image(data: bytes, _: str) -> Array:
    """zstd_image_transport. Its first releases compressed with zlib, despite the name."""
    height, width, big_endian, step, length = _ZSTD_HEADER.unpack_from(data)
    start = _ZSTD_HEADER.size + length
    encoding, body = data[_ZSTD_HEADER.size : start].decode(), data[start:]
    if body.startswith(ZSTD_MAGIC):
        plain = unzstd(body)
    else:
        plain = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, LARGEST_BLOCK_MB << 20)
    return _rows(plain, encoding, width, height, step, big_endian)


def _transport(data: bytes, form: str) -> Callable[[bytes, str], Array]:
    if data.startswith(_PICTURE_MAGICS):
        return lambda data, _: _picture(data)
    return _zstd_image if form == "zstd" else _compressed_depth


def depth_pixels(message: Any) -> Array:
    """An Image or CompressedImage as (H, W) integers, or floats in metres.

    Raises `NotDepth`, or `ValueError` if it is damaged.
    """
    if hasattr(message, "encoding"):
        size = message.width, message.height
        return _rows(message.data, message.encoding, *size, message.step, message.is_bigendian)
    data, form = message.data.tobytes(), message.format.strip().lower()
    try:
        return _transport(data, form)(data, form)
    except ValueError:
        raise
    except Exception as error:  # struct, zlib and zstandard each have an error of their own.
        raise ValueError("its compressed data are damaged") from error
