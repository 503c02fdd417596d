"""Moving gestures in depth, their cost, and what recordings of real people would add.

    python benchmarks/gestures.py simulated MOTIONS_MODEL [SEED...]
    python benchmarks/gestures.py replayed MODEL SET [CLIPS]
    python benchmarks/gestures.py speed MOTIONS_MODEL
    python benchmarks/gestures.py recorded MODEL SET

SET is a folder of labelled clips, as `handfarm evaluate` takes. `recorded` needs its `person` too.
"""

import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from handfarm.core.jobs.threads import one_thread
from handfarm.core.joints import joint_rows
from handfarm.core.transforms import rotation_from_euler
from handfarm.handmodel import skeleton as sk
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer
from handfarm.render.motion.clips import CLIP_FPS, CLIP_FRAMES, Clips, clips_of
from handfarm.render.recipe import Recipe
from handfarm.render.samples import Sampler
from handfarm.rig.events import Tracker
from handfarm.rig.loop import run
from handfarm.rig.sources.options import SourceOptions
from handfarm.train.motion.fit import taught
from handfarm.train.motion.recordings import read_recordings, score_recordings


def simulated(model, *seeds):
    """Each seed is a person, who performs every gesture before the simulated stripe rig."""
    names, right, extra = model.gestures.names, 0, 0
    for seed in map(int, seeds := seeds or range(4)):
        events = []
        run(model, f"sim:{' '.join(names)}", events.append, options=SourceOptions(seed=seed))
        said = [event.posture for event in events if event.event == "start" and event.moving]
        rest = iter(said)
        own = sum(name in said and name in rest for name in names)
        right, extra = right + own, extra + len(said) - own
        print(f"{seed}: {own} of {len(names)}: {' '.join(said)}", flush=True)
    print(f"right {right / len(names) / len(seeds):.1%}, other reports {extra}")


def lines_of(times, joints):
    for time_s, frame in zip(times.tolist(), joints, strict=True):
        hands = [] if np.isnan(frame).all() else [{"joints_mm": joint_rows(frame)}]
        yield json.dumps({"time_s": time_s, "hands": hands})


def in_depth(times, joints, seed):
    """Whole depth frames of our mesh at these joints, through one of the sensor models."""
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "clip.jsonl")).write_text("\n".join(lines_of(times, joints)))
        recipe = {
            "poses": {"file": str(file), "views": "recorded", "clip_frames": len(times)},
            "camera": {"frames": "whole", "focal": 380},
            "hands": {"side": "right"},
            "scene": {"other_hand": 0, "second_person": 0},
        }
        yield from Sampler(Recipe.from_dict(recipe), seed).draw(np.arange(len(times))).frames()


def replayed(model, folder, count=48):
    clips = list(read_recordings(folder))
    clips = [clips[i] for i in np.linspace(0, len(clips) - 1, int(count)).astype(int)]
    tracked = []
    for seed, clip in enumerate(clips):
        seen, recognizer = ~np.isnan(clip.joints).all(axis=(1, 2)), Recognizer(model)
        joints = np.full_like(clip.joints, np.nan)
        for i, frame in enumerate(in_depth(clip.times[seen], clip.joints[seen], seed)):
            if hands := recognizer.track(frame):
                joints[i] = hands[0].joints_mm
        tracked.append(replace(clip, joints=joints))
    for name, own in (("joints", clips), ("depth", tracked)):
        print(name, score_recordings(model.gestures, iter(own)).to_json())


def speed(model):
    times = np.arange(90) / 30
    sweep = 300 * np.sin(2000 / 300 * times)  # Its top speed is 2 m/s.
    joints = sk.POINTS_MM[:21] * [1, -1, -1] + [0, 80, 700] + np.outer(sweep, [1, 0, 0])[:, None]
    found, seconds = [], {"tracking": 0.0, "without": 0.0, "with": 0.0}
    for seed in range(4):
        recognizer = Recognizer(model)
        trackers = {"without": Tracker(), "with": Tracker(gestures=model.gestures)}
        for i, frame in enumerate(list(in_depth(times, joints, seed))):
            began = time.process_time()
            hands = recognizer.track(frame)
            seconds["tracking"] += (time.process_time() - began) * bool(seed)  # The first warms up.
            found.append(any(np.linalg.norm(h.joints_mm[9] - joints[i, 9]) < 40 for h in hands))
            for name, tracker in trackers.items():
                began = time.process_time()
                tracker.update(hands, i, times[i])
                seconds[name] += (time.process_time() - began) * bool(seed)
    added = (seconds["with"] - seconds["without"]) / (seconds["tracking"] + seconds["without"])
    print(f"at up to 2 m/s the hand is within 40 mm in {np.mean(found):.1%} of {len(found)} frames")
    print(f"detection adds {added:.1%} to a tracked frame")

    clips = clips_of(Recipe.from_dict(model.provenance["recipe"]), 1, range(40)).joints
    frames = clips[~np.isnan(clips[..., 0, 0])].astype(float)
    lines = list(lines_of(np.arange(len(frames)) / CLIP_FPS, frames))
    began = time.process_time()
    run(model, iter(lines))
    print(
        f"a joint stream runs at {len(lines) / (time.process_time() - began):,.0f} frames a second"
    )


def as_clips(recordings, names, count):
    """Recorded clips one after another, each a little turned and scaled."""
    clips, random = Clips.empty(count), np.random.default_rng(0)
    clips.joints[:] = np.nan
    for row in range(count):
        frame = 0
        for slot in range(clips.spans.shape[1]):
            clip = recordings[random.integers(len(recordings))]
            if frame + len(clip.joints) > CLIP_FRAMES:
                break
            centre = np.nanmean(clip.joints, axis=(0, 1))
            turn = rotation_from_euler(random.normal(0, 0.08, 3)) * random.uniform(0.9, 1.1)
            clips.joints[row, frame : frame + len(clip.joints)] = (
                clip.joints - centre
            ) @ turn + centre
            (truth,), offset_s = clip.truths, frame / CLIP_FPS - clip.times[0]
            clips.spans[row, slot] = (
                names.index(truth.name),
                *offset_s + np.array([truth.start_s, *[truth.end_s] * 3]),
            )
            frame += len(clip.joints) + 5
    return clips


def recorded(model, folder):
    """The same networks, trained on half of the people. This model is only for comparison."""
    people, clips = np.load(Path(folder, "hands.npz"))["person"], list(read_recordings(folder))
    teach = np.isin(people, np.unique(people)[::2])
    known, new = (
        [clip for clip, own in zip(clips, teach, strict=True) if own == k] for k in (1, 0)
    )
    ours = model.gestures
    examples = as_clips(known, ours.names, 1500)
    networks = [taught(examples, np.zeros(len(ours.names)), seed) for seed in (0, 1)]
    print(f"{len(set(people[teach]))} people teach, and {len(set(people[~teach]))} are scored")
    for name, own in (("generated", ours), ("recorded", replace(ours, networks=tuple(networks)))):
        print(name, score_recordings(own, iter(new)).to_json())


if __name__ == "__main__":
    commands = {command.__name__: command for command in (simulated, replayed, speed, recorded)}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    with one_thread():
        commands[sys.argv[1]](Model.load(sys.argv[2]), *sys.argv[3:])
