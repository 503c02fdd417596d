"""examples/train_network.py, run briefly."""

import json
import runpy
from pathlib import Path

import pytest

from handfarm.render.export.run import export
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "examples/train_network.py"
STEADY = {"postures": {"point": {"index": "straight"}}, "hands": {"side": "right"}}
WHOLE = {"camera": {"frames": "whole", "width": 320, "height": 240, "focal": 280}}


def test_the_network_learns_and_reads_whole_frames_as_it_reads_crops(tmp_path, capsys):
    pytest.importorskip("torch")
    steady = STEADY | {"views": {"tilt": 10, "distance_mm": [450, 600]}}
    generate(Recipe.from_dict(steady), tmp_path / "crops", samples=256, jobs=1)
    frames = generate(
        Recipe.from_dict(steady | WHOLE), tmp_path / "whole", samples=16, seed=1, jobs=1
    )
    export(frames, tmp_path / "frames", format="dataset", jobs=1)
    main, figures = runpy.run_path(str(EXAMPLE))["main"], []
    for steps in (1, 20):
        main([str(tmp_path / "crops"), "--steps", str(steps), "--real", str(tmp_path / "frames")])
        figures.append(json.loads(capsys.readouterr().out))
    untrained, trained = figures
    for name in ("joint_mm", "real_fingertip_mm"):
        assert trained[name] < 0.6 * untrained[name]
