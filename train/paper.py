"""The index of a model with no network: nearest neighbours, as in the range-data paper."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats, stacked
from ..core.draws import Draws
from ..core.errors import HandfarmError
from ..core.frames.reader import Frame, FrameReader
from ..core.jobs.cache import Cache
from ..core.jobs.runner import Progress, here, run_jobs
from ..handmodel.skeleton import crop_centre
from ..recognize.descriptors.vectors import TAIL, describe_sighting
from ..recognize.finders.clusters.hands import cut_out_hands
from ..recognize.finders.clusters.pose import Sighting, sight
from ..recognize.index.maps import POSE
from ..recognize.index.retrieval import Index
from ..recognize.stages import Stages
from ..render.corpus.reader import Corpus
from .eigenspace import Eigenspace
from .features.batches import Batch, spool
from .features.enrichment import GRIDS, enriched
from .features.framing import TIGHT_SHARE, draw_windows
from .features.moments import Moments
from .features.vectors import shard_poses
from .indexing import indexed
from .labelled import NONE, require_hands
from .options import Plan
from .rejection.roc import FOLDS, describe_frames, generated_negatives, with_rejection

_TAIL_WEIGHT = {"pixels": 2.0, "fourier": 0.1}  # beside the shape, in each one's distances
_SAME_HAND_MM = 50.0
_FRAMES_A_TASK = 100
_SAMPLES_A_NEIGHBOUR, _NEIGHBOURS = 100, (1, 15)


class Capture(NamedTuple):
    hand: Sighting
    label: int
    place: int  # among its posture's captures
    among: int  # how many those are
    pose: Floats = np.full(POSE, np.nan, np.float32)  # Only a render has one.


def describe_captures(stages: Stages, views: int, captures: Iterable[Capture]) -> Batch:
    """Vectors, labels, poses and folds. Neighbours in time, and one hand's views, share a fold."""
    rows = []
    for hand, label, place, count, pose in captures:
        if stages.pca != "a":
            vectors = describe_sighting(stages, hand, whole=True)
        elif place < views:
            vectors = enriched(hand, GRIDS[views][place::count], stages.size)
        else:
            continue
        fold = FOLDS * place // (min(count, views) if stages.pca == "a" else count)
        rows.append((vectors, *(np.array([each] * len(vectors)) for each in (label, pose, fold))))
    width = stages.size * (4 if stages.descriptor == "fourier" else stages.size) + TAIL
    floats, integers = np.empty((0, width), np.float32), np.empty(0, int)
    none = floats, integers, np.empty((0, POSE), np.float32), integers
    return stacked([none, *rows])


