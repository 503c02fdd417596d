import os
import time

import psutil
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.watch.worker import Outdated, Worker

pytestmark = pytest.mark.slow


def call(worker, function, until=None):
    """The work is outdated once it has reported the stage `until`."""
    stages = []
    return worker.call(
        function, progress=lambda stage, *_: stages.append(stage), outdated=lambda: until in stages
    )


def test_outdated_work_stops_and_the_process_is_kept_unless_it_dies():
    def endless(progress):
        while True:
            progress("going", 0, 1)

    def refuse(_):
        raise HandfarmError("one", "two")

    worker = Worker(patient=True)
    first = call(worker, lambda _: os.getpid())
    with pytest.raises(Outdated):
        call(worker, endless, until="going")
    with pytest.raises(HandfarmError, match="one\ntwo"):
        call(worker, refuse)
    with pytest.raises(HandfarmError, match="ZeroDivisionError"):
        call(worker, lambda _: 1 / 0)
    assert call(worker, lambda _: os.getpid()) == first != os.getpid()
    with pytest.raises(HandfarmError, match="has died"):
        call(worker, lambda _: os._exit(1))
    assert call(worker, lambda _: bytes(5_000_000)) == bytes(5_000_000)
    worker.kill()


def test_work_that_never_reports_again_is_killed():
    worker = Worker(patient=False)
    process = call(worker, lambda _: os.getpid())
    with pytest.raises(Outdated):
        call(worker, lambda progress: (progress("begun", 0, 1), time.sleep(600)), until="begun")
    assert not psutil.pid_exists(process)
