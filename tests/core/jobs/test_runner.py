import os
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import psutil
import pytest
from support import servers
from threadpoolctl import threadpool_info

from handfarm.core.errors import HandfarmError
from handfarm.core.jobs.pool import stop_workers
from handfarm.core.jobs.runner import Runner
from handfarm.core.jobs.worker import TASKS_PER_WORKER


@pytest.mark.parametrize("jobs", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, None))])
def test_results_and_progress_come_in_order(jobs):
    def square(number):
        time.sleep(0.05 * (number == 0))
        return number * number

    seen = []
    tasks = [(number,) for number in range(40)]
    results = Runner(jobs, lambda *step: seen.append(step)).map(square, tasks, "sums")
    assert list(results) == [number**2 for number in range(40)]
    assert seen == [("sums", done, 40) for done in range(41)]


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_tasks_get_one_thread_and_the_caller_keeps_its_own(jobs):
    def threads():
        np.ones((2, 2)) @ np.ones((2, 2))
        return {cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())}

    before = threads()
    for counts in Runner(jobs).map(threads, [(), ()], ""):
        assert counts == {1}
        assert threads() == before


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_workers_wait_for_a_slow_caller(tmp_path):
    tasks = [(tmp_path / str(number),) for number in range(500)]
    results = Runner(2).map(os.mkdir, tasks, "")
    next(results)
    servers.until(lambda: len(list(tmp_path.iterdir())) >= 2 * TASKS_PER_WORKER)
    results.close()
    assert len(list(tmp_path.iterdir())) == 2 * TASKS_PER_WORKER < 50


@pytest.mark.slow
def test_a_task_may_kill_its_worker_once_but_not_always(tmp_path):
    def task(number, always):
        if number == 3 and (always or not (tmp_path / "died").exists()):
            (tmp_path / "died").touch()
            os.kill(os.getpid(), 9)
        return number

    assert list(Runner(2).map(task, [(i, False) for i in range(6)], "")) == [*range(6)]
    with pytest.raises(HandfarmError, match=r"Sums: workers died 4 times .* memory"):
        list(Runner(2).map(task, [(3, True), (0, True)], "Sums"))


KILLED_WHILE_SENDING = """
import os, sys, time
from multiprocessing.connection import Connection
from pathlib import Path
from handfarm.core.jobs.runner import Runner

def task(number, died):
    def send_half(self, message):
        os.write(self.fileno(), message if len(message) <= 4096 else message[: len(message) // 2])
        os.kill(os.getpid(), 9)

    if number == 3 and not died.exists():
        died.touch()
        Connection._send = send_half
    return bytes([number]) * 10_000

tasks = [(number, Path(sys.argv[1])) for number in range(200)]
results = Runner(2).map(task, tasks, "")
assert list(results) == [bytes([number]) * 10_000 for number in range(200)]
results = Runner(2).map(time.sleep, [(0,)] + [(1000,)] * 50, "")
next(results)
results.close()
"""


@pytest.mark.slow
def test_a_worker_killed_while_it_sends_a_result_leaves_no_hang_no_word_and_no_file(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-c", KILLED_WHILE_SENDING, tmp_path / "died"]
    bare = os.environ | {"TMPDIR": str(temporary), "PATH": ""}  # as in a container with no pgrep
    done = subprocess.run(command, capture_output=True, env=bare, timeout=servers.PATIENCE_S)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "died").exists() and not list(temporary.iterdir())


@pytest.mark.slow
def test_a_worker_that_is_still_starting_takes_no_notice_of_ctrl_c(capfd):
    stop_workers()
    others = set(servers.workers_of(this := psutil.Process()))
    (runner := Runner(2)).preload("json")
    workers = servers.until(lambda: len(new := set(servers.workers_of(this)) - others) == 2 and new)
    for _ in range(20):
        for worker in workers:
            worker.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert set(runner.map(os.getpid, [()] * 4, "Asking")) <= {worker.pid for worker in workers}
    assert "KeyboardInterrupt" not in capfd.readouterr().err


def test_one_task_or_none_starts_no_worker():
    assert list(Runner(8).map(os.getpid, [()], "")) == [os.getpid()]
    assert list(Runner(8).map(os.getpid, [], "")) == []


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_a_workers_error_reaches_the_caller():
    def fail():
        raise HandfarmError("a.png: bad")

    with pytest.raises(HandfarmError, match=r"^a\.png: bad$"):
        list(Runner(2).map(fail, [()] * 50, ""))


@pytest.mark.parametrize("jobs", [0, -1])
def test_too_few_jobs_are_refused_at_once(jobs):
    with pytest.raises(HandfarmError, match="`jobs=` is"):
        Runner(jobs)


def test_only_a_short_job_with_no_number_of_jobs_stays_in_this_process():
    stop_workers()
    assert Runner().sized_for(0.1).jobs == 1
    assert Runner().sized_for(1000).jobs is None and Runner(3).sized_for(0.1).jobs == 3
