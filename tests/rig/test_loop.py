import gc
import json
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from support import servers
from support.commands import LISTING, MAIN, TRAINING, handfarm

from handfarm.core.camera import Camera
from handfarm.core.errors import HandfarmError
from handfarm.core.frames.frame import Frame
from handfarm.core.frames.pixels import FrameError
from handfarm.rig.loop import run
from handfarm.rig.sources import given
from handfarm.rig.sources.live import LiveSource, Outage
from handfarm.rig.sources.options import SourceOptions
from handfarm.rig.stream import TimedFrame

pytestmark = pytest.mark.slow

BLANK = Frame("blank", np.zeros((8, 8), np.float32), Camera(100, 100, 4, 4))
OWN_CAMERA = """
import atexit, os, time
from handfarm.core.frames import FrameReader

print("loading")
atexit.register(print, "closing")

def frames():
    print("opening"), os.write(1, b"as a driver in C writes")
    frame = FrameReader().read("in/0.npy")
    while True:
        time.sleep(0.02)
        yield frame
"""


@pytest.fixture(scope="module")
def five_and_fist(whole_frames):
    return whole_frames([1, 0])[0]


@pytest.fixture
def folder(tmp_path, five_and_fist):
    """Holds in/: ten frames of five and ten of a fist."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in/camera.json").write_text('{"fx": 480, "fy": 480}')
    for number in range(20):
        np.save(tmp_path / f"in/{number}.npy", five_and_fist[number // 10].depth.astype(np.uint16))
    return tmp_path


def test_the_newest_frame_wins_and_the_camera_is_closed():
    go, sent, closed, finished = threading.Event(), threading.Event(), threading.Event(), []

    def capture():
        try:
            yield 0
            go.wait()
            yield from range(1, 50)
            sent.set()
            go.clear()
            go.wait()
            while True:
                yield 50
        finally:
            closed.set()

    with LiveSource(capture, finish=lambda number: finished.append(number) or BLANK) as source:
        frames = iter(source)
        assert next(frames).index == 0
        go.set()
        assert sent.wait(30)
        assert (next(frames).index, finished) == (49, [0, 49])
        while not isinstance(next(frames).frame, Outage):  # It now hangs.
            pass
        go.set()
    assert closed.wait(30)


def test_an_unplug_ends_the_posture_and_the_loop_reconnects(model_file, five_and_fist):
    events, said, opened = [], [], []

    def capture():
        opened.append(True)
        if len(opened) > 1 and len(events) < 2:
            raise OSError("no device")
        while len(events) % 2 == 0:
            time.sleep(0.02)
            yield five_and_fist[0]
        if len(opened) == 1:
            raise OSError("unplugged")

    done = run(model_file, capture, events.append, say=lambda *words: said.append(words))
    assert [(e.event, e.posture) for e in events] == [("start", "five"), ("end", "five")] * 2
    assert [e.time_s for e in events] == sorted(e.time_s for e in events) and not done.damaged
    assert [text for _, text in said[-2:]] == [
        "camera: OSError: unplugged. Waiting for the camera.",
        "frames are arriving again.",
    ]


def test_a_failing_recording_or_caller_still_ends_each_posture(model_file, five_and_fist):
    def recording():
        yield from (TimedFrame(i, i / 30, five_and_fist[0]) for i in range(10))
        raise HandfarmError("cut short")

    events = []
    with pytest.raises(HandfarmError, match="cut short"):
        run(model_file, recording(), events.append)
    assert [(e.event, e.frame) for e in events][1:] == [("end", 9)]


def test_a_failing_caller_leaves_no_thread_reading(model_file, folder):
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError) as held:
        run(model_file, folder / "in", on_step=lambda step: 1 / 0)
    assert held.traceback and set(threading.enumerate()) <= before


def test_the_wait_for_the_first_frame_is_not_counted_in_the_rate(model_file, monkeypatch):
    clock = [1.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def recording():
        for i, wait_s in enumerate([20, 0.1, 0.1]):
            clock[0] += wait_s
            yield TimedFrame(i, i / 30, BLANK)

    assert run(model_file, recording()).rate == pytest.approx(10)
    assert run(model_file, [TimedFrame(0, 0, BLANK)]).rate is None


def test_ctrl_c_inside_a_kernel_stops_quietly_and_other_faults_do_not(model_file):
    def failing(cause):
        yield TimedFrame(0, 0, BLANK)
        raise SystemError("returned a result with an exception set") from cause

    assert run(model_file, failing(KeyboardInterrupt())).frames == 1
    with pytest.raises(SystemError):
        run(model_file, failing(ValueError()))


def test_two_hands_have_their_own_events(model_file, whole_frames):
    (frame,), made = whole_frames([1], 2)
    events, names = [], ["fist", "five", "up", "down", "grüß"]
    run(model_file, [TimedFrame(i, i / 30, frame) for i in range(12)], events.append)
    shown = [(names[h.posture[0]], "left" if h.left[0] else "right") for h in made.hands]
    for kind in "start", "end":
        assert sorted((e.posture, e.side) for e in events if e.event == kind) == sorted(shown)


def test_memory_does_not_grow(model_file, five_and_fist):
    sizes = []

    def recording():
        for i in range(600):
            if i in (150, 599):
                gc.collect()  # It also empties the free lists, which fill slowly.
                sizes.append(tracemalloc.get_traced_memory()[0])
            yield TimedFrame(i, i / 5, (*five_and_fist, BLANK)[i // 5 % 3])

    run(model_file, [TimedFrame(0, 0, five_and_fist[0])])
    tracemalloc.start()
    try:
        run(model_file, recording())
    finally:
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 30_000


def test_a_deployed_rig_prints_events_and_imports_no_training_library(model_file, folder):
    assert handfarm("rig", "deploy", model_file, "rig", cwd=folder).returncode == 0
    (folder / "in/7.npy").write_bytes(b"")
    done = handfarm("rig", "run", "rig", "in", "--json", cwd=folder, script=LISTING + MAIN)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(e["event"], e["posture"]) for e in events] == [
        (kind, name) for name in ("five", "fist") for kind in ("start", "end")
    ]
    side = events[-2]["side"]
    assert events[-1].pop("centre_mm") == pytest.approx(events[-2]["centre_mm"], abs=5)
    assert events[-1] == dict(
        event="end", posture="fist", side=side, frame=19, hand=events[-2]["hand"], time_s=0.633
    )
    assert done.returncode == 1 and done.stderr.startswith("error: in/7.npy: cannot read")
    modules = set(done.stderr.splitlines()[-1].split())
    assert "onnxruntime" in modules and not modules & TRAINING


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
def test_a_users_camera_runs_until_it_is_told_to_stop(model_file, folder, stop):
    (folder / "in/driver.py").write_text(OWN_CAMERA)
    (folder / "in/mine.py").write_text("from driver import frames")
    command = [sys.executable, "-c", MAIN, "rig", "run", model_file, "in/mine.py", "--hands"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        lines = map(json.loads, process.stdout)
        assert next(line for line in lines if "event" in line)["posture"] == "five"
        (hand,) = next(lines)["hands"]
        assert hand["posture"] == "five" and np.shape(hand["joints_mm"]) == (21, 3)
        process.send_signal(signal.Signals[stop])
        assert [line["event"] for line in lines if "event" in line] == ["end"]
    assert process.returncode == 0


SIGNALLED = """
import os, signal, sys
from handfarm.api import run

