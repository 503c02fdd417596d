"""The training run: workers render the next examples while the networks learn from the last."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import joblib
import torch

from ...core.arrays import stacked
from ...core.errors import HandfarmError
from ...core.jobs.runner import Progress, Runner, silent
from ...core.storage.files import replacing
from ...core.storage.owned import Owned
from ...core.storage.places import place
from ...recognize.finders.network.networks import RECORD, SHIPPED, Networks
from ...recognize.finders.network.thresholds import Thresholds
from ...render.recipe import Recipe, from_format_1, load_recipe
from ...render.samples import SAMPLER
from .calibration import calibrate
from .examples import Examples, make_examples
from .export import to_onnx
from .networks import Descriptor, Finder
from .trainer import Trainer

FORMAT, VERSION = "handfarm-networks", 2
_CHECKPOINT = "checkpoint.pt"
_EXAMPLE_BYTES = 11_000  # One for each network, with its targets.
_CHECKPOINT_S = 180.0
_TASKS_A_JOB = 4  # in one round
_LEAST_REUSE = 5  # Rendering waits until each example has been seen about this often.
_PEAK_RATE, _WARM_UP_STEPS = 2.5e-3, 100
# Trained weights take this share of the rate, and less in a stage too short to settle again.
_TUNING_SHARE, _SETTLING_MINUTES = 0.2, 25.0
_FRAMES_A_MINUTE, _LEAST_FRAMES, _MOST_FRAMES = 600, 600, 12_000  # to set the thresholds
_FINDER_BATCHES, _FINDER_RATES = 2, 2.0  # to the descriptor's one
# The size of a new descriptor, the batch, and how many recent examples batches are drawn from:
# on a GPU, as many as fill half of its memory.
_SIZES: dict[str, tuple[str, int, int | None]] = {
    "cuda": ("large", 1024, None),
    "cpu": ("small", 384, 300_000),
}


def _record(folder: Path) -> dict[str, Any] | None:
    """The record of the run in `folder`, if it has one that can go on."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        known = record["format"] == FORMAT and record["version"] in range(1, VERSION + 1)
        if known and (folder / _CHECKPOINT).is_file():
            return {"thresholds": asdict(Thresholds())} | record | {"version": VERSION}
    return None


def _save(
    folder: Path, record: dict[str, Any], trainers: tuple[Trainer, Trainer], networks: Networks
) -> None:
    def writing(name: str) -> Any:
        return replacing(folder / name, lambda _: True, "network")

    with writing(_CHECKPOINT) as path:
        states = (trainer.network.state_dict().items() for trainer in trainers)
        torch.save([{k: v.half() if v.ndim > 1 else v for k, v in s} for s in states], path)
    for name, graph in networks.graphs.items():
        with writing(f"{name}.onnx") as path:
            path.write_bytes(graph)
    with writing(RECORD) as path:
        path.write_text(json.dumps(record, indent=1) + "\n")


def _rate(stage: dict[str, Any], steps: int, *, tuning: bool) -> float:
    """Quickly up, level for a while, then evenly down to nothing."""
    share = _TUNING_SHARE * min(stage["minutes"] / _SETTLING_MINUTES, 1) ** 0.5 if tuning else 1
    left = 1 - stage["seconds"] / (60 * stage["minutes"])
    return float(_PEAK_RATE * share * max(min(steps / _WARM_UP_STEPS, left / 0.8, 1), 0.005))


def _load(trainers: tuple[Trainer, Trainer], checkpoint: Path) -> None:
    states = torch.load(checkpoint, map_location=trainers[0].device, weights_only=True)
    for trainer, state in zip(trainers, states, strict=True):
        # A run of format 1 lacks the descriptor's last three outputs.
        added = {k: v for k, v in trainer.network.state_dict().items() if k.startswith("state.")}
        trainer.network.load_state_dict(added | state)


