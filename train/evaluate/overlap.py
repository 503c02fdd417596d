"""Keeping what trained a model out of its test."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import HandfarmError
from ...render.corpus.reader import Corpus

Provenance = dict[str, Any]


class Overlap(NamedTuple):
    """What of a test trained the model. The training set itself may be measured, as what it is."""

    left_out: frozenset[int] | range = range(0)  # rows of the corpus, or places among the frames
    warning: str | None = None


def _digest(frame: Path) -> str | None:
    try:
        with frame.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    except OSError:  # The reader of frames names the fault.
        return None


def _digests(frames: Iterable[Path]) -> list[str | None]:
    return [_digest(frame) if frame.is_file() else None for frame in frames]


def training_record(generated: Provenance | None, frames: Iterable[Path]) -> Provenance:
    """What a model must keep to know these again."""
    made = generated or dict.fromkeys(("recipe", "corpus_digest", "seed", "sampler"))
    return made | {"frame_digests": " ".join(sorted(set(filter(None, _digests(frames)))))}


def _of_training(count: int, total: int, whole: bool, what: str, refusal: str) -> str:
    if count < total:
        return f"{count:,} of these {total:,} {what} trained the model, and are left out."
    if not whole:
        raise HandfarmError(refusal)
    return f"The model was trained on these very {what}, which flatters it."


def corpus_overlap(made: Provenance, corpus: Corpus) -> Overlap:
    """A sample depends on the recipe, the seed and its row alone, so corpora share first rows."""
    if not (recipe := made.get("recipe")) or made.get("corpus_digest", "") is None:
        return Overlap()
    trained = made.get("samples") or 1
    same_recipe = recipe in (corpus.attributes["recipe"], corpus.recipe.to_dict())
    # A model that records no seed most likely had the default.
    same_seed = corpus.seed == made.get("seed", 0)
    same_draws = same_seed and made.get("sampler") == corpus.attributes.get("sampler")
    if "seed" not in made and len(corpus) >= trained:
        shared = corpus.first(trained).digest == made.get("corpus_digest")
    else:
        shared = same_draws and same_recipe
    advice = f"Generate a test corpus with `seed={corpus.seed + 1}`."
    if shared:
        refusal = f"{corpus.path}: all its {len(corpus):,} samples trained the model. {advice}"
        text = _of_training(trained, len(corpus), trained == len(corpus), "samples", refusal)
        return Overlap(range(trained * (trained < len(corpus))), text)
    if same_draws and not same_recipe and list(recipe.get("postures", ())) == corpus.names:
        return Overlap(
            warning=f"This corpus has the seed and postures that trained the model. {advice}"
        )
    return Overlap()


def frames_overlap(made: Provenance, dataset: Path, frames: list[Path]) -> Overlap:
    """Frames are known by their files' content, wherever they now lie."""
    if not (trained := set(str(made.get("frame_digests", "")).split())):
        if "frame_digests" in made or not (count := made.get("real_frames")):
            return Overlap()
        return Overlap(warning=f"The model learned from {count:,} frames: any of those flatter it.")
    digests = _digests(frames)
    if not (rows := frozenset(i for i, digest in enumerate(digests) if digest in trained)):
        return Overlap()
    refusal = f"{dataset}: all its frames trained the model. Evaluate on other ones."
    text = _of_training(len(rows), len(frames), trained <= set(digests), "frames", refusal)
    return Overlap(rows if len(rows) < len(frames) else range(0), text)
