"""Choosing a bag's depth topic, and the camera_info that belongs to it."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ...errors import HandfarmError, choices

_TRANSPORTS = ("", "/zstd", "/compressed", "/compressedDepth")  # The most faithful comes first.
# Streams that drivers also publish with 16 bits or floats.
_OTHER_STREAM = re.compile(
    r"ir|infra\d?|infrared|nearir|ab|amplitudes?|intensity|gr[ae]y|mono|confidence|conf|noise|"
    r"colou?r|rgb|disparity|thermal|signal|reflec|reflectivity|labels?|mask|segmentation"
)
_MOST_LISTED = 12


class NoDepth(HandfarmError):
    """The file lacks the depth topic."""


class Sample(NamedTuple):
    """What a topic's first message shows."""

    frame_id: str
    size: tuple[int, int] | None  # None if it is unknown


def base_topic(topic: str) -> str:
    """The topic without the suffix of a compressed transport."""
    return min((topic.removesuffix(suffix) for suffix in _TRANSPORTS), key=len)


def named_stream(topic: str) -> str | None:
    """Whether a topic's name says "depth" or "other". Its last such word decides."""
    # In depth_to_ir and aligned_depth_to_color, the second stream is only the viewpoint.
    name = re.sub(r"_to_[a-z0-9]+", "", base_topic(topic).lower())
    for word in reversed(re.findall("[a-z0-9]+", name)):
        if _OTHER_STREAM.fullmatch(word):
            return "other"
        if "depth" in word:
            return "depth"
    return None


def _listed(topics: Collection[str], joiner: str) -> str:
    more = [f"{len(topics) - _MOST_LISTED} more"] * (len(topics) > _MOST_LISTED)
    return choices([*sorted(topics)[:_MOST_LISTED], *more], joiner)


def _one_transport_each(topics: Collection[str]) -> list[str]:
    ranked = sorted(topics, key=lambda topic: -_TRANSPORTS.index(topic[len(base_topic(topic)) :]))
    return list({base_topic(topic): topic for topic in ranked}.values())


def depth_topic(
    path: Path, images: Collection[str], asked: str | None, holds_depth: Callable[[str], bool]
) -> str:
    """The topic that was `asked` for, or else the only one of the `images` that is depth."""
    present = f"Its image topics are {_listed(images, 'and')}." if images else "It has no images."
    if asked is not None:
        name = asked.strip().strip("/")
        found = [topic for topic in images if topic.strip("/") == name]
        found = found or [topic for topic in images if base_topic(topic).strip("/") == name]
        if not found:
            raise NoDepth(f"{path}: it has no image topic {asked!r}. {present}")
        if not (found := list(filter(holds_depth, found))):
            raise NoDepth(
                f"{path}: the topic {asked!r} holds no 16-bit or floating-point depth. {present}"
            )
        return _one_transport_each(found)[0]
    for stream in "depth", None:
        found = [topic for topic in images if named_stream(topic) == stream and holds_depth(topic)]
        if len(found := _one_transport_each(found)) > 1:
            raise HandfarmError(
                f"{path}: it has several depth topics. Choose {_listed(found, 'or')} with `topic=`."
            )
        if found:
            return found[0]
    raise NoDepth(
        f"{path}: it holds no depth images. {present} Record the camera's depth image and its "
        "camera_info" + (", or name the depth with `topic=`." if images else ".")
    )


def camera_topics(depth: str, image: Sample, infos: Mapping[str, Sample]) -> list[str]:
    """Those of the `infos` that may describe the `depth` topic's camera, likeliest first.

    Another camera's would give wrong answers silently, so a topic must be tied to the depth by its
    place, by its frame, or by being the only one that is named for depth.
    """
    base = base_topic(depth)
    beside = f"{base.rpartition('/')[0]}/camera_info".lstrip("/")
    own = [t for t in infos if t.startswith((f"{base}/", f"{base}_camera_info"))]
    siblings = [t for t in infos if t.lstrip("/") == beside]
    same_frame = [t for t in infos if image.frame_id and infos[t].frame_id == image.frame_id]
    same_frame.sort(key=lambda topic: (-len(os.path.commonprefix([topic, base])), len(topic)))  # noqa: RUF071
    named = [t for t in infos if named_stream(t) == "depth" and infos[t].size == image.size]
    in_other_frame = image.frame_id and any(infos[t].frame_id for t in named)
    only = named if len(named) == 1 and not in_other_frame else []
    return list(dict.fromkeys([*own, *siblings, *same_frame, *only]))
