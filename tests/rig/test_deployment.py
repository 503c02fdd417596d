import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from support.servers import s3

from handfarm.core.errors import HandfarmError
from handfarm.recognize import archive
from handfarm.recognize.finders.network.networks import Networks
from handfarm.recognize.model import Model
from handfarm.rig.deployment import Deployment, deploy, deployed, rollback
from handfarm.rig.loop import run
from handfarm.rig.stream import TimedFrame

pytestmark = pytest.mark.slow

__all__ = ["s3"]  # A fixture, which pytest looks for here.

# Dies at the first, second, ... call that touches a file, each time from the same beginning.
KILLS = """
import itertools, os, shutil, sys
from handfarm.rig import deployment
passed = deployment.verify_model(sys.argv[2])
deployment.verify_model = lambda path: passed
for moment in itertools.count():
    rig = shutil.copytree(sys.argv[1], f"killed-{moment}", copy_function=os.link)
    if not os.fork():
        calls = itertools.count()
        def hook(event, arguments):
            if event.startswith(("open", "os.", "shutil.")) and next(calls) == moment:
                os._exit(9)
        sys.addaudithook(hook)
        deployment.deploy(sys.argv[2], rig)
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""


@pytest.fixture(scope="module")
def models(model_file, tmp_path_factory):
    """Three files, whose postures' names end in 0, 1 and 2."""
    model, folder = Model.load(model_file), tmp_path_factory.mktemp("models")
    for number in range(3):
        renamed = replace(model, postures=[f"{name}{number}" for name in model.postures])
        renamed.save(folder / f"{number}.model")
    return sorted(folder.iterdir())


def running(rig):
    return [int(Model.load(path).postures[0][-1]) for path in deployed(rig)]


def test_deploying_keeps_the_previous_model_and_rollback_exchanges_them(models, tmp_path):
    rig = tmp_path / "new/my [rig]"
    assert deploy(models[0], rig).misread == []
    with pytest.raises(HandfarmError, match="no previous model"):
        rollback(rig)
    (rig / "deployed/mine.model").write_text("a user's own")
    for number in 1, 2, 2:
        deploy(models[number], rig)
    assert running(rig) == [2, 1]
    assert deployed(rig)[0].read_bytes() == models[2].read_bytes()
    assert rollback(rig).model.postures[0] == "fist1" and running(rig) == [1, 2]
    assert rollback(rig).model.postures[0] == "fist2" and running(rig) == [2, 1]
    assert (rig / "deployed/mine.model").read_text() == "a user's own"


def test_a_model_that_would_not_work_is_refused(models, tmp_path, monkeypatch):
    deploy(models[0], rig := tmp_path / "rig")
    model, content = Model.load(models[1]), models[1].read_bytes()
    (tmp_path / "cut").write_bytes(content[:-100])
    (tmp_path / "text").write_text("hello")
    replace(model, test_depth=model.test_depth[::-1]).save(tmp_path / "confused")
    finder = replace(model.pipeline.finder, networks=Networks(b"no", b"graphs"))
    replace(model, pipeline=replace(model.pipeline, finder=finder)).save(tmp_path / "broken")
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", 99)
        model.save(tmp_path / "newer")
    for name, cause in {
        "cut": "damaged",
        "text": "not a model",
        "absent": "No such file",
        "confused": "misreads its own self-test frames",
        "broken": "contents are wrong",
        "newer": "version 99",
    }.items():
        for place in rig, tmp_path / "unmade":
            with pytest.raises(HandfarmError, match=f"{name}: .*{cause}"):
                deploy(tmp_path / name, place)
    with pytest.raises(HandfarmError, match="contents are wrong"):
        run(tmp_path / "broken", [])
    assert running(rig) == [0] and not (tmp_path / "unmade").exists()
    with pytest.raises(HandfarmError, match="is a file, not a folder"):
        deploy(models[0], tmp_path / "text")


def test_damage_in_the_rig_is_not_rolled_back_to_and_does_not_stop_it(models, tmp_path):
    with pytest.raises(HandfarmError, match="no model is deployed"):
        run(tmp_path, [])
    for number in 0, 1:
        deploy(models[number], tmp_path)
    deployed(tmp_path)[0].write_bytes(models[1].read_bytes()[:-100])
    said = []
    assert Deployment(tmp_path, lambda *words: said.append(words)).model.postures[0] == "fist0"
    assert "The previous model runs instead" in said[0][1]
    rollback(tmp_path)
    with pytest.raises(HandfarmError, match="damaged"):
        rollback(tmp_path)


