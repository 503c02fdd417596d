"""The index of a model with no network: nearest neighbours, as in the range-data paper."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from ..core.arrays import Ints
from ..core.camera import Camera
from ..core.draws import Draws
from ..core.errors import HandfarmError
from ..core.frames import Frame, FrameReader
from ..core.jobs import Progress
from ..handmodel.skeleton import crop_centre
from ..recognize.arms.hands import cut_out_hands
from ..recognize.arms.pose import Sighting, sight
from ..recognize.descriptors import describe_sighting
from ..recognize.retrieval import Index, as_exemplars, project
from ..render.corpus import Corpus
from .eigenspace import Eigenspace, Moments
from .enrichment import GRIDS, enriched
from .framing import TIGHT_SHARE, cut, tight_windows
from .options import Plan
from .real import NONE, require_hands
from .roc import FOLDS
from .spool import Batch, spooled

_WAY = 3  # A vector ends in this many numbers that give the hand's direction.
_WAY_WEIGHT = {"pixels": 2.0, "fourier": 0.1}  # beside the shape, in each one's distances
_SAME_HAND_MM = 50.0
_FRAMES_A_TASK = 100
_SAMPLES_A_NEIGHBOUR, _NEIGHBOURS = 100, (1, 15)

Capture = tuple[Sighting, int, int, int]
"""A hand, its label, its place among its posture's captures, and how many those are."""


def describe_captures(plan: Plan, captures: Iterable[Capture]) -> Batch:
    """Vectors, labels and folds. Neighbours in time, and views of one capture, share a fold."""
    stages, rows = plan.stages, []
    for hand, label, place, count in captures:
        if stages.pca != "a":
            vectors = describe_sighting(stages, hand, whole=True)
        elif place < plan.views:
            vectors = enriched(hand, GRIDS[plan.views][place::count], stages.size)
        else:
            continue
        fold = FOLDS * place // (min(count, plan.views) if stages.pca == "a" else count)
        rows.append((vectors, np.full(len(vectors), label), np.full(len(vectors), fold)))
    width = stages.size * (4 if stages.descriptor == "fourier" else stages.size) + _WAY
    none = np.empty((0, width), np.float32), np.empty(0, int), np.empty(0, int)
    return tuple(map(np.concatenate, zip(none, *rows, strict=True)))


def _rendered(corpus: Corpus, rows: slice) -> Iterator[Capture]:
    """The hands that the finder comes upon in a shard, some of them tightly cut."""
    indices, postures = np.arange(rows.start, rows.stop), len(corpus.names)
    depth, lenses, joints = (corpus.read(name, rows) for name in ("depth", "camera", "joints"))
    windows = tight_windows(Draws.of(corpus.seed, indices), lenses, joints, TIGHT_SHARE)
    for i, (place, label) in enumerate(zip(*np.divmod(indices, postures), strict=True)):
        image, lens = cut(depth[i].astype(np.float32), lenses[i], windows[i])
        for hand in cut_out_hands(Frame("", image, Camera(*lens))):
            if np.linalg.norm(hand.points.mean(axis=0) - crop_centre(joints[i])) < _SAME_HAND_MM:
                yield sight(hand), label, place, -(-len(corpus) // postures)
                break


def _captured(dataset: Path, frames: list[tuple[Path, int, int, int]]) -> Iterator[Capture]:
    """The nearest hand of each frame, and its mirror image."""
    reader = FrameReader(dataset=dataset)
    for path, label, place, count in frames:
        for hand in map(sight, cut_out_hands(reader.read(path))[:1]):
            yield hand, label, place, count
            yield hand.mirrored(), label, place, count


def _describe(plan: Plan, source: Callable[[], Iterator[Capture]]) -> Batch:
    return describe_captures(plan, source())


def fit_index(plan: Plan, moments: Moments, batches: Iterable[Batch]) -> tuple[Index, Ints]:
    """An index that cannot reject yet, and each exemplar's fold."""
    shape, descriptor = moments.sums.shape[1] - _WAY, plan.stages.descriptor
    basis, loadings = np.eye(shape), np.empty((0, 0), np.float32)
    if descriptor == "pixels":
        # Beyond this there is no variance to divide by.
        components = min(plan.components, max(int(moments.counts.sum()) // 2 - 1, 1))
        space = Eigenspace(components, within=False).fit_basis(moments.first(shape))
        basis, loadings = space.basis_, space.loadings_
    mean = (moments.sums.sum(axis=0) / moments.counts.sum()).astype(np.float32)
    basis = block_diag(basis, _WAY_WEIGHT[descriptor] * np.eye(_WAY)).astype(np.float32)
    parts = [
        (as_exemplars(project(v, mean, basis)).T, labels, folds) for v, labels, folds in batches
    ]
    exemplars, labels, folds = map(np.concatenate, zip(*parts, strict=True))
    neighbours = int(np.clip(np.median(moments.counts) / _SAMPLES_A_NEIGHBOUR, *_NEIGHBOURS))
    arrays = mean, basis, loadings, np.ascontiguousarray(exemplars.T), labels.astype(np.int16)
    return Index(*arrays, neighbours), folds


def paper_index(
    plan: Plan,
    names: list[str],
    corpus: Corpus | None,
    dataset: Path,
    frames: list[tuple[Path, int]],
    jobs: int | None,
    progress: Progress,
) -> tuple[Index, Ints]:
    """`fit_index` for a corpus, a dataset's labelled `frames`, or both."""
    counts, seen, placed = Counter(label for _, label in frames), Counter[int](), []
    for path, label in frames:
        if label != NONE:
            placed.append((path, label, seen[label], counts[label]))
            seen[label] += 1
    # A task's vectors are held together, and enrichment makes up to a posture's worth of a frame.
    step = _FRAMES_A_TASK if plan.stages.pca != "a" else min(_FRAMES_A_TASK, *seen.values(), 10**9)
    sources = [
        partial(_captured, dataset, placed[i : i + step]) for i in range(0, len(placed), step)
    ]
    real = len(sources)
    if corpus is not None:
        shards = corpus.shards()
        needed = plan.views * len(names) if plan.stages.pca == "a" else len(corpus)
        sources += [partial(_rendered, corpus, rows) for rows in shards if rows.start < needed]
    work = [partial(_describe, plan, source) for source in sources]
    found: set[int] = set()

    def noted(batches: Iterable[Batch]) -> Iterator[Batch]:
        for i, batch in enumerate(batches):
            found.update(batch[1] if i < real else ())
            yield batch

    with spooled(work, len(names), jobs, progress) as (moments, batches), threadpool_limits(1):
        if not moments.counts.all():
            require_hands(frames, set(np.flatnonzero(moments.counts)))
            raise HandfarmError(
                f'no arm was found in any sample of "{names[moments.counts.argmin()]}". '
                "Generate more samples, or use --finder network."
            )
        fitted = fit_index(plan, moments, noted(batches))
    require_hands(frames, found)
    return fitted
