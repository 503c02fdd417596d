"""H-ISOSOM on a large corpus: training as it grows, and queries beside exact search and FAISS.

    pip install faiss-cpu psutil
    handfarm generate asl -o million.zarr --samples 1000000
    python benchmarks/isosom_million.py train million.zarr FOLDER
    python benchmarks/isosom_million.py query million.zarr FOLDER

Training uses shape context and every core, and leaves its model and vectors in FOLDER. Queries are
new samples of the corpus's recipe, asked one at a time on one core and timed in processor time.
FAISS builds on every core.
"""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from handfarm.core.arrays import stacked
from handfarm.core.jobs.cache import Cache
from handfarm.core.jobs.runner import Runner
from handfarm.core.storage.places import place
from handfarm.recognize.index.pose_maps import BEAM, POSE
from handfarm.recognize.index.search import as_exemplars, nearest
from handfarm.recognize.model import Model
from handfarm.render.corpus.reader import Corpus
from handfarm.render.generate import generate
from handfarm.train.features.batches import Batch
from handfarm.train.features.network import NetworkExtractor
from handfarm.train.fit import train

QUERIES, TIMED, ROUNDS = 10_000, 5000, 5
MAPS = "H-ISOSOM, beam"


class Watch:
    """The seconds of each stage, and the most memory that all processes held together."""

    def __init__(self):
        self.seconds, self.peak, self._last = Counter(), 0, time.perf_counter()
        threading.Thread(target=self._poll, daemon=True).start()

    def _poll(self):
        while True:
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process(), *psutil.Process().children(recursive=True)
                self.peak = max(self.peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.25)

    def __call__(self, stage, done, total):
        self.seconds[stage if done else "the rest"] += (now := time.perf_counter()) - self._last
        self._last = now


def training(corpus, folder):
    for samples in len(corpus) // 10, len(corpus):
        watch, path = Watch(), folder / "isosom.model"
        model = train(
            corpus.first(samples), path, method="isosom", descriptor="shape-context",
            work=folder / "work", progress=watch,
        )  # fmt: skip
        stages = ", ".join(
            f"{stage.lower()} {seconds:.0f}" for stage, seconds in watch.seconds.items()
        )
        print(
            f"{samples:,} samples: {watch.seconds.total():.0f} s ({stages}); "
            f"{watch.peak / 1e9:.2f} GB; "
            f"{len(model.pipeline.index.labels):,} units in {path.stat().st_size / 1e6:.0f} MB",
            flush=True,
        )


def points(model, corpus, folder):
    """A corpus along the axes that the maps have. Its vectors are in the work folder already."""
    cache, pipeline = Cache.open(place(folder / "work")), model.pipeline
    parts = NetworkExtractor(pipeline.descriptor).describe_corpus(corpus, cache, Runner())
    space = pipeline.space.leading(len(pipeline.index.pose_maps.scale) - POSE)
    return stacked((space.project(b.vectors), b.labels) for b in map(Batch.read, parts))


class Trial(NamedTuple):
    kind: str
    setting: int
    search: Callable  # from queries to the rows of their first matches
    labels: np.ndarray
    size: int
    built: str = ""
    prepare: Callable = int

    def hits(self, queries, truth):
        self.prepare()
        return 100 * np.mean(self.labels[self.search(queries).ravel()] == truth)

    def milliseconds(self, queries):
        self.prepare()
        start = time.process_time()
        for query in queries:
            self.search(query[None])
        return 1e3 * (time.process_time() - start) / len(queries)


def faiss_trials(known, labels):
    import faiss

    lists = 2 ** round(np.log2(2 * len(known) ** 0.5))
    for kind, knob, settings in (
        (f"IVF{lists},Flat", "nprobe", (1, 2, 4, 8, 16, 32)),
        ("HNSW16", "efSearch", (4, 8, 16, 32, 64, 128)),
    ):
        index, start = faiss.index_factory(known.shape[1], kind), time.perf_counter()
        index.train(known[:100_000])
        index.add(known)
        built, size = f"{time.perf_counter() - start:.0f}", len(faiss.serialize_index(index))
        for setting in settings:
            prepare = partial(faiss.ParameterSpace().set_index_parameter, index, knob, setting)
            search = partial(lambda own, queries: own.search(queries, 1)[1], index)
            yield Trial(f"FAISS {kind}, {knob}", setting, search, labels, size, built, prepare)


def map_trials(index):
    maps = index.pose_maps
    size = sum(array.nbytes for array in maps.arrays().values())
    for beam in 4, 8, 16, BEAM, 64:
        search = partial(lambda beam, queries: maps.nearest(queries, 1, beam=beam)[0], beam)
        yield Trial(MAPS, beam, search, index.labels, size)


def time_at(wanted, hits, times):
    """Between one kind of index's settings, the time at which it first has so many hits."""
    return np.interp(wanted, np.maximum.accumulate(hits), times, right=np.inf)


def querying(corpus, folder):
    model = Model.load(folder / "isosom.model")
    known, labels = points(model, corpus, folder)
    unseen = generate(corpus.recipe, folder / "queries", samples=QUERIES, seed=corpus.seed + 1)
    (queries, truth), exemplars = points(model, unseen, folder), as_exemplars(known)
    trials = [*map_trials(model.pipeline.index), *faiss_trials(known, labels)]
    hits = np.array([trial.hits(queries, truth) for trial in trials])
    exact = Trial("exact", 0, lambda q: nearest(q, exemplars, 1)[0], labels, known.nbytes)
    product = exact._replace(search=lambda q: (exemplars[-1] - known @ q[0]).argmin())
    with threadpool_limits(1):
        rounds = np.array_split(queries[:TIMED], ROUNDS)  # The indexes take turns.
        times = np.median([[trial.milliseconds(some) for trial in trials] for some in rounds], 0)
        rows = [(exact, exact.hits(queries, truth), product.milliseconds(queries[:100]))]
    print(f"{known.shape}\n\n| | top-1 hits | query, ms | MB | build, s |\n" + "|---" * 5 + "|")
    for trial, hit, each in *rows, *zip(trials, hits, times, strict=True):
        name, size = f"{trial.kind} {trial.setting or ''}", trial.size / 1e6
        print(f"| {name} | {hit:.1f} | {each:.3f} | {size:.0f} | {trial.built} |")
    kinds = np.array([trial.kind for trial in trials])
    for i in np.flatnonzero((kinds == MAPS) & (hits > hits[kinds != MAPS].min())):
        peers = (kinds == kind for kind in set(kinds) - {MAPS})
        theirs = min(time_at(hits[i], hits[own], times[own]) for own in peers)
        print(
            f"beam {trials[i].setting}: {theirs / times[i]:.1f} times as fast as FAISS at its hits"
        )


if __name__ == "__main__":
    step, source, scratch = sys.argv[1:]
    {"train": training, "query": querying}[step](Corpus.open(source), Path(scratch))
