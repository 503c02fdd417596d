"""The embedding beside scikit-learn's Isomap, and the SOM beside torchsom.

    pip install torchsom
    OMP_NUM_THREADS=1 taskset -c 0 python benchmarks/isosom_parts.py

The vectors are the shape contexts of the ISOSOM paper's corpus. torchsom runs at large batch
sizes, because its default of 5 is far from its best.
"""

import time
import warnings

import numpy as np
import torch
from isosom_retrieval import database
from scipy.spatial import procrustes
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import Isomap
from torchsom import SOM

from handfarm.recognize.index.pose_maps import FEATURES
from handfarm.train.isosom.embedding import embed
from handfarm.train.isosom.estimators import ISOSOM
from handfarm.train.isosom.som import best_units, fit_som

SHAPE, USUAL = (30, 30), ISOSOM()


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def ours(points, dimensions):
    return embed(points, dimensions, USUAL.n_neighbors, USUAL.n_landmarks, np.random.default_rng(0))


def embedding(name, points, dimensions):
    peer = Isomap(n_neighbors=USUAL.n_neighbors, n_components=dimensions, n_jobs=-1)
    with warnings.catch_warnings(action="ignore"):  # of a graph in pieces
        theirs, slow = timed(peer.fit_transform, points)
    places, fast = timed(ours, points, dimensions)
    print(
        f"Isomap of {name}: {fast:.2f} s against {slow:.2f} s, {slow / fast:.0f}x; "
        f"Procrustes disparity {procrustes(theirs, places)[2]:.4f}"
    )


def torch_som(points, batch):
    som, data = SOM(*SHAPE, points.shape[1], USUAL.n_epochs, batch), torch.from_numpy(points)
    som.initialize_weights(data, "pca")
    som.fit(data, verbose=False)
    return som.weights.detach().numpy().reshape(-1, points.shape[1])


def maps(points):
    def error(units):
        return np.sqrt(best_units(points, units)[1]).mean()

    units, fast = timed(fit_som, points, SHAPE, USUAL.n_epochs, np.random.default_rng(0))
    print(f"SOM: {fast:.2f} s, quantisation error {error(units):.4f}")
    for batch in 256, 1024:
        units, slow = timed(torch_som, points, batch)
        print(f"torchsom, batches of {batch}: {slow:.2f} s, {slow / fast:.0f}x, {error(units):.4f}")


def main(points):
    ours(points[:300], 2)  # Compiles.
    embedding("a Swiss roll of 1,000", make_swiss_roll(1000, random_state=0)[0], 2)
    some = np.random.default_rng(0).permutation(points)[:5000]
    embedding("5,000 x 256", some, USUAL.n_components)
    maps(points)


if __name__ == "__main__":
    main(np.ascontiguousarray(database()[0][:, FEATURES]))
