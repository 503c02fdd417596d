"""The options of training. `train`, its command and sweep files all take theirs from this table.

The command line reads it at start-up, so it lies outside train/ and imports nothing slow.
"""

from pathlib import Path
from typing import Annotated, TypedDict, get_args, get_type_hints


class TrainOptions(TypedDict, total=False):
    """None stands for an option's default."""

    method: Annotated[str | None, "The index: eigenspace (the default) or isosom."]
    descriptor: Annotated[str | None, "Such as learned (the default), pixels or shape-context."]
    finder: Annotated[str | None, "network (the default), or clusters, which needs no network."]
    pca: Annotated[str | None, "A variant of the range-data paper's method: a, b or c."]
    size: Annotated[int | None, "The descriptor's size: pixels a side, or Fourier harmonics."]
    components: Annotated[int | None, "How many principal components to keep."]
    views: Annotated[int | None, "Views a posture for PCA-A: 81, 405 or 2025."]
    negatives: Annotated[int | None, "How many negative examples to generate for rejection."]
    real: Annotated[str | Path | None, "A dataset of your own labelled frames to mix in."]
    networks: Annotated[str | Path | None, "A folder from `handfarm learn`."]


def option_table() -> dict[str, tuple[type, str]]:
    """Each option's type, which is int, str or Path, and its help."""
    table: dict[str, tuple[type, str]] = {}
    for name, hint in get_type_hints(TrainOptions, include_extras=True).items():
        union, text = get_args(hint)
        table[name] = next(kind for kind in (Path, int, str) if kind in get_args(union)), text
    return table
