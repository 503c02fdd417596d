"""Pictures of a recipe's gestures: the path of each, and an animation of a hand performing it."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import GifImagePlugin, Image

from ...core.arrays import Bytes, Floats
from ...core.imaging.shading import caption
from ...core.storage.files import replacing
from ...handmodel import skeleton as sk
from ..recipe import Recipe
from .actor import Actor
from .clips import repertoire_of
from .performing import Performance
from .repertoire import Repertoire
from .timeline import joints_at

_TILE_PX, _EXAMPLES, _COLUMNS, _FPS, _PAUSE_S = 160, 4, 5, 15, 0.4
_ANIMATED, _LEAST_VIEW_MM, _MARK = 2, 260.0, b"handfarm"
_BONES = [[sk.WRIST, *range(first, first + 4)] for first in range(1, 21, 4)] + [[5, 9, 13, 17]]
_EARLY_BGR, _LATE_BGR = np.array([255, 170, 60]), np.array([40, 150, 255])


def _example(repertoire: Repertoire, gesture: int, person: int) -> Floats:
    """(frames, 21, 2) pixels: one performance, as the person would see it in a mirror."""
    actor, variants = (
        Actor(np.random.default_rng([gesture, person]), repertoire),
        repertoire.gestures[gesture],
    )
    performance = Performance(actor, variants[person % len(variants)])
    actor.jump(performance.opening)
    performance.perform()
    joints = joints_at(
        actor.line.poses(np.arange(0, actor.line.now_s + 1 / _FPS, 1 / _FPS)), sk.POINTS_MM
    )
    nearer = 1 + (joints[..., 2:].mean() - joints[..., 2:]) / 600  # Perspective shows a push.
    flat = (joints - joints.mean(axis=(0, 1)))[..., :2] * [-1, 1] * nearer
    low, high = flat.min(axis=(0, 1)), flat.max(axis=(0, 1))
    scale = 0.8 * _TILE_PX / max(*(high - low), _LEAST_VIEW_MM)
    return np.asarray((flat - (low + high) / 2) * scale + [_TILE_PX / 2, _TILE_PX * 0.46])


def _draw_hand(tile: Bytes, joints: Floats, grey: int) -> None:
    lines = [joints[bone].round().astype(np.int32) for bone in _BONES]
    cv2.polylines(tile, lines, False, (grey,) * 3, 2, cv2.LINE_AA)


def _tile(example: Floats, until: int) -> Bytes:
    """The hand at frame `until`, and the path of its busiest fingertip, from blue to orange."""
    tile, tips = np.zeros((_TILE_PX, _TILE_PX, 3), np.uint8), example[:, sk.FINGERTIPS]
    _draw_hand(tile, example[0], 70)
    _draw_hand(tile, example[until], 220)
    busiest = np.linalg.norm(np.diff(tips, axis=0), axis=-1).sum(axis=0).argmax()
    path = tips[: until + 1, busiest].round().astype(int).tolist()
    for i in range(until):
        colour = _EARLY_BGR + (_LATE_BGR - _EARLY_BGR) * (i + 1) / (len(example) - 1)
        cv2.line(tile, path[i], path[i + 1], colour.tolist(), 2, cv2.LINE_AA)
    cv2.circle(tile, path[-1], 4, _LATE_BGR.tolist(), -1, cv2.LINE_AA)
    return tile


def _grid(tiles: list[Bytes], names: list[str], columns: int) -> Bytes:
    for tile, name in zip(tiles, names, strict=True):
        caption(tile, name, 0, _TILE_PX, 0.5)
    tiles = [np.pad(tile, ((1, 1), (1, 1), (0, 0)), constant_values=50) for tile in tiles]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def path_sheet(recipe: Recipe) -> Bytes:
    """For each gesture, the paths of a few people's performances, in BGR."""
    repertoire, strips = repertoire_of(recipe), []
    for gesture in range(len(repertoire.names)):
        examples = [_example(repertoire, gesture, person) for person in range(_EXAMPLES)]
        strips.append(np.hstack([_tile(example, len(example) - 1) for example in examples]))
    return _grid(strips, repertoire.names, min(len(strips), 2))


def _frames(recipe: Recipe) -> Iterator[Image.Image]:
    repertoire, pause = repertoire_of(recipe), round(_PAUSE_S * _FPS)
    for person in range(_ANIMATED):
        examples = [
            _example(repertoire, gesture, person) for gesture in range(len(repertoire.names))
        ]
        for frame in range(max(map(len, examples)) + pause):
            tiles = [_tile(example, min(frame, len(example) - 1)) for example in examples]
            picture = _grid(tiles, repertoire.names, min(len(tiles), _COLUMNS))
            yield Image.fromarray(picture[..., ::-1]).quantize(64, Image.Quantize.FASTOCTREE)


def is_our_animation(path: Path) -> bool:
    try:
        with GifImagePlugin.GifImageFile(path) as animation:
            return bool(animation.info.get("comment") == _MARK)
    except (OSError, SyntaxError, ValueError, EOFError):  # Pillow calls a bad header a SyntaxError.
        return False


def write_animation(recipe: Recipe, path: Path) -> None:
    """Write a GIF of two people performing every gesture, over nothing but such a file."""
    with replacing(path, is_our_animation, "animation") as partial:
        frames = _frames(recipe)
        next(frames).save(
            partial,
            "GIF",
            save_all=True,
            append_images=frames,
            duration=1000 / _FPS,
            loop=0,
            comment=_MARK,
            optimize=False,
        )
