"""Multi-flash and Canny edges of simulated hands, against the rendered edges.

    python benchmarks/flashes.py MODEL

MODEL comes from the `isosom` recipe, with `--method isosom --descriptor shape-context`. Queries are
other hands in other forms, seen from other places, before a plain wall 300 mm behind them. Canny
gets the brightest of the four flashes at each pixel, which has no shadows, and the thresholds that
give it the best F.
"""

import sys
from collections import defaultdict

import cv2
import numpy as np

from handfarm.core.camera import Camera
from handfarm.core.imaging.edges import depth_edges
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.rig.flashes import FLASHES, flash_edges
from handfarm.rig.optics.devices import Device
from handfarm.rig.simulator.flashes import photograph_flashes
from handfarm.rig.simulator.lighting import draw
from handfarm.rig.simulator.stills import backdrop, stills

QUERIES, DISTANCE_MM, CANNY = 300, 700, (10, 20, 40, 80)
CAMERA = Device(320, 320, Camera.centred(580, 320, 320))


def near(edges, others):
    return np.count_nonzero(edges & cv2.dilate(others, np.ones((3, 3), np.uint8))), np.sum(
        edges > 0
    )


def edge_pictures(scene, seed):
    pictures = photograph_flashes(CAMERA, scene, seed)
    lit = {name: pictures[name] for name in FLASHES}
    plain = cv2.GaussianBlur(np.max(list(lit.values()), axis=0), (0, 0), 0.7)
    return {
        "rendered": depth_edges(draw(scene, CAMERA)[0][None])[0],
        "four flashes": flash_edges(lit),
        "four flashes and ambient": flash_edges(pictures),
    } | {f"Canny {low}": cv2.Canny(plain, low, 2 * low, L2gradient=True) for low in CANNY}


if __name__ == "__main__":
    recognizer, settings = Recognizer(sys.argv[1], top=20), load_recipe("isosom").to_dict()
    settings["hands"] |= {"vary": True, "perturbations": None}
    settings["views"] |= {"sphere": QUERIES // 15}
    recipe, totals = Recipe.from_dict(settings), defaultdict(lambda: np.zeros(6))
    for seed, (layers, hands) in enumerate(stills(recipe, QUERIES, DISTANCE_MM, seed=1)):
        found = edge_pictures([*layers, backdrop(DISTANCE_MM + 300)], seed)
        for name, edges in found.items():
            answers = recognizer.recognize_edges(edges)
            hits = [m.posture == recipe.names[hands.posture[0]] for a in answers for m in a.matches]
            truth = found["rendered"]
            totals[name] += [*near(edges, truth), *near(truth, edges), any(hits[:1]), any(hits)]
    for name, (right, given, seen, wanted, first, top) in totals.items():
        precision, recall = right / max(given, 1), seen / wanted
        print(
            f"{name}: precision {precision:.3f}, recall {recall:.3f}, F "
            f"{2 * precision * recall / (precision + recall):.3f}, top 1 {first / QUERIES:.3f}, "
            f"top 20 {top / QUERIES:.3f}"
        )
