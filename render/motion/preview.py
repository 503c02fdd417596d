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

FPS = 15

_EXAMPLES, _COLUMNS, _PAUSE_S = 4, 5, 0.4
_ANIMATED, _LEAST_VIEW_MM, _MARK = 2, 260.0, b"handfarm"
_BONES = [[sk.WRIST, *range(first, first + 4)] for first in range(1, 21, 4)] + [[5, 9, 13, 17]]
_EARLY_BGR, _LATE_BGR = np.array([255, 170, 60]), np.array([40, 150, 255])


def performed(repertoire: Repertoire, gesture: int, person: int) -> Floats:
    """(frames, 21, 3) mm: one performance at FPS. The gesture's variants take turns by person."""
    actor, variants = (
        Actor(np.random.default_rng([gesture, person]), repertoire),
        repertoire.gestures[gesture],
    )
    performance = Performance(actor, variants[person % len(variants)])
    actor.jump(performance.opening)
    performance.perform()
    joints = joints_at(
        actor.line.poses(np.arange(0, actor.line.now_s + 1 / FPS, 1 / FPS)), sk.POINTS_MM
    )
    return np.asarray(joints - joints.mean(axis=(0, 1)))


def in_a_mirror(joints: Floats, size: int) -> Floats:
    """(frames, 21, 2): a performance as the person would see it, in a picture of `size` pixels."""
    flat = joints[..., :2] * [-1, 1] * (1 - joints[..., 2:] / 600)  # Perspective shows a push.
    low, high = flat.min(axis=(0, 1)), flat.max(axis=(0, 1))
    scale = 0.8 * size / max(*(high - low), _LEAST_VIEW_MM)
    return np.asarray((flat - (low + high) / 2) * scale + [size / 2, size * 0.46])


def path_tile(pixels: Floats, until: int, size: int) -> Bytes:
    """The hand at frame `until`, and the path of its busiest fingertip, from blue to orange."""
    tile, tips, width = np.zeros((size, size, 3), np.uint8), pixels[:, sk.FINGERTIPS], size // 80
    for joints, grey in (pixels[0], 70), (pixels[until], 220):
        lines = [joints[bone].round().astype(np.int32) for bone in _BONES]
        cv2.polylines(tile, lines, False, (grey,) * 3, width or 1, cv2.LINE_AA)
    busiest = np.linalg.norm(np.diff(tips, axis=0), axis=-1).sum(axis=0).argmax()
    path = tips[: until + 1, busiest].round().astype(int).tolist()
    for i in range(until):
        colour = _EARLY_BGR + (_LATE_BGR - _EARLY_BGR) * (i + 1) / (len(pixels) - 1)
        cv2.line(tile, path[i], path[i + 1], colour.tolist(), width or 1, cv2.LINE_AA)
    cv2.circle(tile, path[-1], width + 2, _LATE_BGR.tolist(), -1, cv2.LINE_AA)
    return tile


def _grid(tiles: list[Bytes], names: list[str], columns: int) -> Bytes:
    for tile, name in zip(tiles, names, strict=True):
        caption(tile, name, 0, len(tile), 0.04 * np.sqrt(len(tile)))
    tiles = [np.pad(tile, ((1, 1), (1, 1), (0, 0)), constant_values=50) for tile in tiles]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def _examples(repertoire: Repertoire, person: int, size: int) -> list[Floats]:
    gestures = range(len(repertoire.names))
    return [in_a_mirror(performed(repertoire, gesture, person), size) for gesture in gestures]


def path_sheet(recipe: Recipe, size: int) -> Bytes:
    """For each gesture, the paths of a few people's performances, in BGR."""
    repertoire = repertoire_of(recipe)
    people = [_examples(repertoire, person, size) for person in range(_EXAMPLES)]
    strips = [
        np.hstack([path_tile(example, len(example) - 1, size) for example in examples])
        for examples in zip(*people, strict=True)
    ]
    return _grid(strips, repertoire.names, min(len(strips), 2))


def _frames(recipe: Recipe, size: int) -> Iterator[Image.Image]:
    repertoire, pause = repertoire_of(recipe), round(_PAUSE_S * FPS)
    for person in range(_ANIMATED):
        examples = _examples(repertoire, person, size)
        for frame in range(max(map(len, examples)) + pause):
            tiles = [path_tile(own, min(frame, len(own) - 1), size) for own in examples]
            picture = _grid(tiles, repertoire.names, min(len(tiles), _COLUMNS))
            yield Image.fromarray(picture[..., ::-1]).quantize(64, Image.Quantize.FASTOCTREE)


def is_our_animation(path: Path) -> bool:
    try:
        with GifImagePlugin.GifImageFile(path) as animation:
            return bool(animation.info.get("comment") == _MARK)
    except (OSError, SyntaxError, ValueError, EOFError):  # Pillow calls a bad header a SyntaxError.
        return False


def write_animation(recipe: Recipe, path: Path, size: int) -> None:
    """Write a GIF of two people performing every gesture, over nothing but such a file."""
    with replacing(path, is_our_animation, "animation") as partial:
        frames = _frames(recipe, size)
        next(frames).save(
            partial,
            "GIF",
            save_all=True,
            append_images=frames,
            duration=1000 / FPS,
            loop=0,
            comment=_MARK,
            optimize=False,
        )
