"""The demo: the whole path from a recipe to recognised frames, in one folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.files import refuse_foreign
from ..core.jobs import Progress, silent
from ..core.pictures import check_picture_path, write_picture
from ..recognize.model import is_model
from ..recognize.overlay import draw_overlay
from ..recognize.recognizer import Recognizer
from ..render.generate import generate
from ..render.preview import preview
from ..render.recipe import CameraSettings, ViewSettings, load_recipe
from ..render.samples import Sampler
from ..train.fit import train

_SAMPLES_A_POSTURE, _COLUMNS = 600, 5
_UNSEEN = {
    "camera": CameraSettings(frames="whole", width=360, height=360, focal=(440, 500)),
    "views": ViewSettings(tilt=30, distance_mm=(450, 800)),
}


def demo(
    output: str | Path = "demo", *, jobs: int | None = None, progress: Progress = silent
) -> list[tuple[str, str | None]]:
    """Generate `everyday`, train on it and recognise a new render of each posture.

    Returns each frame's posture and the one that was reported.
    """
    folder, recipe = Path(output), load_recipe("everyday")
    sheet, answers = folder / "postures.png", folder / "recognised.png"
    check_picture_path(sheet)
    check_picture_path(answers)
    refuse_foreign(folder / "everyday.model", is_model, "model")
    samples = _SAMPLES_A_POSTURE * len(recipe.names)
    corpus = generate(
        recipe, folder / "everyday.zarr", samples=samples, jobs=jobs, progress=progress
    )
    preview(recipe, sheet)
    recognizer = Recognizer(train(corpus, folder / "everyday.model", jobs=jobs, progress=progress))

    unseen = replace(recipe, settings=recipe.settings.model_copy(update=_UNSEEN))
    made = Sampler(unseen, seed=1).draw(np.arange(len(recipe.names)))
    results, pictures = [], []
    for name, frame in zip(recipe.names, made.frames(), strict=True):
        hands = recognizer.recognize(frame)
        results.append((name, hands[0].posture if hands else None))
        pictures.append(draw_overlay(frame, hands))
    pictures += [np.zeros_like(pictures[0])] * (-len(pictures) % _COLUMNS)
    rows = [np.hstack(pictures[i : i + _COLUMNS]) for i in range(0, len(pictures), _COLUMNS)]
    write_picture(answers, np.vstack(rows))
    return results
