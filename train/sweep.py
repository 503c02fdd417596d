"""Training and scoring every trial of a grid, and ranking them.

Each corpus, model and score is named by a hash of all that went into it. So trials share what they
have in common, and a sweep that is run again, or with a longer list, does only what is new.
"""

import csv
import io
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from ..core.errors import HandfarmError, choices
from ..core.jobs import Progress, check_jobs, here, run_jobs, silent
from ..core.store import Place, is_litter, place
from ..core.version import fingerprint
from ..recognize.model import Model
from ..render.corpus import Corpus
from ..render.generate import generate, samples_in
from ..render.samples import SAMPLER
from ..render.shards import seal, unseal
from .evaluate import evaluate, read_truths
from .fit import train
from .grid import FIGURES, Grid, Trial, read_grid, shown

TABLE, BEST = "results.csv", "best.model"

_MARK = "handfarm-sweep-1"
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


def _stamp(folder: Path) -> str:
    """Changes whenever a file in the folder does."""
    files = sorted(name for name, _ in place(folder).files() if not is_litter(name))
    return _key([(name, joblib.hash((place(folder) / name).read())) for name in files])


def _claim(folder: Place) -> None:
    if (folder / _MARK).read() is None:
        if not all(is_litter(name) or name == _MARK for name, _ in folder.files()):
            raise HandfarmError(
                f"{folder}: this exists and is not a sweep that handfarm made. "
                "Choose another name, or move it away."
            )
        (folder / _MARK).write(b"handfarm sweep keeps its corpora, models and scores here.\n")


def _corpora(
    wanted: Sequence[Trial], folder: Place, jobs: int | None, progress: Progress
) -> list[Corpus]:
    """Each trial's corpus. Those that differ only in size are the starts of one."""
    names = [_key(t.recipe.to_dict(), t.seed, t.renderer, SAMPLER) for t in wanted]
    made: dict[str, Corpus] = {}
    for name, trial in sorted(zip(names, wanted, strict=True), key=lambda p: -p[1].samples):
        if name not in made:
            output = folder / f"corpora/{name}.zarr"
            made[name] = generate(
                trial.recipe, output, samples=max(trial.samples, samples_in(output)),
                seed=trial.seed, renderer=trial.renderer, jobs=jobs, progress=progress,
            )  # fmt: skip
    first = cache(Corpus.first)
    return [first(made[name], trial.samples) for name, trial in zip(names, wanted, strict=True)]


def _train(job: _Job, jobs: int | None = 1, progress: Progress = silent) -> None:
    try:
        model, work = str(job.model), str(job.work)
        train(job.corpus, model, **job.options, work=work, jobs=jobs, progress=progress)
    except HandfarmError as error:
        raise type(error)(f"trial {job.name}: {error}") from error


def _models(
    trials: list[Trial], corpora: list[Corpus], folder: Place, jobs: int | None, progress: Progress
) -> list[Place]:
    """Train what is missing: first one trial for each set of vectors, then all that share one."""
    finished, stamp = dict((folder / "models").files()), cache(_stamp)
    models: list[Place] = []
    leaders: dict[str, _Job] = {}
    followers, own = [], []
    for trial, corpus in zip(trials, corpora, strict=True):
        files = {key: stamp(v) for key, v in trial.options.items() if isinstance(v, Path)}
        made_of = corpus.digest, corpus.attributes["recipe"], trial.plan, files, fingerprint()
        name = f"{_key(made_of)}.model"
        models.append(folder / f"models/{name}")
        if name in finished:
            continue
        finished[name] = 0
        job = _Job(corpus, trial.options, models[-1], folder / "work", shown(trial.settings))
        vectors = _key(corpus.digest, trial.plan.stages.describing, trial.plan.views)
        if files:  # Only this machine can be relied on to have them.
            own.append(job)
        elif leaders.setdefault(vectors, job) is not job:
            followers.append(job)

    # A large one takes all the workers in turn. Small ones take one worker each.
    large = [job for job in leaders.values() if len(job.corpus) > _SERIAL_SAMPLES * len(leaders)]
    for job in large:
        _train(job, jobs, progress)
    for wave in [job for job in leaders.values() if job not in large], followers:
        tasks = [(job,) for job in wave]
        list(run_jobs(_train, tasks, jobs=jobs, stage="Training", progress=progress))
    for job in own:
        _train(job, jobs, progress)
    return models


def _score(model: Place, data: Corpus | Path, file: Place) -> None:
    figures = evaluate(str(model), data, jobs=1)
    file.write(seal({key: figures[key] for key in (*FIGURES, "errors") if key in figures}))


def _scores(
    models: list[Place], data: Corpus | Path, folder: Place, jobs: int | None, progress: Progress
) -> list[dict[str, Any]]:
    test = data.digest if isinstance(data, Corpus) else _stamp(data)
    files = {model: folder / f"scores/{_key(Path(str(model)).name, test)}.json" for model in models}
    tasks = [(model, data, file) for model, file in files.items() if unseal(file.read()) is None]
    jobs = jobs if isinstance(data, Corpus) else here(jobs)
    list(run_jobs(_score, tasks, jobs=jobs, stage="Scoring", progress=progress))
    return [unseal(files[model].read()) or {} for model in models]


def _ranked(results: list[Result], grid: Grid) -> list[Result]:
    """By the figure that the grid names, and then by the others in turn."""
    known = [figure for figure in FIGURES if figure in results[0].figures]
    if grid.rank is not None and grid.rank not in known:
        raise HandfarmError(f"these frames give no {grid.rank}. Rank by {choices(known)}.")
    order = known if grid.rank is None else [grid.rank, *known]
    return sorted(results, key=lambda one: [FIGURES[name] * one.figures[name] for name in order])


def table(results: Sequence[Result]) -> list[list[str]]:
    """A heading, and a row for each result."""
    rows: list[Mapping[str, Any]] = [
        {"rank": rank, **one.figures, **one.settings, "model": f"models/{Path(one.model).name}"}
        for rank, one in enumerate(results, 1)
    ]
    return [list(rows[0]), *([shown(value) for value in row.values()] for row in rows)]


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
    check_jobs(jobs)
    frames = grid.dataset if dataset is None else Path(dataset)
    real = {trial.options["real"] for trial in grid.trials if "real" in trial.options}
    for path in real | ({frames} if frames else set()):
        read_truths(path, grid.base.names)
    if frames and place(frames) in map(place, real):
        raise HandfarmError(f"{frames}: a trial trains on these frames. Score on other ones.")
    _claim(folder)

    wanted = list(grid.trials)
    if not frames:
        count = grid.test_samples or _TEST_SAMPLES_A_POSTURE * len(grid.base.names)
        unseen = replace(wanted[0], recipe=grid.base, samples=count, seed=_TEST_SEED)
        wanted.append(unseen)
    corpora = _corpora(wanted, folder, jobs, progress)
    data = frames.absolute() if frames else corpora.pop()
    models = _models(grid.trials, corpora, folder, jobs, progress)
    scores = _scores(models, data, folder, jobs, progress)
    for error in scores[0].get("errors", ()):
        _log.warning("counted as a miss in every trial: %s", error)

    results = [
        Result(trial.settings, {name: score[name] for name in FIGURES if name in score}, str(model))
        for trial, score, model in zip(grid.trials, scores, models, strict=True)
    ]
    results, text = _ranked(results, grid), io.StringIO()
    csv.writer(text).writerows([map(_as_text, row) for row in table(results)])
    Model.load(results[0].model).save(str(folder / BEST))
    (folder / TABLE).write(text.getvalue().encode())
    return results
