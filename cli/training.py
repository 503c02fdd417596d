"""The commands that make and measure models."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import missing_extra
from ..core.jobs.progress import WAIT_S
from .arguments import (
    RECIPE,
    DepthUnit,
    Destination,
    Jobs,
    Json,
    ModelFile,
    Output,
    Scheduler,
    Seed,
    Wait,
    WorkFolder,
)
from .output import farm, progress_bars, say


def train(
    corpus: Annotated[str, typer.Argument(help="A corpus or, with --finder clusters, a dataset.")],
    output: Destination,
    method: Annotated[str, typer.Option(help="The index: eigenspace or isosom.")] = "eigenspace",
    descriptor: Annotated[
        str | None, typer.Option(help="learned (the default), pixels, shape-context or fourier.")
    ] = None,
    finder: Annotated[
        str | None, typer.Option(help="network (the default), or clusters, which needs none.")
    ] = None,
    pca: Annotated[
        str | None, typer.Option(help="Pixels of clusters: a enriches, b does not, c compensates.")
    ] = None,
    size: Annotated[int | None, typer.Option(help="Pixels a side, or Fourier harmonics.")] = None,
    components: Annotated[int | None, typer.Option(help="How many eigenvectors.")] = None,
    views: Annotated[int | None, typer.Option(help="With --pca a: 81, 405 or 2025.")] = None,
    real: Annotated[Path | None, typer.Option(help="A dataset of your own to mix in.")] = None,
    networks: Annotated[Path | None, typer.Option(help="A folder from `handfarm learn`.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    wait: Wait = WAIT_S,
    work: WorkFolder = None,
) -> None:
    """Fit a model to a corpus."""
    with farm(jobs, scheduler, wait, "train.fit") as progress:
        from ..train.fit import train

        model = train(
            corpus, output, method=method, descriptor=descriptor, finder=finder, pca=pca, size=size,
            components=components, views=views, real=real, networks=networks, work=work,
            jobs=jobs, progress=progress,
        )  # fmt: skip
    print(f"{output}: {len(model.postures)} postures from {model.provenance['samples']} samples")
    if roc := model.provenance.get("roc"):
        true = f"{roc['true_positives']:.1%} true and " if "true_positives" in roc else ""
        print(f"Rejection, cross-validated: {true}{roc['false_positives']:.1%} false positives")


def evaluate(
    model: ModelFile,
    data: Annotated[str, typer.Argument(help="A corpus, or a dataset of labelled frames.")],
    depth_unit: DepthUnit = None,
    as_json: Json = False,
    report: Annotated[str | None, typer.Option(help="Also write an HTML page.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    wait: Wait = WAIT_S,
    work: WorkFolder = None,
) -> None:
    """Measure a model on a corpus or on labelled frames."""
    from ..train.evaluate.run import evaluate

    with farm(jobs, scheduler, wait) as progress:
        figures = evaluate(
            model, data, depth_unit_mm=depth_unit, report=report, work=work, jobs=jobs,
            progress=progress,
        )  # fmt: skip
    if as_json:
        print(json.dumps(figures))
    else:
        for name, value in figures.items():
            if isinstance(value, int | float):
                print(f"{name:16}{value}")
        for name, value in figures.get("top1_by_posture", {}).items():
            print(f"  {name:13} {value:.2f}")
        if "roc" in figures:
            print("threshold  true positives  false positives")
        for point in figures.get("roc", ()):
            print("{threshold:<11.2f}{true_positives:<16.4f}{false_positives:.4f}".format(**point))
    for error in figures.get("errors", ()):
        say("error", error)
    raise typer.Exit(int("errors" in figures))


def learn(
    output: Output,
    recipe: Annotated[str, typer.Option(help=RECIPE)] = "free",
    minutes: Annotated[float, typer.Option(help="How long to train.")] = 20.0,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start a new folder from random weights.")
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Tune the networks on new renders, or go on. Needs the extra `learn`."""
    try:
        from ..train.learn.run import learn
    except ModuleNotFoundError as error:
        raise missing_extra("learn", "`handfarm learn`") from error

    with progress_bars() as progress:
        record = learn(
            output,
            recipe,
            minutes=minutes,
            from_scratch=from_scratch,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
    error_mm = record["stages"][-1]["joint_mm"]
    print(f"{output}: joints within {error_mm} mm on renders. Use it with `train --networks`.")
