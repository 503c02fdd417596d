"""The figures under "A kiosk" in docs/figures.md.

    python benchmarks/kiosk.py identity KIOSK_MODEL [DATA]
    python benchmarks/kiosk.py waking KIOSK_MODEL [DATA]
    python benchmarks/kiosk.py cursor KIOSK_MODEL [DATA]
    python benchmarks/kiosk.py latency KIOSK_MODEL
    python benchmarks/kiosk.py memory KIOSK_MODEL
    python benchmarks/kiosk.py lateral LATERAL_MODEL

The models are those of the recipes `kiosk` and benchmarks/lateral.toml. Without DATA, the folder
of real captures, only the simulated figures are measured.
"""

import json
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import psutil

from handfarm.core.frames import FrameReader
from handfarm.core.joints import JointFrame, TrackedHand, read_joints
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer
from handfarm.rig.control.settings import Control
from handfarm.rig.loop import run
from handfarm.rig.outputs.osc import OscSender
from handfarm.rig.outputs.stream import EventStream
from handfarm.rig.stream import FPS, TimedFrame
from handfarm.train.motion.recordings import read_recordings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.visitors import (
    FIST,
    OPEN,
    PINCH,
    SENSORS,
    Visitor,
    filmed,
    pair,
    sights,
    single,
    swipe,
    tracked,
    wake,
)

CURSOR = Control.model_validate({"cursor": {"width_mm": 2000, "height_mm": 2000}})
WAKING = Control.model_validate({"wake": {"posture": "wake"}})
SWIPES = {"swipe-left": "next", "swipe-right": "previous"}
LATE_S = 0.6
NEAR_MISSES = FIST, {"index": "hooked"}, {"index": "straight", "middle": "straight"}


def steps_of(model, source, control=None):
    steps = []
    run(
        model, source, on_step=lambda step: steps.append(replace(step, frame=None)), control=control
    )
    return steps


def starts_of(model, source, control=None):
    events = []
    run(model, source, events.append, control=control)
    return [event for event in events if event.event == "start"]


def identity(model, data=None, crossings=100):
    """Two right hands change places, one 60 to 200 mm behind the other."""
    outcomes = Counter()
    for seed in range(crossings):
        random, people = np.random.default_rng(seed), []
        near, seconds = random.uniform(550, 800), random.uniform(0.7, 1.3)
        for k, z in enumerate((near, near + random.uniform(60, 200))):
            x, (y, end_y) = 170 * (1 - 2 * k), random.uniform(-50, 50, 2)
            person = Visitor([x, y, z], (OPEN, FIST)[seed % 2], seed=2 * seed + k)
            people.append(person.go(0.1).go(seconds, [-x, end_y, z]).go(0.35))
        steps = steps_of(model, filmed(*people, people=2, seed=seed, sensor=SENSORS[seed % 3]))
        before, after = (
            [
                next((h.number for h in step.hands if abs(h.centre_mm[0] - way * x) < 70), None)
                for x in (170, -170)
            ]
            for step, way in ((steps[2], 1), (steps[-1], -1))
        )
        if None in before + after:
            outcomes["a hand was not found at the start or the end"] += 1
        else:
            swapped = before[0] == after[1] or before[1] == after[0]
            outcomes["kept" if before == after else "swapped" if swapped else "renumbered"] += 1
    print(f"{crossings} crossings in depth: {dict(outcomes)}")
    if data:
        events = []
        run(model, str(data / "cases/two-people/same-posture"), events.append)
        print(*(f"{e.frame} {e.event} {e.posture}, hand {e.hand}" for e in events), sep="\n")


def _real_commands(model, data, control):
    right, swipes, false, idle_s = 0, 0, Counter(), 0.0
    for clip in read_recordings(data / "uncut"):
        times, seen = (clip.times - clip.times[0]).tolist(), ~np.isnan(clip.joints).all(axis=(1, 2))
        frames = (
            JointFrame(t, (TrackedHand(joints.astype(float)),) if there else ())
            for t, joints, there in zip(times, clip.joints, seen, strict=True)
        )
        source = (TimedFrame(i, frame.time_s, frame) for i, frame in enumerate(frames))
        events = [e for e in starts_of(model, source, control) if e.posture != "wake"]
        busy, placed = np.zeros(len(times), bool), set()
        for truth in clip.truths:
            own = (clip.times >= truth.start_s) & (clip.times <= truth.end_s + LATE_S)
            busy |= own
            placed |= (inside := {event for event in events if own[event.frame]})
            swipes += truth.name in SWIPES
            right += any(event.posture == SWIPES.get(truth.name) for event in inside)
        false += Counter(event.posture for event in events if event not in placed)
        idle_s += (~busy).sum() * clip.frame_s
    return (
        f"{right} of {swipes} swipes, and {false.total() / idle_s * 60:.2f} false commands "
        f"a minute in {idle_s / 60:.0f} idle minutes {dict(false)}"
    )


