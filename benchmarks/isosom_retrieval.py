"""Nearest neighbour, SOM, ISOSOM and H-ISOSOM on the corpus of Guan and Turk 2007, in simulation.

    python benchmarks/isosom_retrieval.py

Queries are other hands in other forms, seen from other places through the structured-light sensor
model. All four methods compare the same 256 shape-context components, and the three maps learn
from the same joined vectors.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from handfarm.core.arrays import stacked
from handfarm.core.imaging.crop import HAND_CUBE, crop
from handfarm.recognize.descriptors.shape_context import (
    SIZE,
    ShapeContext,
    crop_edges,
    shape_context,
)
from handfarm.recognize.index.pose_maps import ANGLES, FEATURES, VIEW, pose_vectors
from handfarm.recognize.index.search import as_exemplars, descend, nearest
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler
from handfarm.train.features.network import NetworkExtractor
from handfarm.train.isosom import blocks
from handfarm.train.isosom.estimators import ISOSOM, HierarchicalISOSOM
from handfarm.train.isosom.growth import graft
from handfarm.train.isosom.index import CODE, blocks_of, posture_codes
from handfarm.train.isosom.som import best_units, fit_som

QUERIES, TOPS, SHAPE = 3000, (1, 5, 10, 20), (44, 44)  # about ten samples a unit, as H-ISOSOM has
BLOCKS = blocks_of(SIZE)


def database():
    with tempfile.TemporaryDirectory() as scratch:
        corpus = generate("isosom", Path(scratch, "corpus"))
        extractor = NetworkExtractor(ShapeContext())
        shards = [extractor.describe_shard(corpus, rows) for rows in corpus.shards()]
    vectors, labels, poses, _ = stacked(shards)
    return np.hstack([vectors, poses]), labels


def queries():
    recipe = load_recipe("isosom").to_dict()
    recipe["hands"] |= {"vary": True, "perturbations": None}
    recipe["views"] |= {"sphere": QUERIES // 15, "distance_mm": [550, 850]}
    recipe["sensor"] = {"model": "structured-light"}
    made = Sampler(Recipe.from_dict(recipe), seed=1).draw(np.arange(QUERIES))
    hands = made.hands[0]
    views = zip(made.depth, made.lenses, hands.centre[:, None], strict=True)
    crops, turns = stacked(crop(*view, HAND_CUBE) for view in views)
    vectors = [shape_context(edges) for edges in crop_edges(crops)]
    poses = pose_vectors(hands.angles, turns.mT @ hands.rotation, hands.left)
    return np.hstack([vectors, poses]), hands.posture


def commonest(units, labels, size):
    counts = np.zeros((size, labels.max() + 1))
    np.add.at(counts, (units, labels), 1)
    return counts.argmax(axis=1)


def descending(tree, beam=1):
    tree = tree._replace(units=np.ascontiguousarray(tree.units[:, CODE:]))
    return lambda query: descend(tree, query, np.ones(SIZE), max(TOPS), beam)[0]


def exact(joined, labels):
    exemplars = as_exemplars(joined[:, FEATURES])
    return joined, labels, lambda query: nearest(query, exemplars, max(TOPS))[0]


def som(joined, labels):
    joined = np.hstack([posture_codes(labels), joined])
    scale = blocks.scales(joined, BLOCKS)
    units = fit_som(joined * scale, SHAPE, 10, np.random.default_rng(0))
    best, units = best_units(joined * scale, units)[0], blocks.decode(units / scale, BLOCKS)
    tree = graft(units, SHAPE, np.bincount(best, minlength=len(units)) > 0, ())
    return units[:, CODE:], commonest(best, labels, len(units)), descending(tree)


def estimated(estimator):
    def build(joined, labels):
        units = estimator.fit(np.hstack([posture_codes(labels), joined])).units_[:, CODE:]
        search = descending(estimator.tree_, getattr(estimator, "beam", 1))
        return units, commonest(estimator.labels_, labels, len(units)), search

    return build


def row(name, build, known, asked):
    start = time.perf_counter()
    units, labels, search = build(*known)
    built, (truth, postures) = time.perf_counter() - start, asked
    features = np.ascontiguousarray(truth[:, FEATURES])
    with threadpool_limits(1):
        found, start = search(features), time.perf_counter()
        for query in features[:300]:
            search(query[None])
        each = (time.perf_counter() - start) / 300
    right, best = labels[found] == postures[:, None], units[found[:, 0]]
    angle = np.degrees(abs(best[:, ANGLES] - truth[:, ANGLES]).mean())
    turns = best[:, VIEW].reshape(-1, 3, 3).mT @ truth[:, VIEW].reshape(-1, 3, 3)
    view = np.degrees(np.median(Rotation.from_matrix(turns).magnitude()))
    hits = " | ".join(f"{100 * right[:, :top].any(axis=1).mean():.1f}" for top in TOPS)
    cost = f"{units.nbytes / 1e6:.1f} | {built:.1f} | {1e3 * each:.3f}"
    print(f"| {name} | {hits} | {angle:.1f} | {view:.0f} | {cost} |", flush=True)


def main():
    known, asked = database(), queries()
    HierarchicalISOSOM().fit(known[0][:500])  # Compiles.
    print(
        "| | top 1 | 5 | 10 | 20 | angle | view | MB | build, s | query, ms |\n" + "|---" * 10 + "|"
    )
    row("nearest neighbour", exact, known, asked)
    row("SOM", som, known, asked)
    row("ISOSOM", estimated(ISOSOM(SHAPE, blocks=BLOCKS)), known, asked)
    row("H-ISOSOM", estimated(HierarchicalISOSOM(blocks=BLOCKS)), known, asked)


if __name__ == "__main__":
    main()
