"""Drawing a sample's labels over its picture."""

from collections.abc import Mapping

import cv2
import numpy as np

from ..core.arrays import Array, Bytes
from ..core.imaging.shading import caption
from ..handmodel import skeleton as sk
from .labels import HAND, HELD, OUTSIDE, VISIBLE

_WHITE, _BLACK, _MAGENTA, _GREEN = (255, 255, 255), (0, 0, 0), (255, 0, 255), (90, 255, 90)


def draw_labels(picture: Bytes, sample: Mapping[str, Array]) -> Bytes:
    """On a BGR picture of any scale: masks, boxes, and joints in white or, if hidden, black."""
    picture, scale = picture // 4 * 3, len(picture) / len(sample["instances"])
    size, nearest = picture.shape[1::-1], cv2.INTER_NEAREST_EXACT
    instances = cv2.resize(sample["instances"], size, interpolation=nearest)
    for hand, box in enumerate(sample["boxes"]):
        for value, colour in ((HAND + hand, _GREEN), (HELD + hand, _MAGENTA)):
            mask = (instances == value).view(np.uint8)
            outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
            cv2.drawContours(picture, outlines, -1, colour)
        if box[2]:
            x, y, width, height = np.rint(scale * box).astype(int).tolist()
            cv2.rectangle(picture, (x, y, width, height), _GREEN)
            caption(picture, "left" if sample["hand_side"][hand] else "right", x, y - 14, 0.35)
        states = sample["visibility"][hand]
        places = (sample["keypoints"][hand] + 0.5) * scale * (states != OUTSIDE)[:, None]
        points = places.astype(int).tolist()
        for a, b in sk.BONES:
            if OUTSIDE not in (states[a], states[b]):
                cv2.line(picture, points[a], points[b], _WHITE, 1, cv2.LINE_AA)
        for point, state in zip(points, states, strict=True):
            if state != OUTSIDE:
                cv2.circle(
                    picture, point, 2, _WHITE if state == VISIBLE else _BLACK, -1, cv2.LINE_AA
                )
    return picture
