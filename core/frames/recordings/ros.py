"""The depth frames of a ROS 1 or ROS 2 bag, whether a driver or the RealSense SDK wrote it."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...arrays import Array
from ...errors import HandfarmError
from ..cameras.description import CameraFile
from ..cameras.file import camera_from
from . import realsense
from .containers import Container, Message, open_container
from .folders import bag_files
from .messages import IMAGE_KINDS, NotDepth, depth_pixels, deserialised
from .stored import StoredFrame, StoredFrames
from .topics import NoDepth, Sample, base_topic, camera_topics, depth_topic

_SAMPLED = 30  # A driver's first messages may be empty, or lack the calibration.
_STAMP_BYTES = 12  # In both encodings, what follows is the same while the camera is.


def _first_messages(bag: Container, topic: str) -> Iterator[Any]:
    with closing(bag.messages([topic])) as messages:
        for message in islice(messages, _SAMPLED):
            with suppress(ValueError):
                yield deserialised(bag.topics[topic], message.raw)


def _image_sample(bag: Container, topic: str) -> Sample | None:
    """None for a topic that is empty, or holds something other than depth."""
    sample = None
    for message in _first_messages(bag, topic):
        try:
            height, width = depth_pixels(message).shape
        except NotDepth:
            return None
        except ValueError:  # The frames will each name their damage.
            sample = Sample(message.header.frame_id.strip("/"), None) if len(message.data) else None
        else:
            return Sample(message.header.frame_id.strip("/"), (width, height))
    return sample


def _ros_camera(topic: str, info: Any, rectified: bool) -> CameraFile:
    """A CameraInfo message. K and D describe raw images, and P describes rectified ones."""
    fields = {key.lower(): value for key, value in vars(info).items()}
    matrix, distortion = fields["k"].tolist(), fields["d"].tolist()
    projection = fields["p"].reshape(3, 4)[:, :3]
    if projection[0, 0] and (rectified or not any(matrix)):
        matrix, distortion = projection.ravel().tolist(), []
    content = {
        "k": matrix,
        "d": [] if rectified else distortion,
        "distortion_model": (not rectified and info.distortion_model) or "plumb_bob",
        "roi": {key: getattr(info.roi, key) for key in ("x_offset", "y_offset", "width", "height")},
    }
    sizes = {key: fields[key] for key in ("width", "height", "binning_x", "binning_y")}
    if not (info.width and info.height):  # Some publishers fill in only the matrices.
        sizes = {}
    return camera_from(content | sizes, topic)


class _Stream:
    """One depth topic, with the camera and the unit that its bag has last stated."""

    def __init__(self, path: Path, bag: Container, asked: str | None) -> None:
        images = [name for name, topic in bag.topics.items() if topic.kind in IMAGE_KINDS]
        samples: dict[str, Sample] = {}

        def holds_depth(topic: str) -> bool:
            if sample := _image_sample(bag, topic):
                samples[topic] = sample
            return sample is not None

        self._depth = depth_topic(path, images, asked, holds_depth)
        self._camera: CameraFile | str = f"it has no camera_info for {self._depth}."
        self._unit_mm: float | None = None
        self._last_info = b""
        self._rectified = "rect" in base_topic(self._depth).rpartition("/")[2].lower().split("_")
        sdk = realsense.sdk_topics(self._depth)
        self._from_sdk = sdk is not None
        self._infos, self._units = sdk or (self._driver_info(bag, samples[self._depth]), [])
        for topic in bag.topics.keys() & {*self._infos, *self._units}:
            for message in _first_messages(bag, topic):
                if self._take(topic, message):
                    break

    def _driver_info(self, bag: Container, image: Sample) -> list[str]:
        """The likeliest camera_info topic, preferring one that fits the images' size."""
        infos = {}
        for name in (name for name, topic in bag.topics.items() if topic.kind == "CameraInfo"):
            for info in _first_messages(bag, name):
                infos[name] = Sample(info.header.frame_id.strip("/"), None)
                with suppress(HandfarmError):
                    camera = _ros_camera(name, info, self._rectified)
                    size = (camera.width, camera.height) if camera.width and camera.height else None
                    infos[name] = infos[name]._replace(size=size or image.size)
                    break
        likely = camera_topics(self._depth, image, infos)
        return sorted(likely, key=lambda name: infos[name].size != image.size)[:1]

    def _take(self, topic: str, message: Any) -> bool:
        """Note a unit or a camera. An invalid camera never replaces a valid one."""
        try:
            if topic in self._units:
                self._unit_mm = realsense.unit_mm(float(message.data))
            elif self._from_sdk:
                self._camera = realsense.recorded_camera(topic, message)
            else:
                self._camera = _ros_camera(topic, message, self._rectified)
        except HandfarmError as error:
            self._camera = str(error) if isinstance(self._camera, str) else self._camera
            return False
        return True

    def _pixels(self, bag: Container, message: Message) -> Array | str:
        try:
            return depth_pixels(deserialised(bag.topics[message.topic], message.raw))
        except NotDepth as error:
            return f"this is not a depth image: {error}."
        except ValueError as error:
            return f"the frame cannot be read: {error}."

    def frames(self, bag: Container) -> StoredFrames:
        with closing(bag.messages([self._depth, *self._infos, *self._units])) as messages:
            for message in messages:
                if message.topic == self._depth:
                    pixels = self._pixels(bag, message)
                    yield StoredFrame(
                        message.time_ns, pixels, self._camera, self._unit_mm, self._from_sdk
                    )
                elif self._from_sdk or message.raw[_STAMP_BYTES:] != self._last_info:
                    self._last_info = message.raw[_STAMP_BYTES:]
                    with suppress(ValueError):
                        self._take(
                            message.topic, deserialised(bag.topics[message.topic], message.raw)
                        )


def bag_frames(path: Path, topic: str | None) -> StoredFrames:
    """The frames of a bag's file or folder. The first file with depth settles the topics."""
    stream, files = None, bag_files(path)
    for file in files:
        with open_container(file) as bag:
            try:
                stream = stream or _Stream(path, bag, topic)
            except NoDepth:
                if file != files[-1]:  # The camera may have started after the recorder.
                    continue
                raise
            yield from stream.frames(bag)
