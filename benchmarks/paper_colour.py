"""Table 2 of Malassiotis and Strintzis 2008, in simulation: EFD-B, with EFD-A beside it.

    python benchmarks/paper_colour.py

The simulated stripe rig takes a striped and a white picture of each scene, at one fixed exposure.
Three hands of changing skin tones give the training set. Every test scene is lit once in each tone,
so the tones' scores differ by nothing but the skin. A hand is named after its nearest training
hand, as in the paper, and a frame in which none is found counts as wrong.
"""

import numpy as np
from paper_tables import BODY, COUNT, POSTURES, ROOM, TESTERS, TRAINERS, show
from scipy.spatial.distance import cdist

from handfarm.core.frames import Frame
from handfarm.recognize.descriptors import DESCRIPTORS
from handfarm.recognize.finders.clusters.finder import ClusterFinder
from handfarm.render.recipe import Recipe
from handfarm.rig.simulator.lighting import Studio
from handfarm.rig.simulator.stills import stills
from handfarm.rig.simulator.stripes import photograph_stripes, photograph_white, simulated_rig
from handfarm.rig.stripes.reader import StripeReader

# The shares of blue, green and red light that skin returns, from very light to very dark.
TONES = np.geomspace((0.40, 0.46, 0.64), (0.035, 0.045, 0.08), 6)
TRAINING_FRAMES, TEST_FRAMES = 15, 4  # of each posture and person
SHARES, HARMONICS = (0.3, 0.6, 1.0), (10, 15, 20)
DISTANCE_MM, LAMP = 850, 1.0
RIG = simulated_rig()
READ = StripeReader(RIG)


def scenes(seed, length, body, frames):
    recipe = {
        "postures": {str(i): posture for i, posture in enumerate(POSTURES)},
        "hands": {"side": "right", "gloves": 0, "length_mm": length},
        "views": {"tilt": 25},
        "scene": ROOM | {"body": body},
    }
    made = stills(Recipe.from_dict(recipe), COUNT * frames, DISTANCE_MM, seed)
    return [layers for layers, _ in made]


def found(layers, tone, seed):
    """The crops of the finder's first choice, or None."""
    studio = Studio(skin=tuple(tone), lamp=LAMP)
    white = photograph_white(RIG, layers, 2 * seed, studio)
    frame = READ(photograph_stripes(RIG, layers, 2 * seed + 1, studio), white=white)
    hands = ClusterFinder().find(frame) if isinstance(frame, Frame) else []
    return hands[0].seen if hands else None


def described(name, hands):
    """(n, 20, 4) coefficients, or NaN. Fewer harmonics are the first of these."""
    descriptor, missing = DESCRIPTORS[name](max(HARMONICS)), np.full(4 * max(HARMONICS), np.nan)
    vectors = [descriptor.describe(hand)[0] if hand else missing for hand in hands]
    return np.reshape(vectors, (len(hands), -1, 4))


def accuracy(training, test, share=1.0, harmonics=20):
    """Postures take turns in every list of hands."""
    rounds = np.arange(len(training)) // COUNT % TRAINING_FRAMES
    kept = np.flatnonzero((rounds < share * TRAINING_FRAMES) & np.isfinite(training[:, 0, 0]))
    asked, known = (v[:, :harmonics].reshape(len(v), -1) for v in (test, training[kept]))
    named = kept[cdist(asked, known).argmin(axis=1)] % COUNT
    return 100 * np.mean((named == np.arange(len(test)) % COUNT) & np.isfinite(asked[:, 0]))


def main():
    people = [s for i, mm in enumerate(TRAINERS) for s in scenes(i, mm, 0, TRAINING_FRAMES)]
    people = [found(s, TONES[i // COUNT % len(TONES)], i) for i, s in enumerate(people)]
    tests = []
    for body in BODY.values():
        shown = [s for i, mm in enumerate(TESTERS) for s in scenes(10 + i, mm, body, TEST_FRAMES)]
        tests.append([found(s, tone, i) for tone in TONES for i, s in enumerate(shown)])
    for title, name in ("EFD-A", "fourier"), ("Table 2, EFD-B", "colour-fourier"):
        training, asked = described(name, people), [described(name, hands) for hands in tests]
        columns = [
            [[accuracy(training, test, share, n) for n in HARMONICS] for test in asked]
            for share in SHARES
        ]
        show(f"{title}, by harmonics", [f"{share:.0%}" for share in SHARES], HARMONICS, columns)
        for condition, test in zip(BODY, asked, strict=True):
            scores = (accuracy(training, part) for part in np.split(test, len(TONES)))
            print(f"{condition}, from light skin to dark:", *(f"{score:.1f}" for score in scores))
    for condition, hands in zip(BODY, tests, strict=True):
        shares = np.reshape([hand is not None for hand in hands], (len(TONES), -1)).mean(axis=1)
        print(f"{condition}, something found:", *(f"{share:.2f}" for share in shares))


if __name__ == "__main__":
    main()