def waking(model, data=None, people=40):
    if data:
        print("uncut, always awake:", _real_commands(model, data, None))
        print("uncut, with waking:", _real_commands(model, data, WAKING))
    for kind, count in ("joints", people), ("depth", people // 4):
        kept = Counter()
        for seed in range(count):
            random = np.random.default_rng(seed)
            home = random.uniform([-50, -40, 600], [50, 40, 850])
            person = Visitor(home + [0, 150, 0], FIST, ("right", "left")[seed % 2], seed)
            wake(person.go(0.5, home))
            for way in 1, -1:
                swipe(person, way, home, random.uniform(220, 380), random.uniform(0.3, 0.5))
            source = list(
                tracked(person, noise_mm=2)
                if kind == "joints"
                else filmed(person, seed=seed, sensor=SENSORS[seed % 3])
            )
            for name, control in ("always awake", None), ("with waking", WAKING):
                said = {event.posture for event in starts_of(model, source, control)}
                kept[name] += len(said & {"next", "previous"})
        print(f"{count} simulated people as {kind}, of {2 * count} swipes: {dict(kept)}")


def _cursor_mm(steps):
    """(frames, 2) in the camera's x and y, with NaN where there is no cursor."""
    firsts = (next(iter(step.controls.hands.values()), None) for step in steps)
    return np.array([now.cursor if now else (np.nan,) * 2 for now in firsts]) * [-2000, 2000]


def cursor(model, data=None, people=12):
    rows = []
    for seed in range(people):
        home = np.array([-230, 0, 600 + 25 * seed])
        person = Visitor(home, side=("right", "left")[seed % 2], seed=seed).go(2)
        person.go(0.3, words=PINCH).until(2.8).go(0.3, words=OPEN).until(3.5)
        person.go(1.5, home + [400, 0, 0])  # At its fastest, 0.5 m a second.
        steps = steps_of(model, filmed(person, seed=seed, sensor=SENSORS[seed % 3]), CURSOR)
        path = _cursor_mm(steps)
        still, fast = path[15:60], np.arange(round(4.1 * FPS), round(4.4 * FPS))
        truth = np.array([person.hands(i / FPS).centre[0, 0] for i in (105, *fast)])
        behind_mm = (truth[1:] - truth[0]) - (path[fast, 0] - still[:, 0].mean())
        rows.append(
            (
                np.sqrt(still.var(axis=0).sum()),
                np.linalg.norm(path[60:105] - path[59], axis=1).max(),
                1000 * behind_mm.mean() / (FPS * np.diff(truth[1:]).mean()),
                [e.posture for step in steps for e in step.events if e.event == "press"]
                == ["pinch"],
            )
        )
    names = "jitter, mm RMS", "greatest shift in a pinch, mm", "lag at 0.5 m/s, ms", "one press"
    for name, column in zip(names, np.transpose(rows), strict=True):
        print(f"{name}: mean {column.mean():.2f}, from {column.min():.2f} to {column.max():.2f}")
    if data:
        recognizer, reader, errors = Recognizer(model), FrameReader(), []
        for line in (data / "fingertips/labels.jsonl").read_text().splitlines():
            label = json.loads(line)
            hands = recognizer.recognize(reader.read(data / "fingertips" / label["file"]))
            if hands and all(label["tips_visible"][:2]):
                both = np.array([hands[0].joints_mm, label["joints_mm"]])
                errors.append(np.subtract(*np.linalg.norm(both[:, 4] - both[:, 8], axis=1)))
        print(
            f"thumb to index in {len(errors)} real frames that show both: "
            f"{np.abs(errors).mean():.1f} mm off, with a bias of {np.mean(errors):+.1f}"
        )


def lateral(model, count=100):
    recognizer, seeds = Recognizer(model), range(5000, 5000 + count)  # Unused in development.

    def share(place, name, seeds):
        right = Counter()
        for seed in seeds:
            for kind, shown in sights(hands := place(name, seed), seed).items():
                said = [hand.posture for hand in recognizer.recognize(shown) if hand.posture]
                right[kind] += said == [name] * len(hands)
        return f"of {len(seeds)}: {dict(right)}"

    def near_miss(name, seed):
        return pair(name, seed, NEAR_MISSES[seed // 3 % len(NEAR_MISSES)])

    for name in "point-left", "point-right", "left-fist", "right-fist":
        print(name, share(single, name, seeds), flush=True)
    for name in "time-out", "frame", "crossed-fingers":
        print(name, share(pair, name, seeds), flush=True)
        print("  with one hand in another posture", share(near_miss, name, range(27)), flush=True)


def _pinching():
    person = Visitor([0, 0, 700]).go(0.5)
    for _ in range(2):
        person.go(0.2, words=PINCH).go(0.3).go(0.2, words=OPEN).go(0.3)
    return person


@contextmanager
def _outputs():
    """The stream, and `run`'s keywords for it and for OSC, which goes to a deaf listener."""
    with socket.socket(type=socket.SOCK_DGRAM) as deaf, EventStream() as stream:
        deaf.bind(("127.0.0.1", 0))
        with OscSender(deaf.getsockname()[1]) as osc:

            def show(step):
                for output in osc, stream:
                    output.show(replace(step, live=True))

            yield (
                stream,
                dict(
                    on_event=lambda event: (osc.send(event), stream.send(event)),
                    on_step=show,
                    control=Control(cursor={}, zone={"z_mm": [300, 1200]}),
                ),
            )


def _now_ms():
    """By the clock, and in this process's CPU time, which other programs do not lengthen."""
    return 1000 * np.array([time.perf_counter(), time.process_time()])


def latency(model, rounds=8):
    """A camera's thread gives depth frames, and a client's thread reads the stream."""
    frames, track = [timed.frame for timed in filmed(_pinching())], Recognizer.track
    arrived, recognising, heard = [], {}, []

    def camera():
        for index, frame in enumerate(frames * rounds):
            time.sleep(1 / FPS)
            frame = replace(frame, source=str(index), cleaned=True)
            arrived.append(_now_ms())
            yield frame

    def timed_track(self, frame, *rest):
        began = _now_ms()
        hands = track(self, frame, *rest)
        recognising[int(frame.source)] = _now_ms() - began
        return hands

    def listen(url):
        with urlopen(url) as lines:
            for line in lines:
                if line.startswith(b'data: {"event"'):
                    heard.append((json.loads(line[5:])["frame"], _now_ms()))

    with _outputs() as (stream, keywords), patch.object(Recognizer, "track", timed_track):
        (listener := threading.Thread(target=listen, args=[stream.url])).start()
        run(model, camera, **keywords)
    listener.join()
    ms = [at - arrived[i] - recognising[i] for i, at in heard if i >= len(frames)]
    for kind, own in zip(("by the clock", "of CPU time"), np.transpose(ms), strict=True):
        print(
            f"{len(ms)} events take {np.median(own):.1f} ms {kind} besides recognising, "
            f"and 95% take under {np.percentile(own, 95):.1f}"
        )


def memory(model, hour=3600 * FPS):
    """A tracked hand comes and goes. So do clients, which read nothing."""
    joints, clients = list(read_joints(tracked(_pinching()))), []

    def visited(port):
        for i in range(hour):
            if i % 100 == 0:
                clients.append(socket.create_connection(("127.0.0.1", port)))
                clients[-1].sendall(b"GET /events HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
                if len(clients) > 5:
                    clients.pop(0).close()
            if i % (hour // 6) == 1000 or i == hour - 1:
                print(f"frame {i}: {psutil.Process().memory_info().rss / 1e6:.1f} MB", flush=True)
            away = i % (4 * len(joints)) >= len(joints)  # It comes back as another hand.
            frame = replace(joints[i % len(joints)], **{"hands": ()} if away else {})
            yield TimedFrame(i, i / FPS, frame)

    with _outputs() as (stream, keywords):
        run(model, visited(urlsplit(stream.url).port), **keywords)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (identity, waking, cursor, latency, memory, lateral)}
    if len(sys.argv) < 3 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](Model.load(sys.argv[2]), *map(Path, sys.argv[3:]))
