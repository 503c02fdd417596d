"""Depth as a picture that people can read."""

import unicodedata

import cv2
import numpy as np

from ..arrays import Array, Bytes, Floats

_LIGHT = -0.4, -0.45, 0.8  # Python floats, which keep the pictures in single precision.
_BEHIND_GREY, _NO_READING_GREY = 58, 24


def relief(depth: Array, pitch_mm: float) -> Floats:
    """How brightly a lamp above and to the left lights (H, W) depth, from 0 to 1."""
    depth = depth.astype(np.float32)
    across, down = (
        np.clip(cv2.Sobel(depth, -1, dx, 1 - dx) / (8 * pitch_mm), -3, 3) for dx in (1, 0)
    )
    light = (_LIGHT[0] * across + _LIGHT[1] * down + _LIGHT[2]) / np.sqrt(1 + across**2 + down**2)
    return np.asarray(np.clip(0.25 + 0.8 * light, 0.12, 1) * (depth > 0))


def colourise(depth: Array, near_mm: float, far_mm: float, pitch_mm: float) -> Bytes:
    """BGR: red at `near_mm`, blue at `far_mm` and grey behind that, with the relief shaded in."""
    share = np.clip((far_mm - depth) / (far_mm - near_mm), 0, 1)
    colours = cv2.applyColorMap((25 + 215 * share).astype(np.uint8), cv2.COLORMAP_TURBO)
    light = (255 * (0.45 + 0.55 * relief(depth, pitch_mm))).astype(np.uint8)
    picture = cv2.multiply(colours, cv2.merge([light] * 3), scale=1 / 255)
    for grey, where in (_BEHIND_GREY, depth > far_mm), (_NO_READING_GREY, depth == 0):
        cv2.copyTo(np.full_like(picture, grey), where.view(np.uint8), picture)
    return np.asarray(picture, np.uint8)


def caption(picture: Bytes, text: str, x: int, y: int, scale: float = 0.5) -> None:
    """Write white text on a dark strip whose top left is at (x, y), or as near as fits."""
    text, font = unicodedata.normalize("NFC", text), cv2.FONT_HERSHEY_SIMPLEX
    (width, height), base = cv2.getTextSize(text, font, scale, 1)
    x = max(min(x, picture.shape[1] - width - 4), 0)
    y = max(min(y, picture.shape[0] - height - base - 3), 0)
    picture[y : y + height + base + 3, x : x + width + 4] //= 4
    cv2.putText(picture, text, (x + 2, y + height + 1), font, scale, (255,) * 3, 1, cv2.LINE_AA)
