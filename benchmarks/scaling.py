"""What the job runner costs, on two cores: python benchmarks/scaling.py

Every rate is by the wall clock for whole commands, start-up included. Dask's workers are up and
idle beforehand, as a cluster's are, but have run nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import servers


def rate(samples: int, *options: object, runs: int = 1) -> float:
    """The summed rates of `runs` commands that start together."""
    with tempfile.TemporaryDirectory() as folder:
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        command = servers.handfarm("generate", "asl", "--samples", samples, *options, "-o")
        running = [
            subprocess.Popen([*command, f"{folder}/{i}"], stdout=quiet, stderr=quiet)
            for i in range(runs)
        ]
        total = 0.0
        while running:
            time.sleep(0.02)
            for process in [process for process in running if process.poll() is not None]:
                assert process.returncode == 0
                total += samples / (time.perf_counter() - start)
                running.remove(process)
        return total


@contextmanager
def two_workers() -> Iterator[str]:
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.scheduler(Path(folder)) as scheduler,
        servers.worker(scheduler.address, Path(folder), "--nworkers", 2),
    ):
        with Client(scheduler.address) as client:
            client.wait_for_workers(2)
        yield scheduler.address


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=60_000)
    samples = parser.parse_args().samples
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    local = rate(samples, "--jobs", 2)
    print(f"two local jobs: {local:,.0f}/s")
    with two_workers() as address:
        dask = rate(samples, "--scheduler", address)
    print(f"two Dask workers: {dask:,.0f}/s, {dask / local:.2f} of the local rate (target 0.9)")
    for each in samples // 2, samples:
        apart = rate(each, "--jobs", 1, runs=2)
        print(
            f"two one-job runs of {each:,} each: {apart:,.0f}/s; "
            f"two local jobs reach {local / apart:.2f} of it (target 0.9)"
        )


if __name__ == "__main__":
    main()
