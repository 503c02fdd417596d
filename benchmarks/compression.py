"""Lossless ways to store a corpus's depth, on one core: python benchmarks/compression.py

Those with differences need a codec that is not in zarr's specification. Times are CPU time.
"""

import time
import timeit

import numpy as np
from numcodecs import Blosc, Delta, Zstd

from handfarm.render.corpus.layout import ArraySpec
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler

WAYS = {
    "LZ4, bytes shuffled": [Blosc("lz4", 5, Blosc.SHUFFLE)],
    "zstd 1": [Zstd(1)],
    "zstd 1, bytes shuffled": [Blosc("zstd", 1, Blosc.SHUFFLE, 1 << 20)],
    "zstd 1, bits shuffled (handfarm)": [ArraySpec.of("depth", "<u2", y=1, x=1).codec],
    "zstd 3": [Zstd(3)],
    "differences, zstd 1": [Delta("<u2"), Zstd(1)],
}


def through(steps, chunks):
    for step in steps:
        chunks = list(map(step, chunks))
    return chunks


def microseconds(steps, chunks):
    runs = timeit.repeat(
        lambda: through(steps, chunks), timer=time.process_time, number=1, repeat=3
    )
    return min(runs) * 1e6


def main():
    whole = Recipe.from_dict({"free": True, "camera": {"frames": "whole"}})
    for name, recipe, count in ("crops", load_recipe("asl"), 1024), ("640x480", whole, 104):
        chunks = np.split(Sampler(recipe).draw(range(count)).depth, 8)
        print(f"{name:34}{'bytes':>8}{'us to write':>13}{'us to read':>12}")
        for way, codecs in WAYS.items():
            encode, decode = [c.encode for c in codecs], [c.decode for c in codecs[::-1]]
            stored = through(encode, chunks)
            assert bytes(through(decode, stored)[0]) == chunks[0].tobytes()
            costs = (
                sum(map(len, stored)),
                microseconds(encode, chunks),
                microseconds(decode, stored),
            )
            print("{:34}{:8.0f}{:13.0f}{:12.0f}".format(way, *np.divide(costs, count)))


if __name__ == "__main__":
    main()