def current(rig):
    return int(Deployment(rig, lambda *_: None).model.postures[0][-1])


@pytest.mark.parametrize("names", [("20250101", "20250102"), ("250101", "000007")], ids=str)
def test_a_users_numbered_models_are_left_alone(models, tmp_path, names):
    (tmp_path / "deployed").mkdir()
    mine = [shutil.copy(models[2], tmp_path / f"deployed/{name}.model") for name in names]
    for number in 0, 1, 0:
        deploy(models[number], tmp_path)
    mine.append(shutil.copy(models[2], tmp_path / "deployed/20260101.model"))
    assert current(tmp_path) == 0 and rollback(tmp_path).model.postures[0] == "fist1"
    assert all(path.read_bytes() == models[2].read_bytes() for path in mine)
    assert len(list(tmp_path.glob("deployed/*.model"))) == len(mine) + 2


@pytest.mark.parametrize(("first", "left"), [(4, 2), (20250102, 4)])
def test_a_rig_folder_of_the_first_release_goes_on(models, tmp_path, first, left):
    (tmp_path / "deployed").mkdir()
    for number in 0, 1:
        shutil.copy(models[number], tmp_path / f"deployed/{first + number:06}.model")
    assert current(tmp_path) == 1 and rollback(tmp_path).model.postures[0] == "fist0"
    deploy(models[2], tmp_path)
    assert running(tmp_path) == [2, 0] and len(list(tmp_path.glob("*/*.model"))) == left


def test_the_last_good_model_is_kept(models, tmp_path):
    for number in 0, 1:
        deploy(models[number], tmp_path)
    deployed(tmp_path)[0].write_bytes(b"damage")
    deploy(models[2], tmp_path)
    assert running(tmp_path) == [2, 0] and rollback(tmp_path).model.postures[0] == "fist0"


def test_a_model_in_a_bucket_is_deployed_and_run(models, s3, tmp_path):
    Model.load(models[1]).save(address := f"{s3}/one.model")
    deploy(address, tmp_path)
    assert running(tmp_path) == [1] and run(address, []).frames == 0
    with pytest.raises(HandfarmError, match="must be on a disk"):
        deploy(address, f"{s3}/rig")


def test_a_kill_at_any_moment_leaves_the_old_model_or_the_new(models, tmp_path):
    for number in 0, 1:
        deploy(models[number], tmp_path / "rig")
    subprocess.run([sys.executable, "-c", KILLS, "rig", models[2]], cwd=tmp_path, check=True)
    outcomes = [tuple(running(rig)[:2]) for rig in tmp_path.glob("killed-*")]
    assert set(outcomes) == {(1, 0), (2, 1)} and len(outcomes) > 10
    littered = next(tmp_path.glob("killed-*/deployed/.partial*")).parent
    deploy(models[2], littered.parent)
    assert running(littered.parent) == [2, 1]
    assert set(littered.iterdir()) == {*deployed(littered.parent), littered / ".handfarm-rig-1"}
    shutil.rmtree(tmp_path)


def test_a_running_loop_takes_up_good_models_only(models, whole_frames, tmp_path):
    (frame,), _ = whole_frames([1])
    deploy(models[0], tmp_path)
    events, said = [], []

    def camera():
        def until(condition):
            deadline = time.monotonic() + 120
            while not condition():
                assert time.monotonic() < deadline
                time.sleep(0.02)
                yield frame

        yield from until(lambda: len(events) == 1)
        deploy(models[1], tmp_path)
        yield from until(lambda: len(events) == 3)
        rollback(tmp_path)
        yield from until(lambda: len(events) == 5)
        (tmp_path / "deployed/000009.model").write_bytes(models[2].read_bytes()[:-100])
        yield from until(lambda: "old model keeps running" in said[-1][1])

    steps = (TimedFrame(i, i / 30, frame) for i, frame in enumerate(camera()))
    run(tmp_path, steps, events.append, say=lambda *words: said.append(words))
    assert [(e.event, e.posture) for e in events] == [
        (kind, name) for name in ("five0", "five1", "five0") for kind in ("start", "end")
    ]
    assert [kind for kind, _ in said] == ["model", "model", "warning"]


def test_a_rig_that_runs_a_dated_model_can_go_back_to_it(models, tmp_path):
    (tmp_path / "deployed").mkdir()
    shutil.copy(models[0], tmp_path / "deployed/20250102.model")
    deploy(models[1], tmp_path)
    assert current(tmp_path) == 1 and rollback(tmp_path).model.postures[0] == "fist0"
