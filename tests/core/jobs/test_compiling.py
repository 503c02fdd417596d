import os
import signal
import subprocess
import sys
import time
from functools import partial

import numba
import psutil
import pytest

from handfarm.core.jobs.compiling import compiling_ahead
from handfarm.core.jobs.runner import Runner

pytestmark = pytest.mark.slow


def test_one_process_starts_at_the_first_compile_and_the_block_waits_for_it(tmp_path):
    def rehearse():
        held = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        (tmp_path / str(os.getpid())).write_text(str(signal.SIGINT in held))

    with compiling_ahead(Runner(2), rehearse):
        assert numba.njit(lambda x: x + 1)(1) == numba.njit(lambda x: x * 2)(1)
        assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
    (started,) = tmp_path.iterdir()
    assert started.read_text() == "True" and not psutil.pid_exists(int(started.name))


def test_an_error_ends_it():
    before = set(psutil.Process().children())
    with pytest.raises(KeyError), compiling_ahead(Runner(2), partial(time.sleep, 600)):
        numba.njit(lambda x: x + 1)(1)
        new = set(psutil.Process().children()) - before
        (worker,) = (own for own in new if "LokyProcess" in " ".join(own.cmdline()))
        raise KeyError
    assert not worker.is_running()


@pytest.mark.parametrize(("jobs", "compiles"), [(1, True), (2, False)])
def test_none_starts_for_one_job_or_if_nothing_is_compiled(jobs, compiles):
    before = set(psutil.Process().children())
    with compiling_ahead(Runner(jobs), partial(time.sleep, 600)):
        if compiles:
            numba.njit(lambda x: x + 1)(1)
        assert set(psutil.Process().children()) <= before


SIGNATURES = """
import gc, numba
from handfarm.api import Recipe, train
from handfarm.train.rehearsal import rehearse_training
def compiled():
    kernels = [k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher]
    return {(k, s) for k in kernels for s in k.signatures if "handfarm" in k.__module__}
train(Recipe.from_dict({"postures": {"fist": {}}}), samples=60, jobs=1)
before = compiled()
rehearse_training()
assert before and compiled() == before, compiled() - before
"""


def test_a_rehearsal_compiles_only_what_training_does(tmp_path):
    environment = os.environ | {"HANDFARM_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", SIGNATURES], env=environment, check=True)
