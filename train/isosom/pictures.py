"""Pictures of a model's maps: the hands at one map's units, and a query beside its matches."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Bytes
from ...core.errors import HandfarmError
from ...core.imaging.pictures import check_picture_path, write_picture
from ...core.imaging.shading import caption
from ...core.storage.files import refuse_inputs
from ...core.transforms import MIRROR
from ...handmodel.population import Shapes
from ...recognize.edge_pictures import draw_edges, read_edges
from ...recognize.files import recognize_files
from ...recognize.hand import Match
from ...recognize.index.search import UNUSED
from ...recognize.matches import TOP, pose_maps_of, unit_match
from ...recognize.model import Model
from ...recognize.overlay import draw_overlay
from ...recognize.recognizer import Hand
from ...render.hands import Hands
from ...render.portraits import centres, lit_hands

_TILE_PX, _CAPTION_PX = 128, 14


def _tiles(matches: Sequence[Match], texts: Sequence[str]) -> Bytes:
    """(n, H, W, 3): the reference hand in each match's pose, with a caption."""
    count, left = len(matches), np.array([match.side == "left" for match in matches])
    angles = np.radians([list(match.angles_deg.values()) for match in matches])
    linear = np.array([match.rotation for match in matches])
    linear[left] *= MIRROR
    shapes = Shapes.reference(count)
    hands = Hands.at(np.full(count, -1), shapes, angles, left, linear, centres(count))
    lit = np.pad(
        lit_hands(hands, _TILE_PX - _CAPTION_PX), ((0, 0), (_CAPTION_PX, 0), (_CAPTION_PX, 0))
    )
    tiles = lit[..., None].repeat(3, axis=3)
    for tile, text in zip(tiles, texts, strict=True):
        caption(tile, text, 0, 0, 0.45)
    return tiles


def _sheet(tiles: Bytes, columns: int) -> Bytes:
    tiles = np.pad(tiles, ((0, -len(tiles) % columns), (1, 1), (1, 1), (0, 0)))
    return np.vstack(
        [np.hstack(list(tiles[i : i + columns])) for i in range(0, len(tiles), columns)]
    )


def draw_map(model: Model | str | Path, output: str | Path, *, below: int | None = None) -> None:
    """Write a PNG of the top map, or of the one `below` a unit. A + marks units with one below."""
    check_picture_path(Path(output))
    model = model if isinstance(model, Model) else Model.load(model)
    maps = pose_maps_of(model)
    if below is not None and not (0 <= below < len(maps.below) and maps.below[below] >= 0):
        raise HandfarmError(
            f"unit {below} has no map below it. Give one that a sheet marks with +."
        )
    first, rows, columns = maps.maps[0 if below is None else maps.below[below]].tolist()
    units = range(first, first + rows * columns)
    matches, unused = [unit_match(model, unit) for unit in units], maps.below[units] == UNUSED
    texts = [
        f"{unit}{'+' * int(maps.below[unit] >= 0)} {'' if empty else match.posture}"
        for unit, match, empty in zip(units, matches, unused, strict=True)
    ]
    tiles = _tiles(matches, texts)
    tiles[unused] //= 3
    write_picture(Path(output), _sheet(tiles, columns))


def draw_query(
    model: Model | str | Path,
    query: str | Path,
    output: str | Path,
    *,
    camera: Path | None = None,
    depth_unit_mm: float | None = None,
    edges: bool = False,
    top: int | None = None,
    known: Mapping[str, float] | None = None,
) -> None:
    """Write a PNG of a frame or edge picture beside its best hand's matches, with distances."""
    check_picture_path(Path(output))
    refuse_inputs([output], [query])
    if not Path(query).is_file():
        raise HandfarmError(f"{query}: this is not a file. Give one frame or edge picture.")
    (answer,) = recognize_files(
        model, [query], camera=camera, depth_unit_mm=depth_unit_mm, edges=edges,
        top=TOP if top is None else top, known=known,
    )  # fmt: skip
    if not answer.hands:
        raise HandfarmError(answer.error or f"{query}: no hand was found. Give another frame.")
    hand = answer.hands[0]
    if answer.frame and isinstance(hand, Hand):
        asked = draw_overlay(answer.frame, [hand])
    else:
        asked = draw_edges(read_edges(Path(query)), str(hand))
    tiles = _tiles(hand.matches, [f"{m.posture} {m.distance:.2f}" for m in hand.matches])
    sheet = _sheet(tiles, math.ceil(math.sqrt(len(tiles))))
    size = max(round(asked.shape[1] * len(sheet) / asked.shape[0]), 1), len(sheet)
    write_picture(
        Path(output), np.hstack([cv2.resize(asked, size, interpolation=cv2.INTER_AREA), sheet])
    )
