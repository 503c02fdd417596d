"""What a sample and a task cost in CPU time, for sizing a farm: python benchmarks/costs.py"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from handfarm.core.jobs.cache import Cache
from handfarm.core.jobs.runner import Runner
from handfarm.core.jobs.worker import prepare_worker
from handfarm.core.scheduler import on_cluster
from handfarm.core.storage.places import place
from handfarm.recognize.descriptors.learned import Learned
from handfarm.render.corpus.reader import verify
from handfarm.render.generate import generate
from handfarm.train.features.network import NetworkExtractor

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import servers

SHARD, SHARDS, TASKS = 1024, 6, 500


def cost(name: str, count: int, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{name:32}{(time.process_time() - start) / count * 1e3:8.3f} ms")


def main(folder: Path) -> None:
    prepare_worker()
    samples, work = SHARD * SHARDS, Cache.open(place(folder / "work"))
    make = partial(generate, "everyday", folder / "corpus", jobs=1)
    make(samples=SHARD)
    cost("generate, a sample", samples - SHARD, lambda: make(samples=samples))
    corpus = make(samples=samples)
    cost("check, a sample", samples, lambda: corpus.check(1))
    cost("verify, a sample", samples, lambda: verify(corpus.path, jobs=1))
    describe = partial(NetworkExtractor(Learned()).describe_corpus, corpus, work, Runner(1))
    describe(SHARD)
    cost("describe, a sample", samples - SHARD, describe)
    for name, where in ("corpus", corpus.folder), ("vectors", work.folder):
        print(f"{name + ', a sample':32}{sum(dict(where.files()).values()) / samples:8.0f} bytes")

    with (
        servers.scheduler(folder) as scheduler,
        servers.worker(scheduler.address, folder),
        on_cluster(scheduler.address),
    ):
        run = partial(Runner().map, len, stage="")
        list(run([(corpus,)]))
        times = psutil.Process(scheduler.pid).cpu_times
        before = sum(times()[:2])
        cost("the command, a task", TASKS, lambda: list(run([(corpus,)] * TASKS)))
        print(f"{'the scheduler, a task':32}{(sum(times()[:2]) - before) / TASKS * 1e3:8.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
