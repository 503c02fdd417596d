"""Labels in the image for every hand: masks, boxes, keypoints and which joints are visible.

While a labelled sample is drawn, each face carries a code that tells both its part and its hand.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from ..core.arrays import Array, Bools, Bytes, Floats
from ..core.camera import project
from ..core.imaging.rays import cast_rays
from ..core.imaging.skinning import SkinnedMesh
from ..core.imaging.windows import window_around
from ..handmodel import skeleton as sk
from ..handmodel.mesh import FOREARM_PART, PALM_PART, PARTS, SCENE_PART
from .backends.raster import Layer
from .recipe.settings import MOST_HANDS

HELD_PART = 255
"""The label of held things while a sample is made. In the end they are part of the scene."""
HAND, FOREARM, HELD = 1, 11, 21
"""Hand k, its forearm or sleeve, and what it holds have these values plus k in `instances`."""
OUTSIDE, HIDDEN, VISIBLE = range(3)
"""The values of `visibility`, as in COCO. For a whole hand, the first means that there is none."""

WRIST_MM = 25.0
"""A hand's mask takes in so much of the forearm, so that the wrist's joint lies well within it."""
UNDER_SKIN_MM = np.where(np.arange(len(sk.JOINTS)) < 2, 45.0, 30.0)
"""How far behind its skin a joint may lie, along the ray, and count as visible."""

_CODES_A_HAND, _WRIST_CODE, _HELD_CODE = 32, len(PARTS), len(PARTS) + 1
_INSTANCE_OF_PART = np.array([0, 0, FOREARM, *[HAND] * 253], np.uint8)
_NEIGHBOUR = MOST_HANDS  # Its codes follow those of the hands that a recipe can ask for.


def _own_parts() -> Bools:
    own = np.zeros((len(sk.JOINTS), len(PARTS)), bool)
    own[sk.WRIST, FOREARM_PART] = own[[sk.WRIST, *sk.CHAINS[:, 1]], PALM_PART] = True
    segments = PALM_PART + 1 + np.arange(15).reshape(5, 3)
    own[sk.CHAINS[:, 1:-1], segments] = own[sk.CHAINS[:, 2:], segments] = True
    return own


OWN_PARTS = _own_parts()
"""(joints, parts): the skin that lies over each joint."""
_OWN_CODES = np.pad(OWN_PARTS, ((0, 0), (0, _CODES_A_HAND - len(PARTS))))
_OWN_CODES[:, FOREARM_PART], _OWN_CODES[:2, _WRIST_CODE] = False, True
_OWN_CODES[sk.WRIST, PALM_PART + 1] = True  # The thumb's mound may lie over the wrist.


@lru_cache(maxsize=256)
def coded(mesh: SkinnedMesh, hand: int | None, is_skin: bool = False) -> SkinnedMesh:
    """The mesh with codes in place of its parts. `hand` is None for the other hand in a crop."""
    codes = np.where(mesh.parts == HELD_PART, _HELD_CODE, mesh.parts)
    if is_skin:
        near = mesh.vertices[mesh.faces, 1].mean(axis=1) > -WRIST_MM
        codes[near & (codes == FOREARM_PART)] = _WRIST_CODE
    first = _CODES_A_HAND * (_NEIGHBOUR if hand is None else hand)
    return replace(mesh, parts=np.where(codes > SCENE_PART, codes + first, codes).astype(np.uint8))


class Labeller:
    """Collects the labels of a batch, for (n, hands, 21, 3) joints that are 0 for absent hands.

    In crops, the last of the hands is the person's other one, which `parts` counts as scene.
    """

    def __init__(self, joints: Floats, keypoints: Floats, *, cropped: bool) -> None:
        self.joints, self._keypoints = joints, keypoints
        self._depths = np.full(joints.shape[:-1], np.inf)
        self._hits = np.zeros(joints.shape[:-1], np.uint8)
        hand, code = np.divmod(np.arange(256), _CODES_A_HAND)
        parts = np.select(
            [code == _WRIST_CODE, code == _HELD_CODE], [FOREARM_PART, HELD_PART], code
        )
        self._parts = np.where(hand == _NEIGHBOUR, SCENE_PART, parts).astype(np.uint8)
        self._hands = np.where(cropped & (hand == _NEIGHBOUR), joints.shape[1] - 1, hand)
        kinds = np.select([code == FOREARM_PART, code == _HELD_CODE], [FOREARM, HELD], HAND)
        self._instances = np.where(code > SCENE_PART, kinds + self._hands, 0).astype(np.uint8)

    def cast(self, rows: slice, layers: Sequence[Layer]) -> None:
        """Find what the ray to each joint meets first, in the images that `layers` show."""
        for hand in range(self.joints.shape[1]):
            met = cast_rays([layer.drawn for layer in layers], self.joints[rows, hand])
            self._depths[rows, hand], self._hits[rows, hand] = met

    def decode(self, codes: Bytes) -> tuple[Bytes, Bytes]:
        """An image of codes as its parts and its instances."""
        parts, instances = cv2.LUT(codes, self._parts), cv2.LUT(codes, self._instances)
        return np.asarray(parts, np.uint8), np.asarray(instances, np.uint8)

    def labels(self, rows: slice, instances: Bytes) -> dict[str, Array]:
        joints, hits = self.joints[rows], self._hits[rows]
        ahead = in_front(joints)
        behind_mm = (1 - self._depths[rows] / ahead[..., 2]) * np.linalg.norm(ahead, axis=-1)
        own = _OWN_CODES[np.arange(len(sk.JOINTS)), hits % _CODES_A_HAND]
        own &= self._hands[hits] == np.arange(joints.shape[1])[:, None]
        return _labels(instances, joints, self._keypoints[rows], own & (behind_mm < UNDER_SKIN_MM))


def in_front(joints: Floats) -> Floats:
    """These joints, with any that is not before the camera put on its axis, for projecting."""
    return np.where(joints[..., 2:] > 1, joints, (0, 0, 1))


def _labels(instances: Bytes, joints: Floats, keypoints: Floats, seen: Bools) -> dict[str, Array]:
    ahead, size = joints[..., 2] > 1, np.array(instances.shape[:0:-1])
    inside = ahead & ((keypoints > -0.5) & (keypoints < size - 0.5)).all(axis=-1)
    present = np.asarray(joints.any(axis=(2, 3)))
    boxes = np.zeros((*present.shape, 4), np.int16)
    for image, hand in np.argwhere(present):
        y, x = window_around(instances[image] == HAND + int(hand), 0)
        boxes[image, hand] = x.start, y.start, x.stop - x.start, y.stop - y.start
    shown = boxes[..., 2] > 0
    return {
        "instances": instances,
        "keypoints": (keypoints * ahead[..., None]).astype(np.float32),
        "visibility": (inside * np.where(seen & shown[..., None], VISIBLE, HIDDEN)).astype(
            np.uint8
        ),
        "boxes": boxes,
        "hand_visibility": (present * np.where(shown, VISIBLE, HIDDEN)).astype(np.uint8),
    }


def labels_from_images(
    depth: Array, parts: Bytes, joints: Floats, keypoints: Floats, focal: Floats
) -> dict[str, Array]:
    """The labels of the one hand in each image, as far as its pixels tell them.

    `joints` are (n, 21, 3), `keypoints` their pixels, and `focal` is (n,).
    """
    instances = cv2.LUT(parts.reshape(len(parts), -1), _INSTANCE_OF_PART).reshape(parts.shape)
    pixels = np.rint(keypoints.clip(-1e6, 1e6)).astype(int)
    radii = WRIST_MM * focal / np.maximum(joints[:, sk.WRIST, 2], WRIST_MM)
    for image, (x, y), radius in zip(
        instances, pixels[:, sk.WRIST], radii.astype(int), strict=True
    ):
        rows, columns = (slice(max(at - radius, 0), max(at + radius + 1, 0)) for at in (y, x))
        if (window := image[rows, columns]).size:
            disc = np.zeros_like(window)
            cv2.circle(disc, (int(x - columns.start), int(y - rows.start)), int(radius), 1, -1)
            window[(window == FOREARM) & (disc > 0)] = HAND

    x, y = np.moveaxis(pixels.clip(0, np.array(parts.shape[:0:-1]) - 1), -1, 0)
    at = np.arange(len(parts))[:, None], y, x
    own = OWN_PARTS[np.arange(len(sk.JOINTS)), parts[at]]
    own |= _OWN_CODES[np.arange(len(sk.JOINTS)), parts[at]]
    seen = own & ((depth[at] == 0) | (joints[..., 2] - depth[at] < UNDER_SKIN_MM))
    return _labels(
        np.asarray(instances, np.uint8), joints[:, None], keypoints[:, None], seen[:, None]
    )


def keypoints_of(joints: Floats, lenses: Floats) -> Floats:
    """(n, ..., 3) joints give their pixels through (n, 4) pinhole lenses."""
    return project(lenses.reshape(len(lenses), *[1] * (joints.ndim - 2), 4), in_front(joints))
