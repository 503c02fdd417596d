"""A corpus's labels against independent tools: python benchmarks/labels.py [SAMPLES]

Each corpus is exported and loaded by pycocotools, webdataset and xarray. Keypoints are checked
against the masks that pycocotools decodes, and visibility against trimesh's ray casting.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import webdataset
import xarray
from pycocotools.coco import COCO

from handfarm.render.export.run import export
from handfarm.render.generate import generate
from handfarm.render.labels import OUTSIDE, VISIBLE
from handfarm.render.recipe import Recipe
from handfarm.render.samples import Sampler

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.sight import seen_by_trimesh

RECIPES = {
    "whole frames, 1 or 2 hands": {"camera": {"frames": "whole"}, "hands": {"count": [1, 2]}},
    "crops, every_hand = true": {"labels": {"every_hand": True}},
    "default crops (worked out)": {},
}


def measure(recipe, folder, samples):
    corpus = generate(recipe, folder / "corpus", samples=samples, jobs=1)
    for kind in ("coco", "webdataset"):
        export(corpus, folder / kind, format=kind, jobs=1)
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO(folder / "coco/annotations.json")
    tars = webdataset.WebDataset([str(tar) for tar in folder.glob("*/*.tar")], shardshuffle=False)
    arrays = xarray.open_zarr(corpus.path, consolidated=False)
    assert len(coco.imgs) == sum(1 for _ in tars) == len(arrays["depth"].values) == samples

    on_mask, agreed = [], []
    for hand in coco.anns.values():
        x, y, state = np.rint(hand["keypoints"]).astype(int).reshape(21, 3).T
        on_mask += coco.annToMask(hand)[y[state == 2], x[state == 2]].tolist()
    sampler = Sampler(recipe)
    for index, states in enumerate(corpus.read("visibility", slice(None))):
        for own, seen in zip(states, seen_by_trimesh(sampler, index), strict=False):
            agreed += ((own == VISIBLE) == seen)[own != OUTSIDE].tolist()
    return on_mask, agreed


def main():
    for name, settings in RECIPES.items():
        with tempfile.TemporaryDirectory() as folder:
            recipe, samples = Recipe.from_dict({"free": True} | settings), int((*sys.argv, 200)[1])
            on_mask, agreed = measure(recipe, Path(folder), samples)
        print(
            f"{name:28} {np.mean(on_mask):.2%} of {len(on_mask):,} visible keypoints on their mask;"
            f" {np.mean(agreed):.2%} of {len(agreed):,} joints as trimesh sees them"
        )


if __name__ == "__main__":
    main()
