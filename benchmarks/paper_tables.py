"""Tables 1, 3, 4 and 5 of Malassiotis and Strintzis 2008, in simulation, with section 7.2's
experiments on missing pixels and rejection.

    python benchmarks/paper_tables.py

Twenty stand-in postures are recorded by a simulated structured-light sensor from about a metre:
50 frames of each from three hands for training, and from two other hands in each test condition.
The tables classify the finder's first choice, and a frame without one counts as wrong.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import block_diag

from handfarm.core.frames.frame import Frame
from handfarm.handmodel.mesh import PALM_PART
from handfarm.handmodel.population import Shapes
from handfarm.recognize.finders.clusters.finder import POSE_FEATURES
from handfarm.recognize.finders.clusters.hands import cut_out_hands
from handfarm.recognize.finders.clusters.pose import sight
from handfarm.recognize.index import search
from handfarm.recognize.index.exemplars import Exemplars
from handfarm.recognize.index.space import Space
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler
from handfarm.train.features.clusters import Capture, ClusterExtractor
from handfarm.train.moments import Moments
from handfarm.train.plan import plan
from handfarm.train.rejection import distance

ASL, DIGITS = (load_recipe(name).to_dict()["postures"] for name in ("dgs", "asl-digits"))
POSTURES = [DIGITS[str(d)][0] for d in range(10)] + [ASL[k][0] for k in "abcghikluy"]
COUNT, FRAMES = len(POSTURES), 50
TRAINERS, TESTERS = (168, 188, 208), (176, 199)  # hand lengths in mm
FOUND = 0.4  # The least IoU of a hand that counts as found.
PROTOTYPES = 3  # a posture and person, for PCA-A
CAMERA = {"frames": "whole", "width": 384, "height": 288, "focal": 390}
ROOM = {"wall": 1, "desk": 0, "clutter": 0}
# In A the arm stands apart from the body, and in B before it.
BODY = {"A": 0, "B": 1}


def sampler(seed, length=None, body=0, **sections):
    """With a length, every frame shows one person's hand."""
    recipe = {
        "postures": {str(i): posture for i, posture in enumerate(POSTURES)},
        "camera": CAMERA,
        "sensor": {"model": "structured-light"},
        "hands": {"side": "right", "gloves": 0} | ({"length_mm": length} if length else {}),
        "views": {"tilt": 25, "distance_mm": [750, 950]},
        "scene": ROOM | {"body": body},
    }
    made = Sampler(Recipe.from_dict(recipe | sections), seed)
    if length:
        person = made.draw([0]).hands[0].shapes.values
        made.hands.shapes = lambda draws: Shapes(person.repeat(len(draws), 0))
    return made


def record(seed, count, length=None, body=0, missing=0.0, **sections):
    """For each frame, what the finder takes for hands, each with its IoU with the part labels."""
    source, random, seen = sampler(seed, length, body, **sections), np.random.default_rng(seed), []
    for start in range(0, count, 100):
        made = source.draw(range(start, min(start + 100, count)))
        for depth, lens, parts in zip(made.depth, made.lenses, made.parts, strict=True):
            depth = depth.astype(np.float32) * (random.random(depth.shape) >= missing)
            truth, found = (parts >= PALM_PART) & (depth > 0), []
            for hand in cut_out_hands(Frame.of(depth, lens)):
                left, top = np.rint(lens - hand.lens)[2:].astype(int)
                mask = np.zeros_like(truth)
                mask[top:, left:][: hand.depth.shape[0], : hand.depth.shape[1]] = hand.depth > 0
                found.append((sight(hand), (mask & truth).sum() / (mask | truth).sum()))
            seen.append(found)
    return seen


def captures(people, most=None):
    """`most` hands of each posture, taken from the people in turn."""
    for label in range(COUNT):
        turns = zip(*(seen[label::COUNT] for seen in people), strict=True)
        hands = [
            hand for found in itertools.chain(*turns) for hand, iou in found[:1] if iou > FOUND
        ]
        hands = hands[:most]
        yield from (Capture(hand, label, i, len(hands)) for i, hand in enumerate(hands))


class Fit(NamedTuple):
    space: Space
    index: Exemplars


def extractor(chosen):
    return ClusterExtractor(chosen.descriptor, chosen.variant)


def describe(chosen, hands):
    crops = map(extractor(chosen).finder.crops, hands)
    return np.concatenate([chosen.descriptor.vectors(one) for one in crops])


def indexed(chosen, batch):
    moments = Moments.of(batch.vectors, batch.labels, COUNT)
    metric = extractor(chosen).metric(moments, chosen.components)
    exemplars = search.as_exemplars(metric.space.project(batch.vectors))
    return Fit(metric.space, Exemplars(batch.labels, metric.neighbours, exemplars))


def fit(chosen, people, most):
    batch = extractor(chosen).describe_captures(captures(people, most))
    return indexed(chosen, batch), batch.folds


def queries(chosen, seen):
    found = [i for i, hands in enumerate(seen) if hands]
    return describe(chosen, (seen[i][0][0] for i in found)), np.array(found) % COUNT, len(seen)


def accuracy(fitted, vectors, labels, total, neighbours=None):
    space, index = fitted
    near = index.nearest(space.locate(vectors), neighbours or index.neighbours)
    return 100 * np.sum(search.votes(*near, index.labels, COUNT).argmax(axis=1) == labels) / total


def leading(fitted, count):
    """The fit as it would be with only its first `count` eigenvectors."""
    (space, index), tail = fitted, -POSE_FEATURES
    basis = block_diag(space.basis[:tail, :count], space.basis[tail:, tail:])
    exemplars = search.as_exemplars(index.exemplars[:-1][np.r_[:count, tail:0]].T)
    space = Space(space.mean, basis, space.loadings[:, :count])
    return Fit(space, replace(index, exemplars=exemplars))


