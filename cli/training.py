"""The commands that make and measure models."""

import json
import os
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Unpack

import typer

from ..core.errors import missing_extra
from ..core.jobs.progress import WAIT_S
from ..core.training_options import TrainOptions, option_table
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


def _with_training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the options of training in place of the command's `**options`."""
    *named, _ = signature(command).parameters.values()
    options = [
        Parameter(
            name, Parameter.KEYWORD_ONLY, default=None,
            annotation=Annotated[kind | None, typer.Option(help=text)],
        )
        for name, (kind, text) in option_table().items()
    ]  # fmt: skip
    command.__signature__ = Signature([*named, *options])  # type: ignore[attr-defined]
    return command


@_with_training_options
def train(
    source: Annotated[
        str, typer.Argument(help="A recipe, a corpus or, with --finder clusters, a dataset.")
    ],
    output: Destination,
    samples: Annotated[
        int | None, typer.Option(help="How many of a recipe to render. [default: 500 a posture]")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="A recipe's samples derive from this.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    wait: Wait = WAIT_S,
    work: WorkFolder = None,
    **options: Unpack[TrainOptions],
) -> None:
    """Fit a model to a recipe or a corpus."""
    # A recipe may be mostly cached, and then need no workers.
    needed = "train.fit" if os.path.isdir(source) else None  # noqa: PTH112  (Path's may raise)
    with farm(jobs, scheduler, wait, needed) as progress:
        from ..train.fit import train

        model = train(
            source, output, samples=samples, seed=seed, work=work, jobs=jobs, progress=progress,
            **options,
        )  # fmt: skip
    if model.postures:
        print(
            f"{output}: {len(model.postures)} postures from {model.provenance['samples']} samples"
        )
    if gestures := model.gestures:
        print(f"{output}: {len(gestures.names)} gestures from {model.provenance['clips']} clips")
    if roc := model.provenance.get("roc"):
        true = f"{roc['true_positives']:.1%} true and " if "true_positives" in roc else ""
        print(f"Rejection, cross-validated: {true}{roc['false_positives']:.1%} false positives")


def evaluate(
    model: ModelFile,
    data: Annotated[str, typer.Argument(help="A corpus, or a folder of labelled frames or clips.")],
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
                print(f"{name:15} {value}")
        by_name = figures.get("top1_by_posture", {}) | figures.get("right_by_gesture", {})
        for name, value in by_name.items():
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
