"""Generating and exporting labelled 640x480 frames, on one core.

    python benchmarks/whole_frames.py [generate|export]

Times are the process's CPU time. The contenders take turns, and each counts its best round.
pyrender is given each scene as one mesh, already posed, and draws depth only. The libraries that
export is compared with are given the arrays and the labels in memory.
"""

# ruff: noqa: E402
import os

# Before any library sizes a thread pool. With no threads, llvmpipe draws on the caller's.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["LP_NUM_THREADS"] = "0"
os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"

import json
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import webdataset
from pycocotools import mask as masks

from handfarm.render.backends import gl
from handfarm.render.export.run import export
from handfarm.render.generate import generate
from handfarm.render.labels import HAND
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler

sys.modules["triton"] = None  # It crashes on import once Mesa has loaded its own LLVM.
RECIPE = Recipe.from_dict({"free": True, "camera": {"frames": "whole"}})
SCENES, FRAMES, CROPS, ROUNDS = 48, 1040, 2048, 3
IMAGES = ("depth", "parts", "instances")


def rates(contenders):
    """Each is a function of an empty folder, and the number of frames that it makes."""
    best = dict.fromkeys(contenders, 0.0)
    for _ in range(ROUNDS):
        for name, (run, count) in contenders.items():
            with tempfile.TemporaryDirectory() as folder:
                start = time.process_time()
                run(Path(folder))
                best[name] = max(best[name], count / (time.process_time() - start))
    return best


def bare_pyrender():
    sampler, scenes = Sampler(RECIPE), []
    stage, made = sampler.stage(range(SCENES)), sampler.draw(range(SCENES))
    for i in range(SCENES):
        points, faces = [], []
        for mesh, vertices, winding in (
            own for m in stage.meshes for own in m.layers(slice(i, i + 1))
        ):
            present = mesh.faces[vertices[0][mesh.faces].any(axis=(1, 2))]
            faces.append(present[:, :: int(winding[0])] + sum(map(len, points)))
            points.append(vertices[0] * gl.GL_FROM_CAMERA)
        scenes.append((np.vstack(points), np.vstack(faces)))
    pyrender, canvas = gl.context()
    scene, material = pyrender.Scene(), pyrender.MetallicRoughnessMaterial()
    camera = pyrender.IntrinsicsCamera(1, 1, 0, 0, znear=gl.NEAR_MM, zfar=gl.FAR_MM)
    scene.add(camera)
    canvas.viewport_height, canvas.viewport_width = sampler.shape

    def draw():
        frames = []
        for (points, faces), lens in zip(scenes, made.lenses, strict=True):
            camera.fx, camera.fy, camera.cx, camera.cy = lens + np.array([0, 0, 0.5, 0.5])
            primitive = pyrender.Primitive(points, indices=faces, material=material)
            node = scene.add(pyrender.Mesh([primitive]))
            frames.append(canvas.render(scene, pyrender.RenderFlags.DEPTH_ONLY))
            scene.remove_node(node)
        return frames

    if np.mean((np.array(draw()) > 0) == (made.parts > 0)) < 0.98:
        raise SystemExit("pyrender's frames do not show the same scenes.")
    return draw


def generating():
    draw, repeats = bare_pyrender(), 8  # so that both contenders' rounds take about as long

    def peer(_folder):
        for _ in range(repeats):
            draw()

    best = rates(
        {
            "pyrender": (peer, repeats * SCENES),
            "generate": (partial(generate, RECIPE, samples=FRAMES, jobs=1), FRAMES),
        }
    )
    theirs, ours = best.values()
    print(f"generate {ours:.0f}/s, bare pyrender {theirs:.0f}/s: {ours / theirs:.2f}x (target 3x)")
    for samples in (208, 832):
        with tempfile.TemporaryDirectory() as folder:
            tracemalloc.start()
            generate(RECIPE, folder, samples=samples, jobs=1)
            print(
                f"peak memory for {samples} frames: {tracemalloc.get_traced_memory()[1] >> 20} MiB"
            )
            tracemalloc.stop()


def exporting(name, corpus, scratch):
    arrays = {name: corpus.read(name, slice(None)) for name in IMAGES}
    for kind in ("coco", "webdataset"):
        export(corpus, scratch / kind, format=kind, jobs=1)
    coco = json.loads((scratch / "coco/annotations.json").read_text())
    tars = webdataset.WebDataset(sorted(map(str, scratch.glob("*/*.tar"))), shardshuffle=False)
    records = [json.loads(sample["json"]) for sample in tars]

    def pycocotools(folder):
        for row, depth in enumerate(arrays["depth"]):
            cv2.imwrite(str(folder / f"{row}.png"), depth)
        for hand in coco["annotations"]:
            mask = arrays["instances"][hand["image_id"] - 1] == HAND + hand["hand"]
            encoded = masks.encode(np.asfortranarray(mask).view(np.uint8))
            hand["segmentation"] = encoded | {"counts": encoded["counts"].decode()}
        (folder / "annotations.json").write_text(json.dumps(coco))

    def tar_writer(folder):
        with webdataset.TarWriter(str(folder / "all.tar")) as writer:
            for row, record in enumerate(records):
                pngs = {
                    f"{n}.png": cv2.imencode(".png", arrays[n][row])[1].tobytes() for n in IMAGES
                }
                writer.write({"__key__": f"{row:09d}", "json": record} | pngs)

    for kind, library in (("coco", pycocotools), ("webdataset", tar_writer)):
        ours = partial(export, corpus, format=kind, jobs=1)
        theirs, ours = rates(
            {"library": (library, len(corpus)), kind: (ours, len(corpus))}
        ).values()
        rate = f"{ours:.0f}/s, library {theirs:.0f}/s"
        print(f"{name}, {kind}: {rate}: {ours / theirs:.2f}x (target 0.7x)")


def main():
    if "export" not in sys.argv:
        generating()
    if "generate" in sys.argv:
        return
    for name, recipe, count in (
        ("whole frames", RECIPE, 4 * SCENES),
        ("crops", load_recipe("everyday"), CROPS),
    ):
        with tempfile.TemporaryDirectory() as folder:
            exporting(
                name, generate(recipe, f"{folder}/corpus", samples=count, jobs=1), Path(folder)
            )


if __name__ == "__main__":
    main()
