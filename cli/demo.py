"""The demo: the whole path from a recipe to recognised frames, in one folder."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import HandfarmError
from ..core.imaging.pictures import is_our_picture, write_picture
from ..core.jobs.runner import Progress, silent
from ..core.storage.owned import Owned, checksum
from ..core.storage.places import place
from ..recognize.model import Model
from ..recognize.overlay import draw_overlay
from ..recognize.recognizer import Recognizer
from ..render.generate import generate
from ..render.recipe import CameraSettings, ViewSettings, load_recipe
from ..render.samples import Sampler
from ..train.fit import train
from ..train.preview import preview

_SAMPLES_A_POSTURE, _COLUMNS = 600, 5
_FILES = _SHEET, _MODEL, _ANSWERS = "postures.png", "everyday.model", "recognised.png"
_UNSEEN = {
    "camera": CameraSettings(frames="whole", width=360, height=360, focal=(440, 500)),
    "views": ViewSettings(tilt=30, distance_mm=(450, 800)),
}


def _unmarked(folder: Path) -> dict[str, str]:
    """A demo's files in a folder with no mark. They were written in turn, and none since."""
    with suppress(HandfarmError, OSError):
        sheet, file, answers = paths = [folder / name for name in _FILES]
        times, model = [path.stat().st_mtime_ns for path in paths], Model.load(file)
        made_of = model.provenance.get("samples"), model.provenance.get("real_frames")
        plain = made_of == (_SAMPLES_A_POSTURE * len(model.postures), 0)
        if plain and max(times) == times[-1] and is_our_picture(sheet) and is_our_picture(answers):
            return {path.name: checksum(path.read_bytes()) for path in paths}
    return {}


def demo(
    output: str | Path = "demo", *, jobs: int | None = None, progress: Progress = silent
) -> list[tuple[str, str | None]]:
    """Generate `everyday`, train on it and recognise a new render of each posture.

    Returns each frame's posture and the one that was reported.
    """
    owned = Owned(place(output), "demo", ".handfarm-demo-1")
    if not owned.is_marked() and (found := _unmarked(Path(output))):
        owned.record(found)
    for name in _FILES:
        owned.check_file(name)
    owned.record(owned.recorded())  # A folder that cannot be written shows before the work.
    with tempfile.TemporaryDirectory(prefix="handfarm-") as scratch:
        results = _make(Path(scratch), jobs, progress)
        for name in _FILES:
            owned.write(name, Path(scratch, name).read_bytes())
    return results


def _make(folder: Path, jobs: int | None, progress: Progress) -> list[tuple[str, str | None]]:
    recipe = load_recipe("everyday")
    samples = _SAMPLES_A_POSTURE * len(recipe.names)
    corpus = generate(recipe, folder / "corpus", samples=samples, jobs=jobs, progress=progress)
    preview(recipe, folder / _SHEET)
    recognizer = Recognizer(train(corpus, folder / _MODEL, jobs=jobs, progress=progress))

    unseen = replace(recipe, settings=recipe.settings.model_copy(update=_UNSEEN))
    made = Sampler(unseen, seed=1).draw(np.arange(len(recipe.names)))
    results, pictures = [], []
    for name, frame in zip(recipe.names, made.frames(), strict=True):
        hands = recognizer.recognize(frame)
        results.append((name, hands[0].posture if hands else None))
        pictures.append(draw_overlay(frame, hands))
    pictures += [np.zeros_like(pictures[0])] * (-len(pictures) % _COLUMNS)
    rows = [np.hstack(pictures[i : i + _COLUMNS]) for i in range(0, len(pictures), _COLUMNS)]
    write_picture(folder / _ANSWERS, np.vstack(rows))
    return results
