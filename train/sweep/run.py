"""Training and scoring every trial of a grid, and ranking them.

Each corpus, model and score is named by a hash of all that went into it. So trials share what they
have in common, and a sweep that is run again, or with a longer list, does only what is new.
"""

import csv
import io
import json
import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from ...core.errors import HandfarmError, choices
from ...core.frames.reader import camera_file_in
from ...core.jobs.runner import Progress, Runner, silent
from ...core.storage.owned import Owned, checksum
from ...core.storage.places import Place, place
from ...core.version import fingerprint
from ...recognize.finders.network.networks import Networks
from ...recognize.model import Model
from ...render.corpus.reader import Corpus
from ...render.corpus.shards import seal, unseal
from ...render.generate import generate, samples_in
from ...render.samples import SAMPLER
from ..evaluate.labels import LABELS
from ..evaluate.run import evaluate, read_truths
from ..fit import train
from ..labelled import NONE, labelled_frames
from .grid import FIGURES, Grid, Trial, read_grid, shown

TABLE, BEST = "results.csv", "best.model"

_KEPT = (*FIGURES, "frames", "errors", "warnings")
_TEST_SEED, _TEST_SAMPLES_A_POSTURE = 2**62, 100  # No trial may have this seed.
# Describing so many samples takes about as long as the part of training that is not parallel.
_SERIAL_SAMPLES = 15_000
_log = logging.getLogger(__name__)


class Result(NamedTuple):
    settings: dict[str, Any]  # the trial's value on each axis of the grid
    figures: dict[str, float]
    model: str  # its path or address


class _Job(NamedTuple):
    corpus: Corpus
    options: dict[str, Any]
    model: Place
    work: Place
    name: str


def _key(*things: Any) -> str:
    return str(joblib.hash(json.dumps(things, default=str))[:16])


def _content(file: Path) -> str:
    return checksum(place(file).read() or b"")


def _stamp(dataset: Path, frames: Sequence[tuple[Path, Any]]) -> str:
    """Changes whenever a dataset's frames, labels or camera files do."""
    paths = [path for path, _ in frames]
    near = {dataset, *(folder for path in paths for folder in path.parents[:2])}
    files = [*paths, dataset / LABELS, *filter(None, map(camera_file_in, sorted(near)))]
    return _key([(os.path.relpath(file, dataset), _content(file)) for file in files])


def _input_stamp(option: str, folder: Path, postures: tuple[str, ...]) -> str:
    if option == "real":
        return _stamp(folder, labelled_frames(folder, list(postures)))
    networks = Networks.load(folder)
    return _key(list(map(checksum, networks.graphs.values())), networks.thresholds)


def _check_datasets(scored: Path | None, grid: Grid) -> None:
    """Frames that a trial trains on may not score it, under whatever name."""
    tests = [path for path, _ in read_truths(scored, grid.base.names)] if scored else []
    for real in {trial.options["real"] for trial in grid.trials if "real" in trial.options}:
        taught = labelled_frames(real, grid.base.names)
        # Frames of no posture may be blank, and so alike.
        seen = {_content(path) for path, label in taught if tests and label != NONE}
        shared = next((path for path in tests if _content(path) in seen), None)
        if shared or (scored and place(scored) == place(real)):
            raise HandfarmError(
                f"{shared or scored}: a trial trains on these frames, in {real}. "
                "Score on other ones."
            )


def _corpora(wanted: Sequence[Trial], folder: Place, runner: Runner) -> list[Corpus]:
    """Each trial's corpus. Those that differ only in size are the starts of one."""
    names = [_key(t.recipe.to_dict(), t.seed, t.renderer, SAMPLER) for t in wanted]
    made: dict[str, Corpus] = {}
    for name, trial in sorted(zip(names, wanted, strict=True), key=lambda p: -p[1].samples):
        if name not in made:
            output = folder / f"corpora/{name}.zarr"
            made[name] = generate(
                trial.recipe, output, samples=max(trial.samples, samples_in(output)),
                seed=trial.seed, renderer=trial.renderer, jobs=runner.jobs,
                progress=runner.progress,
            )  # fmt: skip
    first = cache(Corpus.first)
    return [first(made[name], trial.samples) for name, trial in zip(names, wanted, strict=True)]


def _train(job: _Job, runner: Runner) -> None:
    try:
        model, work = str(job.model), str(job.work)
        train(
            job.corpus, model, **job.options, work=work, jobs=runner.jobs, progress=runner.progress
        )
    except HandfarmError as error:
        raise type(error)(f"trial {job.name}: {error}") from error


def _models(
    trials: list[Trial], corpora: list[Corpus], folder: Place, runner: Runner
) -> list[Place]:
    """Train what is missing: first one trial for each set of vectors, then all that share one."""
    finished, stamp = dict((folder / "models").files()), cache(_input_stamp)
    models: list[Place] = []
    leaders: dict[str, _Job] = {}
    followers, own = [], []
    for trial, corpus in zip(trials, corpora, strict=True):
        names = tuple(trial.recipe.names)
        files = {k: stamp(k, v, names) for k, v in trial.options.items() if isinstance(v, Path)}
        made_of = corpus.digest, corpus.attributes["recipe"], trial.plan, files, fingerprint()
        name = f"{_key(made_of)}.model"
        models.append(folder / f"models/{name}")
        if name in finished:
            continue
        finished[name] = 0
        job = _Job(corpus, trial.options, models[-1], folder / "work", shown(trial.settings))
        vectors = _key(corpus.digest, trial.plan.features)
        if files:  # Only this machine can be relied on to have them.
            own.append(job)
        elif leaders.setdefault(vectors, job) is not job:
            followers.append(job)

    # A large one takes all the workers in turn. Small ones take one worker each.
    large = [job for job in leaders.values() if len(job.corpus) > _SERIAL_SAMPLES * len(leaders)]
    for job in large:
        _train(job, runner)
    for wave in [job for job in leaders.values() if job not in large], followers:
        tasks = [(job, Runner(1)) for job in wave]
        list(runner.map(_train, tasks, "Training"))
    for job in own:
        _train(job, runner)
    return models