def learn(
    output: str | Path,
    recipe: str | Path | Recipe = "free",
    *,
    minutes: float = 20.0,
    from_scratch: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train the finder and the descriptor into the folder `output`, on a GPU if there is one.

    A new folder starts from the networks that ship, unless `from_scratch`. A folder with an
    interrupted run resumes it. One with a finished run trains on for `minutes` more, as a new
    stage. Returns the record that networks.json holds.
    """
    folder, recipe = Path(output), load_recipe(recipe)
    if not minutes > 0 or seed < 0:
        raise HandfarmError("`minutes=` must be above 0, and `seed=` must not be negative.")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    jobs = max(joblib.cpu_count() - 1, 1) if jobs is None else jobs
    runner = Runner(jobs)
    size, batch, room = _SIZES[device]
    Owned(place(folder), "run", RECORD).check(
        "Choose a new folder", lambda _: bool(_record(folder))
    )
    origin = folder if from_scratch or _record(folder) else SHIPPED
    record = _record(origin) or {
        "format": FORMAT, "version": VERSION, "size": size, "tasks": 0, "stages": [],
        "thresholds": asdict(Thresholds()),
    }  # fmt: skip
    stages = record["stages"]
    if origin != folder or not stages or stages[-1]["seconds"] >= 60 * stages[-1]["minutes"]:
        hardware = torch.cuda.get_device_name() if device == "cuda" else "CPU"
        stages.append({"minutes": minutes, "seconds": 0.0, "rendered": 0, "seen": 0})
        stages[-1] |= {"device": hardware, "jobs": jobs, "seed": seed, "sampler": SAMPLER}
        stages[-1]["recipe"] = recipe.to_dict()
    stage = stages[-1]
    stored = stage["recipe"] if "sampler" in stage else from_format_1(stage["recipe"])
    recipe, seed = Recipe.from_dict(stored, recipe.source), stage["seed"]

    torch.manual_seed(seed + record["tasks"])
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    room = room or torch.cuda.mem_get_info()[0] // 2 // _EXAMPLE_BYTES
    descriptor = Trainer(Descriptor(record["size"]), device, batch, room)
    finder = Trainer(Finder(), device, _FINDER_BATCHES * batch, room)
    if (origin / _CHECKPOINT).exists():
        _load((descriptor, finder), origin / _CHECKPOINT)

    def render(count: int) -> Examples:
        tasks = [(recipe, seed, record["tasks"] + i) for i in range(count)]
        record["tasks"] += count
        made = runner.map(make_examples, tasks, "rendering")
        return Examples(*stacked(made))

    make_examples(recipe, seed, 0)  # Compiles the kernels once, for every worker.
    examples, budget, steps = render(jobs * _TASKS_A_JOB), 60 * stage["minutes"], 0
    start, saved = time.monotonic() - stage["seconds"], stage["seconds"]
    with ThreadPoolExecutor(1) as background:
        while stage["seconds"] < budget:
            coming = background.submit(render, jobs * _TASKS_A_JOB)
            descriptor.add(examples.hand_crops, examples.hand_targets)
            finder.add(examples.search_crops, examples.search_targets)
            due = stage["seen"] + _LEAST_REUSE * len(examples.hand_crops)
            stage["rendered"] += len(examples.hand_crops)
            while stage["seconds"] < budget and (stage["seen"] < due or not coming.done()):
                rate = _rate(stage, steps := steps + 1, tuning=len(stages) > 1)
                descriptor.step(rate)
                finder.step(min(_FINDER_RATES * rate, _PEAK_RATE))
                stage["seen"] += batch
                stage["joint_mm"] = round(descriptor.error.item(), 2)
                stage["seconds"] = round(time.monotonic() - start, 2)
            stage["centre_mm"], examples = round(finder.error.item(), 2), coming.result()
            progress("learning", int(min(stage["seconds"], budget)), int(budget))
            if stage["seconds"] - saved >= _CHECKPOINT_S or stage["seconds"] >= budget:
                networks = Networks(
                    to_onnx(finder.network, examples.search_crops),
                    to_onnx(descriptor.network, examples.hand_crops),
                )
                frames = min(int(_FRAMES_A_MINUTE * stage["minutes"]), _MOST_FRAMES)
                # A stage of under a minute hardly moves the weights, so the thresholds stand.
                if stage["seconds"] >= budget and frames >= _LEAST_FRAMES:
                    record["thresholds"] = asdict(calibrate(networks, recipe, seed, frames, runner))
                _save(folder, record, (descriptor, finder), networks)
                saved = stage["seconds"]
    return record