def pca_column(pca, size, var, people, tests, counts):
    chosen = plan(pca=pca, size=size, components=max(counts), views=var if pca == "a" else None)
    index = fit(chosen, people, PROTOTYPES * len(people) if pca == "a" else var)[0]
    asked = [queries(chosen, seen) for seen in tests]
    return [[accuracy(leading(index, count), *test) for count in counts] for test in asked]


def efd_column(share, people, tests, counts):
    cells = []
    for count in counts:
        chosen = plan(descriptor="fourier", size=count)
        index = fit(chosen, people, round(share * FRAMES * len(people)))[0]
        cells.append([accuracy(index, *queries(chosen, seen), 1) for seen in tests])
    return np.transpose(cells)


def show(title, heads, counts, columns):
    print(f"\n{title}\n\n| | {' | '.join(heads)} |\n|{'---|' * (len(heads) + 1)}")
    cells = np.transpose(columns, (1, 2, 0))
    for condition, block in zip(BODY, cells, strict=True):
        for count, row in zip(counts, block, strict=True):
            print(f"| {condition}, {count} | {' | '.join(f'{cell:.1f}' for cell in row)} |")
    print("\nbest: {:.1f} / {:.1f}".format(*cells.max(axis=(1, 2))), flush=True)


def missing_pixels(name, chosen, index, people):
    """Readings lost from the frame; then, as in the paper, pixels lost from the small picture."""
    random, ideal = np.random.default_rng(0), {"sensor": {"model": "ideal"}}
    tests = [
        queries(chosen, record(50, COUNT * FRAMES, missing=share, **ideal))
        for share in (0, 0.2, 0.4)
    ]

    def pierced(vectors, value):
        lost = (random.random(vectors.shape) < 0.2) & (np.arange(vectors.shape[1]) < 32 * 32)
        return np.where(lost, np.float32(value), vectors)

    batch = extractor(chosen).describe_captures(captures(people))
    hardened = indexed(chosen, batch._replace(vectors=pierced(batch.vectors, 0)))
    vectors, *rest = tests[0]
    cases = (index, 0), (hardened, 0), (index, np.nan)
    return (
        "{}, with 0, 20 and 40% of the frame lost: {:.1f}, {:.1f}, {:.1f}\n"
        "  with 20% of the picture lost: taken as background {:.1f}, also in training {:.1f}, "
        "left out of the projection {:.1f}"
    ).format(
        name,
        *(accuracy(index, *test) for test in tests),
        *(accuracy(used, pierced(vectors, value), *rest) for used, value in cases),
    )


def rejection(name, chosen, fitted, folds, tests):
    space, index = fitted
    scenes = (distance.empty_scenes(seed, slice(0, 3000)) for seed in (0, 1))
    known, unseen = (distance.describe_detections(extractor(chosen), own) for own in scenes)
    stage, threshold, _ = distance.cross_validate(space, index, folds, known)

    def accepted(vectors):
        return stage.scores(index, space.locate(vectors), COUNT).confidence >= threshold

    false = np.mean([len(found) > 0 and accepted(found).any() for found in unseen])
    hands = ([hand for found in seen for hand, iou in found if iou > FOUND] for seen in tests)
    described = (describe(chosen, own) for own in hands)
    true = [accepted(v).sum() / len(seen) for v, seen in zip(described, tests, strict=True)]
    return "{}: false positives {:.4f}; accepted in A {:.3f}, in B {:.3f}".format(
        name, false, *true
    )


def experiments(name, chosen, people, tests):
    index, folds = fit(chosen, people, None)
    return missing_pixels(name, chosen, index, people), rejection(name, chosen, index, folds, tests)


def main():
    run, count = Parallel(-1), COUNT * FRAMES
    people = run(delayed(record)(i, count, length) for i, length in enumerate(TRAINERS))
    tested = run(
        delayed(record)(10 + i, count, length, body)
        for body in BODY.values()
        for i, length in enumerate(TESTERS)
    )
    tests = [tested[0] + tested[1], tested[2] + tested[3]]
    for condition, seen in zip(BODY, tests, strict=True):
        overlaps = np.array([found[0][1] if found else 0 for found in seen])
        median, share = np.median(overlaps), np.mean(overlaps > FOUND)
        print(f"{condition}: median IoU {median:.3f}, found {share:.3f}")
    clean = {"camera": CAMERA | {"frames": "crop"}, "sensor": {"model": "ideal"}}
    synthetic = run(delayed(record)(20 + i, COUNT * 675, **clean) for i in range(3))

    shares, counts = (0.3, 0.6, 1.0), (10, 15, 20)
    columns = run(delayed(efd_column)(share, people, tests, counts) for share in shares)
    show("Table 1, EFD-A, by harmonics", [f"{share:.0%}" for share in shares], counts, columns)
    for table, pca, source, variations, counts in (
        (3, "a", people, (81, 405, 2025), (20, 50, 100)),
        (4, "b", synthetic, (81, 405, 2025), (20, 50, 100)),
        (5, "c", people, (10, 30, 50), (10, 20, 50)),
    ):
        grid = list(itertools.product((32, 64), variations))
        columns = run(delayed(pca_column)(pca, *cell, source, tests, counts) for cell in grid)
        heads = [f"{size}px, {var}" for size, var in grid]
        show(f"Table {table}, PCA-{pca.upper()}, by eigenvectors", heads, counts, columns)

    methods = ("PCA-B", plan(pca="b"), synthetic), ("PCA-C", plan(pca="c"), people)
    for lines in run(delayed(experiments)(*method, tests) for method in methods):
        print("", *lines, sep="\n")


if __name__ == "__main__":
    main()
