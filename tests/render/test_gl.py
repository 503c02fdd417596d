import os
import subprocess
import sys

import numpy as np
import pytest

from handfarm.render.backends.gl import draw_with_gl
from handfarm.render.backends.raster import rasterise
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe, load_recipe
from handfarm.render.samples import Sampler
from handfarm.render.scene.staging import hand_layer

pytestmark = pytest.mark.slow  # They need EGL.


def assert_agree(*arguments):
    (ours, our_parts), (theirs, their_parts) = rasterise(*arguments), draw_with_gl(*arguments)
    assert (theirs.shape, theirs.dtype, their_parts.dtype) == (ours.shape, ours.dtype, np.uint8)
    for i, both in enumerate((ours > 0) & (theirs > 0)):
        assert both.sum() / ((ours[i] > 0) | (theirs[i] > 0)).sum() >= 0.99
        assert np.median(abs(ours[i] - theirs[i])[both]) <= 0.1
        assert (our_parts[i] == their_parts[i])[both].mean() >= 0.99
    return ours, our_parts


def test_the_renderers_agree_on_right_and_left_hands():
    samples = Sampler(load_recipe("asl")).draw(range(16))
    assert set(samples.hands[0].left) == {False, True}
    assert_agree([hand_layer(samples.hands[0])], samples.lenses, np.full((16, 2), 128), (128, 128))


@pytest.mark.parametrize("camera", [{}, {"frames": "whole", "width": 322, "height": 241}])
def test_the_renderers_agree_on_scenes_with_their_own_lenses_and_sizes(camera):
    recipe = Recipe.from_dict({"include": "everyday", "camera": camera})
    Sampler(recipe, 3, assert_agree).draw(range(10))


def test_a_corpus_can_be_drawn_by_pyrender(tmp_path):
    ours, theirs = (
        generate("asl", tmp_path / name, samples=4, renderer=name, jobs=1)
        for name in ("raster", "pyrender")
    )
    assert theirs.attributes["renderer"] == "pyrender"
    assert (ours.read("parts", slice(4)) == theirs.read("parts", slice(4))).mean() > 0.995


@pytest.mark.parametrize(
    ("module", "advice"),
    [("import absent_module", ".[gl]"), ("raise OSError('no libEGL\\nhere')", "libegl1")],
)
def test_what_is_missing_is_named_in_one_line(tmp_path, module, advice):
    (tmp_path / "pyrender.py").write_text(module)
    script = (
        "from handfarm.render.backends import gl\n"
        "try: gl.context()\n"
        "except gl.HandfarmError as error: print(error)"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"PYTHONPATH": path}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert advice in output and output.count("\n") == 1
