"""One shard of a corpus as the formats take it, and what a format is."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2

from ...core.arrays import Array
from ..corpus.reader import Corpus
from ..labels import OUTSIDE, VISIBLE
from ..recipe import SENSORS

_OF_A_REPLAY = ("pose_row", "pose_error_mm", "pose_reached", "clip", "frame_in_clip", "time_s")
_DECIMALS = {
    "keypoints": 2, "hand_joints": 2, "hand_angles": 5, "hand_shape": 4, "hand_rotation": 6,
    "camera": 4, "pose_error_mm": 3,
}  # fmt: skip

Json = dict[str, Any]


def png(image: Array) -> bytes:
    """16 bits a pixel for depth, and 8 for labels."""
    return cv2.imencode(".png", image)[1].tobytes()


def to_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), check_circular=False).encode()


def lens_of(corpus: Corpus) -> Json:
    """The keys of a camera file that describe the images' distortion, if they have any."""
    if not (camera := corpus.recipe.settings.camera).distorts or camera.calibration is None:
        return {}
    return {
        key: value
        for key in ("distortion", "fisheye")
        if (value := getattr(camera.calibration, key))
    }


class Batch:
    """The samples of one shard. Arrays are read when they are first asked for."""

    def __init__(self, corpus: Corpus, shard: int) -> None:
        self.corpus, self.shard, self.rows = corpus, shard, corpus.series[0].rows(shard)
        self._slice = slice(self.rows.start, self.rows.stop)
        self._arrays = {"depth": corpus.read("depth", self._slice)}
        self._labels = corpus.labels(self._slice, self._arrays)
        self._arrays |= self._labels
        self._lists: dict[str, list[Any]] = {}
        self._names, self._lens = corpus.names, lens_of(corpus)

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = self.corpus.read(name, self._slice)
        return self._arrays[name]

    def listed(self, name: str) -> list[Any]:
        """An array as plain numbers, with no more digits than mean something."""
        if name not in self._lists:
            values, decimals = self[name], _DECIMALS.get(name)
            self._lists[name] = (
                values.astype(float).round(decimals) if decimals else values
            ).tolist()
        return self._lists[name]

    @cached_property
    def depths(self) -> list[str]:
        return [name for name in ("depth", "clean_depth") if name in self.corpus.arrays]

    @cached_property
    def _replayed(self) -> list[str]:
        return [name for name in _OF_A_REPLAY if name in self.corpus.arrays]

    def key(self, i: int) -> str:
        return f"{self.rows[i]:09d}"

    def camera(self, i: int) -> Json:
        """As a camera file."""
        height, width = self["depth"].shape[1:]
        lens = dict(zip(("fx", "fy", "cx", "cy"), self.listed("camera")[i], strict=True))
        return {"width": width, "height": height} | lens | self._lens

    def sample(self, i: int) -> Json:
        facts = {"sample": self.rows[i], "person": self.listed("person")[i]}
        facts |= {"sensor": SENSORS[self.listed("sensor")[i]], "camera": self.camera(i)}
        return facts | {name: self.listed(name)[i] for name in self._replayed}

    def hands(self, i: int, *, hidden_too: bool = False) -> list[int]:
        """The numbers of the hands in an image."""
        states = enumerate(self.listed("hand_visibility")[i])
        return [k for k, state in states if state == VISIBLE or (hidden_too and state != OUTSIDE)]

    def posture(self, i: int, hand: int) -> str | None:
        return self._names[k] if (k := self.listed("hand_posture")[i][hand]) >= 0 else None

    def hand(self, i: int, hand: int) -> Json:
        """What is known of a hand apart from its place in the image."""
        facts = {
            "hand": hand,
            "side": "left" if self.listed("hand_side")[i][hand] else "right",
            "posture": self.posture(i, hand),
            "joints_mm": self.listed("hand_joints")[i][hand],
            "angles": self.listed("hand_angles")[i][hand],
            "shape": self.listed("hand_shape")[i][hand],
            "rotation": self.listed("hand_rotation")[i][hand],
        }
        if "hand_holds" in self._labels:
            facts["holds"] = self.listed("hand_holds")[i][hand]
        return facts


class File(NamedTuple):
    name: str
    content: bytes


class Entry(NamedTuple):
    """A shard's contribution to one `Section` of an index."""

    section: str
    content: bytes


class Section(NamedTuple):
    """Stands in an index for the entries of every shard."""

    name: str
    separator: bytes = b""


Indexes = dict[str, list[bytes | Section]]
"""Files that describe a whole split, each as a row of pieces."""


@dataclass(frozen=True)
class Format:
    """Both functions take a split's name, which is empty for an export that is not split."""

    shard: Callable[[Batch, list[int], str], Iterator[File | Entry]]  # of these of its samples
    indexes: Callable[[Corpus, str], Indexes]


def description(corpus: Corpus) -> Json:
    """Where an export came from, and what its numbers stand for."""
    keys = ("digest", "seed", "handfarm", "postures", "columns")
    about = {"description": "Depth frames of hands, generated by handfarm. Depth is in mm."}
    return about | {key: corpus.attributes[key] for key in keys}
