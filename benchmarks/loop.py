"""The loop's speed from striped pictures to events, its memory, and kills during `rig deploy`.

    python benchmarks/loop.py speed ASL_MODEL
    python benchmarks/loop.py release ASL_MODEL FOLDER
    python benchmarks/loop.py memory ASL_MODEL OTHER_MODEL [FRAMES]
    python benchmarks/loop.py kills ASL_MODEL OTHER_MODEL [KILLS]

The pictures are simulated beforehand: a person raises a hand, spells and lowers it. FOLDER holds
release 0.1.0's `handfarm` package. The two take turns on the same pictures, one frame at a time, in
CPU time. The release gets its small model from tests/released, which is no slower than its `asl`.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from handfarm.recognize.model import Model
from handfarm.render.recipe import load_recipe
from handfarm.rig.deployment import deploy, deployed, rollback
from handfarm.rig.loop import run
from handfarm.rig.outputs.view import View
from handfarm.rig.rig_file import write_rig
from handfarm.rig.simulator.person import Speller
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig
from handfarm.rig.sources.striped import decoded
from handfarm.rig.stream import FPS, TimedFrame
from handfarm.rig.stripes.reader import StripeReader

RIG, ROUNDS = simulated_rig(), 5
OLD_MODEL = Path(__file__).absolute().parents[1] / "tests/released/0.1.0/default.model"
# For each line of input, this prints the milliseconds of a frame, and those of its decoding.
CONTENDER = """
import sys, time, numpy
from handfarm.api import Model, run
from handfarm.rig.folder import TimedFrame
from handfarm.rig.simulator.stripes import simulated_rig
from {} import StripeReader

model, striped = Model.load(sys.argv[1]), numpy.load(sys.argv[2])
decode = StripeReader(simulated_rig())

def frames():
    for i, picture in enumerate(striped):
        start = time.process_time()
        frame = decode(picture)
        times.append((start, time.process_time() - start))
        yield TimedFrame(i, i / 30, frame)

for _ in sys.stdin:
    times = []
    run(model, frames())
    starts, decoding = 1000 * numpy.transpose(times)
    print(numpy.diff(starts).mean(), decoding.mean(), flush=True)
"""


def pictures(text="abbey"):
    person = Speller(list(text), load_recipe("asl"))
    return [photograph_stripes(RIG, person.layers(i / FPS), i) for i in range(len(person) - FPS)]


def speed(scratch, model_file):
    model, striped, decode = Model.load(model_file), pictures(), StripeReader(RIG)
    depths = list(decoded(RIG, ((i / FPS, picture) for i, picture in enumerate(striped))))
    sources = {
        "one frame at a time, as from a camera": lambda: (
            TimedFrame(i, i / FPS, decode(picture)) for i, picture in enumerate(striped)
        ),
        "decoded ahead, as from a recording": lambda: decoded(
            RIG, ((i / FPS, picture) for i, picture in enumerate(striped))
        ),
        "from depth alone": lambda: depths,
    }
    for name, source in sources.items():
        events = []
        runs = [run(model, source(), events.append) for _ in range(ROUNDS)]
        rate = np.median([done.rate for done in runs])
        typed = "".join(event.posture for event in events[: len(events) // ROUNDS : 2])
        print(f"{name}: {rate:.0f} frames a second, typing {typed}")

    write_rig(scratch / "rig.json", RIG)
    path, size = scratch / "striped.avi", striped[0].shape[1::-1]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"HFYU"), FPS, size)
    for picture in striped * 4:
        video.write(picture)
    video.release()
    start = time.perf_counter()
    subprocess.run(
        ["handfarm", "rig", "run", model_file, path], stdout=subprocess.DEVNULL, check=True
    )
    print(f"`rig run` on a lossless video: {time.perf_counter() - start:.1f} s with its start")


def release(scratch, model_file, folder):
    np.save(striped := scratch / "pictures.npy", pictures())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": scratch}

    def contender(reader, model, **environment):
        command = [sys.executable, "-c", CONTENDER.format(reader), Path(model).absolute(), striped]
        return subprocess.Popen(command, env=os.environ | environment, **pipes)

    def turn(process):
        print(file=process.stdin, flush=True)
        return [float(word) for word in process.stdout.readline().split()]

    path = str(Path(folder).absolute())
    with (
        contender("handfarm.rig.sources.stripe_reader", OLD_MODEL, PYTHONPATH=path) as old,
        contender("handfarm.rig.stripes.reader", model_file) as new,
    ):
        before, now = np.median([(turn(old), turn(new)) for _ in range(1 + ROUNDS)][1:], axis=0)
    for name, was, takes in zip(("picture to event", "decoding alone"), before, now, strict=True):
        print(f"{name}: {takes:.2f} ms against {was:.2f} ms, or {was / takes:.2f} times as fast")


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def memory(scratch, one, other, frames="100000"):
    """With the page's state kept, a stripe decode in 50 frames and a new model in 5,000."""
    striped, decode, events = pictures(), StripeReader(RIG), [0]
    depths = [decode(picture) for picture in striped]
    for model in other, one:
        deploy(model, scratch)

    def source():
        for i in range(int(frames)):
            if i % 5000 == 4999:
                rollback(scratch)
            k = i % len(striped)
            yield TimedFrame(i, i / FPS, depths[k] if i % 50 else decode(striped[k]))

    def on_step(step):
        view.show(replace(step, live=True))
        events[0] += len(step.events)
        if step.index % 500 == 0:
            view.state()
        if step.index % 10_000 == 9900:
            print(f"{step.index} frames, {events[0]} events: {resident_mb():.1f} MB", flush=True)

    with View() as view:
        run(scratch, source(), on_step=on_step)


def kills(scratch, one, other, count="50"):
    """Half of them fall at any time, and half in the few milliseconds in which files change."""
    frames = list(decoded(RIG, ((i / FPS, picture) for i, picture in enumerate(pictures("b")))))
    command, chance = ["handfarm", "rig", "deploy"], random.Random(0)
    start = time.perf_counter()
    subprocess.run([*command, one, scratch], check=True)
    whole_s, folder, outcomes = time.perf_counter() - start, deployed(scratch)[0].parent, []
    while len(outcomes) < int(count):
        before, files = deployed(scratch)[0], set(folder.iterdir())
        model = other if before.stat().st_size == Path(one).stat().st_size else one
        with subprocess.Popen([*command, model, scratch], stdout=subprocess.DEVNULL) as process:
            aimed = len(outcomes) % 2
            while aimed and process.poll() is None and set(folder.iterdir()) == files:
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.08 if aimed else whole_s))
            process.kill()
        if process.returncode < 0:
            events, said = [], []
            run(scratch, frames, events.append, say=lambda *words, said=said: said.append(words))
            works = [event.posture for event in events] == ["b", "b"] and not said
            copying = any(path.name[0] == "." for path in set(folder.iterdir()) - files)
            stage = (
                "switched" if deployed(scratch)[0] != before else "copying" if copying else "early"
            )
            outcomes.append(stage if works else "BROKEN")
    print({outcome: outcomes.count(outcome) for outcome in sorted(set(outcomes))})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        parts = {part.__name__: part for part in (speed, release, memory, kills)}
        parts[sys.argv[1]](Path(folder), *sys.argv[2:])
