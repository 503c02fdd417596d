"""Striped pictures as a source: from files, a video or the rig's own camera."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Bytes
from ...core.errors import HandfarmError
from ...core.frames.frame import Frame
from ...core.frames.listing import find_frames
from ...core.frames.pixels import FrameError, quiet_opencv
from ..defaults import Say
from ..optics.devices import Rig
from ..optics.pattern import pattern_picture
from ..optics.photos import PHOTO_SUFFIXES, read_photo
from ..projector import Projector
from ..rig_file import read_rig
from ..stream import FPS, TimedFrame, frame_or_error, prefetched
from ..stripes.alternation import CYCLE, best_pair, shows_white
from ..stripes.reader import StripeReader
from ..webcam import Webcam
from .live import Arrival, LiveSource, Outage
from .options import SourceOptions

_SLACK_S = 1.0  # A video's stated length may be an estimate, or that of its sound.
_READING = threading.Lock()  # Reading a picture sets the warnings filter, which threads share.


def decoded(
    rig: Rig, pictures: Iterable[tuple[float, Bytes]], name: str = "picture"
) -> Iterator[TimedFrame]:
    """Depth frames from pairs of a time in seconds and a striped BGR picture."""
    decode = StripeReader(rig)

    def step(item: tuple[int, tuple[float, Bytes]]) -> TimedFrame:
        index, (time_s, picture) = item
        return TimedFrame(index, time_s, decode(picture, name))

    return prefetched(step, enumerate(pictures))


def _video_frames(rig: Rig, path: Path) -> Iterator[TimedFrame]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Silent, as we name the fault ourselves.
    with quiet_opencv():
        video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # The RIG is for the picture as the sensor saw it.
    fps, timed = max(video.get(cv2.CAP_PROP_FPS), 0) or FPS, None  # Unknown is -1.

    def pictures() -> Iterator[tuple[float, Bytes]]:
        time_s = -1 / fps
        while True:
            got, picture = video.read()
            if not got:
                return
            # A frame with no time, as in a bare H.264 stream, is said to be at 0.
            stated_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stated_s if stated_s > max(time_s, 0) else time_s + 1 / fps
            yield time_s, np.asarray(picture, np.uint8)

    try:
        for timed in decoded(rig, pictures(), str(path)):
            yield timed
        length_s = (video.get(cv2.CAP_PROP_FRAME_COUNT) - 1) / fps
    finally:
        video.release()
    if timed is None:
        raise HandfarmError(f"{path}: no video can be read from it. Give an AVI, MKV or MP4 file.")
    if timed.time_s < length_s - _SLACK_S:
        raise HandfarmError(
            f"{path}: the video breaks off at {timed.time_s:.1f} of {length_s:.1f} s. "
            "Copy or record it again."
        )


def striped_frames(path: Path, rig_file: Path) -> Iterator[TimedFrame]:
    """Every frame of a striped video, or of a striped picture or a folder of them."""
    rig = read_rig(rig_file)
    if not path.is_dir() and path.suffix.lower() not in PHOTO_SUFFIXES:
        return _video_frames(rig, path)
    paths, decode = find_frames([path], PHOTO_SUFFIXES), StripeReader(rig)

    def read(file: Path) -> Frame | FrameError:
        with _READING:
            picture = read_photo(file)
        return decode(picture, str(file))

    def step(index: int) -> TimedFrame:
        return TimedFrame(index, index / FPS, frame_or_error(read, paths[index]))

    return prefetched(step, range(len(paths)))


@contextmanager
def striped_camera(
    rig_file: Path, options: SourceOptions, say: Say
) -> Iterator[Iterator[TimedFrame]]:
    """Show the rig's pattern on its projector, and decode its camera's newest picture."""
    device, exposure = options.device, options.exposure
    rig, name = read_rig(rig_file), f"camera {device}"
    size, warned = (rig.camera.width, rig.camera.height), list[str]()
    Webcam(device, size).close()  # With no camera, fail before the screen is taken over.

    def capture() -> Generator[Bytes, None, None]:
        with Webcam(device, size, exposure) as camera:
            if (loose := camera.lock()) and not warned:
                warned.extend(loose)
                say(
                    "warning",
                    f"{name}: cannot lock {', '.join(loose)}. Set them in the camera's own tool.",
                )
            while True:
                yield camera.read()

    with ExitStack() as stack:
        projector, extent = None, (rig.projector.width, rig.projector.height)
        stripes = pattern_picture(rig.pattern, *extent)
        if options.project:
            projector = stack.enter_context(Projector(options.display, extent))
            projector.show(stripes)
        decode = StripeReader(rig)
        live = stack.enter_context(LiveSource(capture, name, partial(decode, name=name), say))

        def frames() -> Iterator[TimedFrame]:
            for timed in live:
                if projector:
                    projector.poll()
                yield timed

        if options.colour:
            yield with_colour(live.arrivals(), projector, stripes, partial(decode, name=name))
        else:
            yield frames()


def with_colour(
    arrivals: Iterable[Arrival],
    projector: Projector | None,
    stripes: Bytes,
    decode: Callable[..., Frame | FrameError],
) -> Iterator[TimedFrame]:
    """Alternate the projector's slides, and make one frame of each cycle of pictures."""
    white, cycle = np.full_like(stripes, 255), list[Bytes]()
    for number, time_s, picture in arrivals:
        if isinstance(picture, Outage):
            cycle.clear()
        else:
            cycle.append(picture)
        if projector:
            projector.show(white if shows_white(len(cycle)) else stripes)
        if not cycle:
            yield TimedFrame(number, time_s, picture)
        elif len(cycle) == CYCLE:
            pair = best_pair(cycle)
            cycle.clear()
            yield TimedFrame(number, time_s, decode(pair.striped, white=pair.white))
