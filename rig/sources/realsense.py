"""A live RealSense depth camera, through the SDK's sensor interface."""

from collections.abc import Generator
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from ...core.errors import HandfarmError
from ...core.frames.frame import Frame, make_frame
from ...core.frames.recordings.realsense import sdk_camera, unit_mm

_FIRST_FRAME_MS, _NEXT_FRAME_MS = 5000, 1000


def _sdk() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        raise HandfarmError(
            f"realsense: cannot load its SDK ({error}). Install handfarm's extra `realsense`, "
            "and on Linux libusb-1.0."
        ) from error
    return pyrealsense2


def _depth_stream(rs: Any, context: Any, serial: str | None) -> tuple[Any, Any]:
    """A depth sensor, and its default profile or else the nearest to 640x480 at 30 a second."""
    for device in context.query_devices():
        number = rs.camera_info.serial_number
        if serial and not (device.supports(number) and device.get_info(number) == serial):
            continue
        for sensor in device.query_sensors():
            profiles = [
                profile.as_video_stream_profile()
                for profile in sensor.get_stream_profiles()
                if (profile.stream_type(), profile.format()) == (rs.stream.depth, rs.format.z16)
            ]
            if profiles:
                return sensor, min(
                    profiles,
                    key=lambda p: (not p.is_default(), abs(p.fps() - 30), abs(p.width() - 640)),
                )
    which = f"with the serial number {serial} " if serial else ""
    raise HandfarmError(
        f"realsense: no depth camera {which}is connected, or the SDK does not know it. It sees "
        "the D400 and D500 series, but no longer the L515, SR300 or SR305 (see docs/rig.md)."
    )


def _quietly(step: Any) -> None:
    with suppress(RuntimeError):  # An unplugged sensor can be neither stopped nor closed.
        step()


def realsense_frames(
    serial: str | None = None, context: Any = None
) -> Generator[Frame, None, None]:
    """The frames of the camera with this serial number, or of the first. It is a `Capture`."""
    rs = _sdk()
    context = context or rs.context({"dds": False})  # With DDS the SDK would search the network.
    sensor, profile = _depth_stream(rs, context, serial)
    i, unit_m = profile.get_intrinsics(), sensor.get_option(rs.option.depth_units)
    size, lens = (i.width, i.height), [i.fx, i.fy, i.ppx, i.ppy]
    stated = sdk_camera("realsense", size, lens, i.model.name, i.coeffs)
    queue, timeout_ms = rs.frame_queue(1), _FIRST_FRAME_MS
    with ExitStack() as stack:
        try:
            sensor.open(profile)
            stack.callback(_quietly, sensor.close)
            sensor.start(queue)
            stack.callback(_quietly, sensor.stop)
        except RuntimeError as error:
            raise HandfarmError(
                f"realsense: cannot start the camera ({error}). Close other programs that use it."
            ) from error
        while True:
            arrived, frame = queue.try_wait_for_frame(timeout_ms)
            if not arrived:
                break
            # A copy, because the stream stalls when the SDK's own buffers are held.
            yield make_frame("realsense", np.asarray(frame.get_data()), stated, unit_mm(unit_m))
            timeout_ms = _NEXT_FRAME_MS
    raise HandfarmError("realsense: the camera sends no frames. Check its cable.")
