"""A million default samples on every core, against pyrender: python benchmarks/million.py CORPUS

pyrender's rate is the sum over one process a core, run together, in the better of a run before
and a run after. handfarm's is by the wall clock, for the whole command.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil


def pyrender_rate() -> float:
    command = [sys.executable, Path(__file__).with_name("render.py"), "--peer", "--rounds", "8"]
    peers = [
        subprocess.Popen(
            command, stdout=subprocess.PIPE, preexec_fn=partial(os.sched_setaffinity, 0, {core})
        )
        for core in os.sched_getaffinity(0)
    ]
    return sum(float(peer.communicate()[0]) for peer in peers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--samples", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.corpus.exists():
        parser.error(f"{options.corpus} exists, so there might be nothing to generate")

    peer, start, memory = pyrender_rate(), time.perf_counter(), []
    arguments = "generate", "asl", "-o", options.corpus, "--samples", str(options.samples)
    command = psutil.Popen([Path(sys.executable).with_name("handfarm"), *arguments])
    while True:
        with suppress(psutil.TimeoutExpired):
            if command.wait(1):
                raise SystemExit("generate failed")
            break
        with suppress(psutil.Error):
            memory.append([one.memory_info().rss for one in (command, *command.children())])
    seconds = time.perf_counter() - start
    peer, rate = max(peer, pyrender_rate()), options.samples / seconds

    print(f"{seconds:.0f} s, {rate:,.0f}/s; pyrender {peer:,.0f}/s; {rate / peer:.2f}x, target 5x")
    size = sum(file.stat().st_size for file in options.corpus.rglob("*") if file.is_file())
    print(f"{size / options.samples:,.0f} bytes a sample")
    for name, pick in ("all processes", sum), ("the largest", max), ("the command", lambda m: m[0]):
        tenths = np.array_split([pick(moment) / 1e6 for moment in memory], 10)
        print(f"peak MB of {name}, by tenth of the run:", *(f"{t.max():.0f}" for t in tenths))


if __name__ == "__main__":
    main()