def on_event(event):
    print(event.event, flush=True)
    os.kill(os.getpid(), signal.SIGHUP)

run(sys.argv[1], "in", on_event)
"""


def test_a_program_that_is_hung_up_on_gets_its_end_and_then_dies(model_file, folder):
    done = handfarm(model_file, cwd=folder, script=SIGNALLED)
    assert (done.stdout.split(), done.returncode) == (["start", "end"], -signal.SIGHUP)


@pytest.fixture
def clock(monkeypatch):
    """The time by which plain frames are timed. It passes only when a test moves it."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(given, "time", clock)
    return clock


@pytest.mark.parametrize("kind", ["generator", "list", "function"])
def test_plain_frames_play_as_a_recording(model_file, five_and_fist, clock, kind):
    frames, events = [five_and_fist[i // 10] for i in range(20)], []
    source = {"generator": iter(frames), "list": frames, "function": lambda: frames}[kind]

    def watch(step):
        assert isinstance(step.frame, Frame) and step.time_s == pytest.approx(step.index / 30)

    assert run(model_file, source, events.append, on_step=watch).frames == 20
    assert [e.posture for e in events] == ["five", "five", "fist", "fist"]


def test_plain_frames_that_come_slowly_are_timed_by_the_clock(model_file, clock):
    def slow():
        for _ in range(3):
            clock.now_s += 0.1
            yield BLANK

    steps = []
    run(model_file, slow(), on_step=steps.append)
    assert steps[-1].time_s == pytest.approx(0.2)


@pytest.mark.parametrize("status", [None, 0, "no licence"])
def test_a_camera_that_exits_ends_the_run(status):
    def capture():
        yield BLANK
        sys.exit(status)

    with LiveSource(capture) as source:
        frames = iter(source)
        assert next(frames).frame is BLANK
        with pytest.raises(HandfarmError, match=status) if status else nullcontext():
            assert next(frames, None) is None


def test_a_camera_that_is_slow_to_start_is_waited_for(caplog):
    def capture():
        servers.until(lambda: "Waiting" in caplog.text)
        yield BLANK

    with LiveSource(capture, slow_start_s=0.01) as source:
        assert [timed.frame for timed in source] == [BLANK]


def test_troubles_are_logged_unless_the_caller_takes_them(model_file, caplog):
    run(model_file, [TimedFrame(0, 0, FrameError("0.png: it is cut short."))])
    assert [(r.levelname, r.message) for r in caplog.records] == [
        ("ERROR", "0.png: it is cut short.")
    ]


@pytest.mark.parametrize(
    ("source", "content", "settings", "cause"),
    [
        ("absent", None, {}, "no such source"),
        ("a.avi", "", {}, "`rig=`"),
        ("a.oni", "", {}, "cannot read this kind of file"),
        ("a.mcap", "hello, world", {}, "cut short or damaged"),
        ("a.py", "", {"options": SourceOptions(rotation=45)}, "`rotation=` is 45"),
        ("a.py", "x = 1", {}, r"defines no frames\(\)"),
        ("a.py", "import no_such_driver", {}, "ModuleNotFoundError"),
        ("a.py", "def frames(): raise OSError('no device')", {}, "OSError: no device"),
        ("a.py", "def frames(): raise SystemExit('no device')", {}, "SystemExit: no device"),
        ("a.py", "raise SystemExit('no driver')", {}, "a.py: .*SystemExit: no driver"),
        ("a.py", "def frames(): pass", {}, "returned NoneType"),
        ("a.py", "def frames(): yield 3", {}, "yielded int, not a Frame"),
        ("a.py", "def frames(): yield from ()", {}, "gives no frame"),
        ("a.bag", "", {"options": SourceOptions(seed=1)}, "`seed=` does not apply to a recording"),
        ("a.bag", "", {"options": SourceOptions(depth_unit_mm=-1)}, "depth.unit.* is -1"),
        ("a.bag", "", {"hold_s": 0}, "`hold_s=` is 0"),
    ],
)
def test_bad_input_names_its_cause(model_file, tmp_path, source, content, settings, cause):
    if content is not None:
        (tmp_path / source).write_text(content)
    with pytest.raises(HandfarmError, match=cause):
        run(model_file, tmp_path / source, **settings)


@pytest.mark.parametrize("kind", ["memory", "live", "folder"])
def test_a_mounted_source_gives_the_upright_cameras_hand(model_file, five_and_fist, tmp_path, kind):
    upright = five_and_fist[0]
    fx, fy, cx, cy = upright.camera.lens.tolist()
    turned = Frame("", upright.depth.T.copy(), Camera(fy, fx, cy, cx))  # turned and mirrored
    np.save(tmp_path / "0.npy", turned.depth.astype(np.uint16))
    (tmp_path / "camera.json").write_text(json.dumps(vars(turned.camera)))
    source = {"memory": [turned], "live": lambda: iter([turned]), "folder": tmp_path}[kind]
    steps = []
    run(model_file, [upright], on_step=steps.append)
    run(model_file, source, on_step=steps.append, options=SourceOptions(rotation=90, mirrored=True))
    (expected,), (hand,) = (step.hands for step in steps)
    assert hand.side == expected.side
    np.testing.assert_allclose(hand.joints_mm, expected.joints_mm, atol=1)


def test_blank_first_frames_do_not_silence_the_unit_hint(model_file):
    far, said = Frame("far", BLANK.depth + 9000, BLANK.camera), []
    frames = [TimedFrame(i, i / 30, frame) for i, frame in enumerate([BLANK, BLANK, far, far])]
    run(model_file, frames, say=lambda _, text: said.append(text))
    assert ["far: " in text and "millimetres" in text for text in said] == [True]
