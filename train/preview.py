"""The `preview` command, which takes a model as well as what a model is made from."""

import logging
import os
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Bytes
from ..core.errors import HandfarmError
from ..core.imaging.pictures import check_picture_path, write_picture
from ..recognize.model import Model, is_model
from ..render.preview import depth_tile, sheet_of, tile_size, write_preview
from ..render.recipe import Recipe, from_format_1

_log = logging.getLogger(__name__)


def _names_a_model(source: str | Path) -> bool:
    if str(source).casefold().endswith(".model"):
        return True
    return os.path.isfile(source) and os.access(source, os.R_OK) and is_model(Path(source))  # noqa: PTH113


def _stored_sheet(model: Model, size: int | None) -> Bytes:
    """The model's own picture of each posture, and its self-test frame."""
    size, rows = tile_size(size, len(model.postures)), []
    for icon, frame in zip(model.icons, model.test_frames, strict=True):
        z_mm = float(np.percentile(frame.depth[frame.depth > 0], 10))
        portrait = cv2.cvtColor(cv2.resize(icon, (size, size)), cv2.COLOR_GRAY2BGR)
        rows.append([portrait, depth_tile(frame.depth, z_mm, frame.camera.fx, size)])
    return sheet_of(model.postures, rows)


def _recipe_of(model: Model, name: str) -> Recipe | None:
    """None if it has none, or was trained on another machine with a hand mesh from there."""
    if not (stored := model.provenance.get("recipe")):
        return None
    recipe = Recipe.from_dict(stored if "seed" in model.provenance else from_format_1(stored), name)
    if model.postures and (mesh := recipe.settings.hands.mesh) and not Path(mesh.path).is_file():
        _log.warning("%s: its hand, %s, is not there. Its stored pictures are drawn.", name, mesh)
        return None
    return recipe


def preview(
    source: str | Path | Recipe | Model,
    output: str | Path,
    *,
    labels: bool = False,
    size: int | None = None,
) -> list[Path]:
    """Draw the postures of a recipe, a corpus or a model on a PNG sheet. Gives the files written.

    Each picture is `size` pixels high, with `labels` over it if asked. Moving gestures are also
    played in a GIF of the same name.
    """
    check_picture_path(sheet := Path(output))
    if isinstance(source, Recipe) or not (isinstance(source, Model) or _names_a_model(source)):
        return write_preview(source, sheet, labels=labels, size=size)
    model = source if isinstance(source, Model) else Model.load(source)
    name = "the model" if isinstance(source, Model) else str(source)
    if recipe := _recipe_of(model, name):
        return write_preview(recipe, sheet, labels=labels, size=size)
    if labels:
        raise HandfarmError(f"{name}: its stored pictures have no labels. Drop `labels=`.")
    write_picture(sheet, _stored_sheet(model, size))
    return [sheet]
