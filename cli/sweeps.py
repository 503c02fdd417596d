"""The command that compares settings."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..core.jobs.progress import WAIT_S
from .arguments import Destination, Jobs, Json, Scheduler, Wait
from .output import farm


def sweep(
    file: Annotated[Path, typer.Argument(help="A TOML file in which each list is an axis.")],
    output: Destination,
    dataset: Annotated[
        Path | None, typer.Option(help="Labelled frames to score on. [default: unseen renders]")
    ] = None,
    as_json: Json = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    wait: Wait = WAIT_S,
) -> None:
    """Train and rank a grid of recipe and training settings."""
    from ..core.storage.places import place
    from ..train.sweep.run import BEST, TABLE, sweep, table

    with farm(jobs, scheduler, wait) as progress:
        results = sweep(file, output, dataset=dataset, jobs=jobs, progress=progress)
    if as_json:
        print(json.dumps([result._asdict() for result in results]))
        return
    rows = [row[:-1] for row in table(results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print(f"The table is {place(output) / TABLE}, and the best model {place(output) / BEST}.")