def _score(model: Place, data: Corpus | Path, file: Place) -> None:
    figures = evaluate(str(model), data, jobs=1)
    file.write(seal({key: figures[key] for key in _KEPT if key in figures}))


def _scores(
    models: list[Place],
    data: Corpus | Path,
    test: str,
    folder: Place,
    runner: Runner,
) -> list[dict[str, Any]]:
    """`test` names the content of `data`."""
    files = {model: folder / f"scores/{_key(Path(str(model)).name, test)}.json" for model in models}
    tasks = [(model, data, file) for model, file in files.items() if unseal(file.read()) is None]
    runner = runner if isinstance(data, Corpus) else runner.local
    list(runner.map(_score, tasks, "Scoring"))
    return [unseal(files[model].read()) or {} for model in models]


def _figures(results: Sequence[Result]) -> list[str]:
    return [name for name in FIGURES if any(name in one.figures for one in results)]


def _ranked(results: list[Result], grid: Grid) -> list[Result]:
    """By the figure that the grid names, and then by the others in turn. To lack one is worst."""
    known = _figures(results)
    if grid.rank is not None and grid.rank not in known:
        raise HandfarmError(f"these frames give no {grid.rank}. Rank by {choices(known)}.")
    order = known if grid.rank is None else [grid.rank, *known]

    def badness(one: Result) -> list[float]:
        return [FIGURES[k] * one.figures[k] if k in one.figures else math.inf for k in order]

    return sorted(results, key=badness)


def table(results: Sequence[Result]) -> list[list[str]]:
    """A heading, and a row for each result."""
    blank = dict.fromkeys(_figures(results), "")
    rows: list[Mapping[str, Any]] = [
        {"rank": rank, **blank, **one.figures, **one.settings}
        | {"model": f"models/{Path(one.model).name}"}
        for rank, one in enumerate(results, 1)
    ]
    return [list(rows[0]), *([shown(value) for value in row.values()] for row in rows)]


def _require_scores(scores: list[dict[str, Any]], data: Corpus | Path) -> None:
    name, errors = data.path if isinstance(data, Corpus) else data, scores[0].get("errors", ())
    if errors and len(errors) == scores[0].get("frames"):
        raise HandfarmError(f"{name}: no frame can be read, so no trial has a score. {errors[0]}")
    if not all(FIGURES.keys() & score.keys() for score in scores):
        raise HandfarmError(f"{name}: this gives the trials no score. Add labelled frames.")
    warnings = dict.fromkeys(warning for score in scores for warning in score.get("warnings", ()))
    if all("warnings" in one and not (one.get("top1") or one.get("found")) for one in scores):
        raise HandfarmError(f"{name}: no trial has a score above 0. {next(iter(warnings))}")
    for warning in warnings:
        _log.warning("%s", warning)
    for error in errors:
        _log.warning("counted as a miss in every trial: %s", error)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a user's text that begins like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def sweep(
    file: str | Path,
    output: str | Path,
    *,
    dataset: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> list[Result]:
    """Run the grid in a TOML file, and give its trials, best first.

    They are scored on `dataset` or the file's own, or else on new hands of the first recipe.
    `output`, a folder or an s3:// address, gets results.csv and best.model.
    """
    grid, folder = read_grid(file), place(output)
    runner = Runner(jobs, progress)
    frames = grid.dataset if dataset is None else Path(dataset)
    _check_datasets(frames, grid)
    Owned(folder, "sweep", "handfarm-sweep-1").claim()

    wanted = list(grid.trials)
    if not frames:
        count = grid.test_samples or _TEST_SAMPLES_A_POSTURE * len(grid.base.names)
        unseen = replace(wanted[0], recipe=grid.base, samples=count, seed=_TEST_SEED)
        wanted.append(unseen)
    corpora = _corpora(wanted, folder, runner)
    data = frames.absolute() if frames else corpora.pop()
    models = _models(grid.trials, corpora, folder, runner)
    names = grid.base.names
    test = data.digest if isinstance(data, Corpus) else _stamp(data, read_truths(data, names))
    scores = _scores(models, data, test, folder, runner)
    _require_scores(scores, data)

    results = [
        Result(trial.settings, {name: score[name] for name in FIGURES if name in score}, str(model))
        for trial, score, model in zip(grid.trials, scores, models, strict=True)
    ]
    results, text = _ranked(results, grid), io.StringIO()
    csv.writer(text).writerows([map(_as_text, row) for row in table(results)])
    Model.load(results[0].model).save(str(folder / BEST))
    (folder / TABLE).write(text.getvalue().encode())
    return results
