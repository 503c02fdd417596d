"""H-ISOSOM on a large corpus: training as it grows, and queries beside exact search and FAISS.

    pip install faiss-cpu psutil
    handfarm generate asl -o million.zarr --samples 1000000
    python benchmarks/isosom_million.py train million.zarr FOLDER
    python benchmarks/isosom_million.py query million.zarr FOLDER

Training uses shape context and every core, and leaves its model and vectors in FOLDER. Queries are
new samples of the corpus's recipe, asked one at a time on one core. FAISS builds on every core.
"""

import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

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

QUERIES = 10_000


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


def milliseconds(search, queries):
    with threadpool_limits(1):
        search(queries[:1])
        start = time.perf_counter()
        for query in queries:
            search(query[None])
        return 1e3 * (time.perf_counter() - start) / len(queries)


def querying(corpus, folder):
    import faiss

    model = Model.load(folder / "isosom.model")
    known, labels = points(model, corpus, folder)
    unseen = generate(corpus.recipe, folder / "queries", samples=QUERIES, seed=corpus.seed + 1)
    (queries, truth), exemplars = points(model, unseen, folder), as_exemplars(known)

    def show(name, search, labels, size, built="", timed=2000, whole=None):
        hits = 100 * np.mean(labels[(whole or search)(queries).ravel()] == truth)
        each = milliseconds(search, queries[:timed])
        print(f"| {name} | {hits:.1f} | {each:.3f} | {size / 1e6:.0f} | {built} |", flush=True)

    def exact(query):
        return (exemplars[-1] - known @ query[0]).argmin()

    print(f"{known.shape}\n\n| | top-1 hits | query, ms | MB | build, s |\n" + "|---" * 5 + "|")
    show(
        "exact", exact, labels, known.nbytes, timed=200, whole=lambda q: nearest(q, exemplars, 1)[0]
    )
    maps = model.pipeline.index.pose_maps
    for beam in 4, 8, 16, BEAM, 64:
        search = partial(maps.nearest, count=1, beam=beam)
        size = sum(array.nbytes for array in maps.arrays().values())
        show(
            f"H-ISOSOM, beam {beam}", lambda q, s=search: s(q)[0], model.pipeline.index.labels, size
        )
    for kind, knob, settings in (
        ("IVF2048,Flat", "nprobe", (1, 2, 4, 8, 16)),
        ("HNSW16", "efSearch", (8, 16, 32, 64, 128)),
    ):
        index, start = faiss.index_factory(known.shape[1], kind), time.perf_counter()
        index.train(known[:100_000])
        index.add(known)
        built, size = f"{time.perf_counter() - start:.0f}", len(faiss.serialize_index(index))
        for setting in settings:
            faiss.ParameterSpace().set_index_parameter(index, knob, setting)
            name = f"FAISS {kind}, {knob} {setting}"
            show(name, lambda q, i=index: i.search(q, 1)[1], labels, size, built)


if __name__ == "__main__":
    step, source, scratch = sys.argv[1:]
    {"train": training, "query": querying}[step](Corpus.open(source), Path(scratch))
