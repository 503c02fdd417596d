"""Speed and agreement against pyrender, in one run on one core: python benchmarks/render.py

Times are the process's CPU time, all threads included. The contenders take turns, and each
counts its best round. pyrender is given the vertices already skinned, and draws depth only.
Finished samples are those of `asl`, stored on the disk, without its moving letters' clips.
"""

# ruff: noqa: E402
import os

# Before any library sizes a thread pool. With no threads, llvmpipe draws on the caller's.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["LP_NUM_THREADS"] = "0"
os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from handfarm.core.arrays import Floats
from handfarm.core.imaging.skinning import skin
from handfarm.core.transforms import compose
from handfarm.handmodel.mesh import hand_bones, hand_mesh
from handfarm.render.backends import gl
from handfarm.render.backends.raster import Layer, Renderer, rasterise
from handfarm.render.corpus.reader import split
from handfarm.render.generate import generate
from handfarm.render.recipe import load_recipe
from handfarm.render.samples import CROP_PX, Sampler

POSES, BATCH, SAMPLES = 256, 32, 4096
PEER = "pyrender, bare frames"
STILLS = replace(load_recipe("asl"), gestures={})
SHAPE = (CROP_PX, CROP_PX)


class Poses:
    """Right and left hands of the `asl` recipe, each seen through its crop's lens."""

    def __init__(self) -> None:
        samples = Sampler(load_recipe("asl")).draw(range(POSES))
        hands, self.lenses = samples.hands[0], samples.lenses
        bones, self.padding = hand_bones(hands.angles, hands.shapes)
        self.bones = compose(hands.camera_from_hand[:, None], bones)
        self.winding = np.where(hands.left, -1.0, 1.0)
        self.sizes = np.full((POSES, 2), CROP_PX)

    def draw(self, rows: slice, renderer: Renderer = rasterise) -> Floats:
        vertices = skin(hand_mesh(), self.bones[rows], self.padding[rows])
        layer = Layer(hand_mesh(), vertices, self.winding[rows])
        return renderer([layer], self.lenses[rows], self.sizes[rows], SHAPE)[0]


def bare_pyrender(poses: Poses) -> Callable[[], list[Floats]]:
    """One canvas, scene, camera and material throughout; only the vertices are new each frame."""
    pyrender, canvas = gl.context()
    scene, material = pyrender.Scene(), pyrender.MetallicRoughnessMaterial()
    camera = scene.add(
        pyrender.IntrinsicsCamera(1, 1, 0, 0, znear=gl.NEAR_MM, zfar=gl.FAR_MM)
    ).camera
    vertices = skin(hand_mesh(), poses.bones, poses.padding) * gl.GL_FROM_CAMERA
    faces = {1: hand_mesh().faces, -1: hand_mesh().faces[:, ::-1].copy()}

    def draw() -> list[Floats]:
        canvas.viewport_height, canvas.viewport_width = SHAPE
        frames = []
        for points, lens, winding in zip(vertices, poses.lenses, poses.winding, strict=True):
            camera.fx, camera.fy, camera.cx, camera.cy = lens + np.array([0, 0, 0.5, 0.5])
            primitive = pyrender.Primitive(points, indices=faces[winding], material=material)
            node = scene.add(pyrender.Mesh([primitive]))
            frames.append(canvas.render(scene, pyrender.RenderFlags.DEPTH_ONLY))
            scene.remove_node(node)
        return frames

    return draw


def agreement(ours: Floats, theirs: Floats) -> tuple[float, float]:
    """The silhouettes' IoU and the median depth difference in mm, each in its worst frame."""
    both, either = (ours > 0) & (theirs > 0), (ours > 0) | (theirs > 0)
    medians = [np.median(gap[seen]) for gap, seen in zip(abs(ours - theirs), both, strict=True)]
    return float((both.sum(axis=(1, 2)) / either.sum(axis=(1, 2))).min()), float(max(medians))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer", action="store_true", help="print pyrender's rate alone")
    options, poses = parser.parse_args(), Poses()

    def skin_and_draw() -> None:
        for rows in split(slice(0, POSES), BATCH) * 10:
            poses.draw(rows)

    scratch = tempfile.TemporaryDirectory()
    corpus = Path(scratch.name, "corpus")

    def finish() -> None:
        generate(STILLS, corpus, samples=SAMPLES, jobs=1)

    # A contender that drew nothing would be fast.
    theirs, ours = bare_pyrender(poses), poses.draw(slice(None))
    if agreement(ours, np.array(theirs()))[0] < 0.8:
        raise SystemExit("pyrender's bare frames do not show the hands.")

    contenders: dict[str, tuple[Callable[[], object], int, str]] = {
        PEER: (theirs, POSES, ""),
        "skinned and drawn": (skin_and_draw, 10 * POSES, "target 40x, goal 50x"),
        "finished samples": (finish, SAMPLES, "target 5x, goal 8x"),
    }
    if options.peer:
        contenders = {PEER: contenders[PEER]}
    rates = dict.fromkeys(contenders, 0.0)
    for _ in range(options.rounds):
        for name, (run, count, _target) in contenders.items():
            start = time.process_time()
            run()
            rates[name] = max(rates[name], count / (time.process_time() - start))
            shutil.rmtree(corpus, ignore_errors=True)

    scratch.cleanup()
    if options.peer:
        print(rates[PEER])
        return
    print(f"{len(hand_mesh().faces)} triangles at {CROP_PX}x{CROP_PX}, one core")
    for name, (*_, target) in contenders.items():
        ratio = rates[name] / rates[PEER]
        print(f"{name:24}{rates[name]:8,.0f} /s {ratio:6.1f}x  {target}")
    iou, median = agreement(ours, poses.draw(slice(None), gl.draw_with_gl))
    print(f"silhouette IoU, worst of {POSES} frames: {iou:.4f} (target 0.99)")
    print(f"median depth difference, worst frame: {median:.4f} mm (target 0.1)")


if __name__ == "__main__":
    main()
