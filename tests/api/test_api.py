import ast
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ROOT

from handfarm import api


def test_editors_the_manual_and_python_know_the_same_names():
    imports = ast.walk(ast.parse(Path(api.__file__).read_text()))
    typed = {
        node.names[0].name: f"handfarm.{node.module}"
        for node in imports
        if isinstance(node, ast.ImportFrom) and node.level
    }
    assert typed == {name: getattr(api, name).__module__ for name in api.__all__}
    rows = [line for line in (ROOT / "docs/python.md").read_text().splitlines() if line[:1] == "|"]
    assert set(re.findall(r"`(\w+)`", "".join(rows))) | {"HandfarmError"} == set(typed)


def test_recognising_through_it_loads_no_training_library():
    script = "import sys; from handfarm.api import Recognizer, run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert not {b"sklearn", b"zarr", b"torch", b"dask"} & set(loaded.split())


def test_a_data_loader_gives_every_sample_once(small_corpus):
    data = pytest.importorskip("torch.utils.data")
    batches = api.Batches(small_corpus.path, 300, ["posture", "joints"])
    loaded = list(data.DataLoader(batches, batch_size=None, shuffle=True))
    assert sorted(len(batch["posture"]) for batch in loaded) == [100] + [300] * 8
    joints = np.concatenate([batch["joints"] for batch in loaded])
    assert_array_equal(np.sort(joints, 0), np.sort(small_corpus.read("joints", slice(None)), 0))
