import os
import re
import signal

import psutil
import pytest
from support import servers

from handfarm.render.corpus.reader import verify
from handfarm.render.generate import generate
from handfarm.train.fit import train

pytestmark = pytest.mark.slow

SAMPLES = 1600


@pytest.fixture
def command(tmp_path):
    (recipe := tmp_path / "two.toml").write_text(servers.TWO_POSTURES)
    generate(recipe, tmp_path / "c", samples=1, shard_samples=16, jobs=1)  # Many short tasks.
    arguments = "generate", recipe, "-o", tmp_path / "c", "--samples", SAMPLES, "--jobs", 2
    return servers.handfarm(*arguments)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c_and_kills_leave_no_worker_and_change_no_sample(command, tmp_path):
    def finished():
        return len(list(tmp_path.glob("c/depth/receipts/[0-9]*")))

    for stop in (lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, 9)):
        before = finished()
        with servers.running(command, tmp_path / "log") as driver:
            servers.until(lambda: finished() > before or driver.poll() is not None)  # noqa: B023
            workers = servers.workers_of(driver)
            stop(driver.pid)
            assert driver.wait() in (130, -9) and len(workers) == 2
            servers.until(lambda workers=workers: all(map(gone, workers)))
        assert not verify(tmp_path / "c", jobs=1).complete
        if driver.returncode == 130:
            assert not re.search("Traceback|Warning", (tmp_path / "log").read_text())

    assert servers.run_with_kills(command, tmp_path / "log", 1, finished, seed=3) == ["worker"]
    assert re.search(r"Generating: ([\d,]+) of \1, [\d,.]+/s", (tmp_path / "log").read_text())
    plain = generate(tmp_path / "two.toml", tmp_path / "plain", samples=SAMPLES, jobs=1)
    assert verify(tmp_path / "c", jobs=1).digest == plain.digest
    assert not list(tmp_path.rglob(".partial*"))


def test_training_goes_on_from_its_finished_parts(small_corpus, model_file, tmp_path):
    def interrupt(stage, done, total):
        stages.append(stage)
        if stages.count("Describing") == 1 + 2:
            raise KeyboardInterrupt

    stages = []
    with pytest.raises(KeyboardInterrupt):
        train(small_corpus, tmp_path / "m", jobs=1, progress=interrupt)
    stages.clear()
    train(small_corpus.path, tmp_path / "m", jobs=1, progress=lambda name, *_: stages.append(name))
    assert stages.count("Describing") == 1 + len(small_corpus.shards()) - 2
    assert (tmp_path / "m").read_bytes() == model_file.read_bytes()
    assert list(tmp_path.iterdir()) == [tmp_path / "m"]