def _rendered(corpus: Corpus, rows: slice) -> Iterator[Capture]:
    """The hands that the finder comes upon in a shard, some of them tightly cut."""
    indices, postures = np.arange(rows.start, rows.stop), len(corpus.names)
    depth, lenses, joints = (corpus.read(name, rows) for name in ("depth", "camera", "joints"))
    windows = draw_windows(Draws.of(corpus.seed, indices), lenses, joints, TIGHT_SHARE)
    poses, centres = shard_poses(corpus, rows), crop_centre(joints)
    for i, (place, label) in enumerate(zip(*np.divmod(indices, postures), strict=True)):
        for hand in cut_out_hands(Frame.of(*windows[i].cut(depth[i], lenses[i]))):
            if np.linalg.norm(hand.points.mean(axis=0) - centres[i]) < _SAME_HAND_MM:
                yield Capture(sight(hand), label, place, -(-len(corpus) // postures), poses[i])
                break


def _captured(dataset: Path, frames: list[tuple[Path, int, int, int]]) -> Iterator[Capture]:
    """The nearest hand of each frame, and its mirror image."""
    reader = FrameReader(dataset=dataset)
    for path, label, place, count in frames:
        for hand in map(sight, cut_out_hands(reader.read(path))[:1]):
            yield Capture(hand, label, place, count)
            yield Capture(hand.mirrored(), label, place, count)


def _describe(
    stages: Stages, views: int, source: Callable[..., Iterator[Capture]], *arguments: object
) -> Batch:
    return describe_captures(stages, views, source(*arguments))


def _describe_frames(
    plan: Plan, dataset: Path, frames: list[tuple[Path, int]], jobs: int | None, progress: Progress
) -> Iterator[Batch]:
    counts, seen, placed = Counter(label for _, label in frames), Counter[int](), []
    for path, label in frames:
        if label != NONE:
            placed.append((path, label, seen[label], counts[label]))
            seen[label] += 1
    # A task's vectors are held together, and enrichment makes up to a posture's worth of a frame.
    step = min([_FRAMES_A_TASK, *(seen.values() if plan.stages.pca == "a" else ())])
    tasks = [
        (plan.stages, plan.views, _captured, dataset, placed[i : i + step])
        for i in range(0, len(placed), step)
    ]
    found: set[int] = set()
    stage = "Reading real frames"
    for batch in run_jobs(_describe, tasks, jobs=here(jobs), stage=stage, progress=progress):
        found.update(batch[1].tolist())
        yield batch
    require_hands(frames, found)


def paper_space(plan: Plan, moments: Moments) -> Index:
    """An index with nothing in it yet."""
    shape, descriptor = moments.sums.shape[1] - TAIL, plan.stages.descriptor
    basis, loadings = np.eye(shape), np.empty((0, 0), np.float32)
    if descriptor == "pixels":
        # Beyond this there is no variance to divide by.
        components = min(plan.components, max(int(moments.counts.sum()) // 2 - 1, 1))
        space = Eigenspace(components, within=False).fit_basis(moments.first(shape))
        basis, loadings = space.basis_, space.loadings_
    mean = (moments.sums.sum(axis=0) / moments.counts.sum()).astype(np.float32)
    basis = block_diag(basis, _TAIL_WEIGHT[descriptor] * np.eye(TAIL)).astype(np.float32)
    neighbours = int(np.clip(np.median(moments.counts) / _SAMPLES_A_NEIGHBOUR, *_NEIGHBOURS))
    return Index(mean, basis, loadings, neighbours)


def paper_index(
    plan: Plan,
    names: list[str],
    corpus: Corpus | None,
    dataset: Path,
    frames: list[tuple[Path, int]],
    work: Cache,
    jobs: int | None,
    progress: Progress,
) -> tuple[Index, dict[str, float]]:
    """The index of a corpus, a dataset's labelled `frames` or both, and its point of the ROC."""
    stages, seed = plan.stages.describing, corpus.seed if corpus else 0
    captured = _describe_frames(plan, dataset, frames, jobs, progress) if frames else ()
    pieces, shards = [], []
    if corpus is not None:
        needed = plan.views * len(names) if stages.pca == "a" else len(corpus)
        shards = [rows for rows in corpus.shards() if rows.start < needed]
        pieces = [partial(_describe, stages, plan.views, _rendered, corpus, r) for r in shards]
    described = spool(work, pieces, len(names), jobs, progress, made=captured, rows=shards)
    if not (counts := described.moments.counts).all():
        raise HandfarmError(
            f'no arm was found in any sample of "{names[counts.argmin()]}". '
            "Generate more samples, or use --finder network."
        )
    with threadpool_limits(1):
        index = paper_space(plan, described.moments)
    index = indexed(plan, index, None, described, seed, work, jobs, progress)
    negatives = generated_negatives(stages, seed, work, jobs, progress)
    nones = map(FrameReader(dataset=dataset).read, (path for path, k in frames if k == NONE))
    with threadpool_limits(1):
        folds = np.concatenate([batch[3] for batch in described.batches()])
        return with_rejection(index, folds, negatives + describe_frames(stages, nones))
