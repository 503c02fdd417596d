"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

RECIPE = "A TOML file, or a built-in recipe such as asl, everyday, motions or kiosk."
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write.")]
Jobs = Annotated[int | None, typer.Option(help="Processes to use. [default: one per core]")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(help="Every random draw derives from this.")]
ModelFile = Annotated[str, typer.Argument(help="A file from `handfarm train`, or s3://…")]
CorpusFolder = Annotated[str, typer.Argument(help="A folder from `handfarm generate`, or s3://…")]
Destination = Annotated[
    str, typer.Option("--output", "-o", help="Where to write: a path or s3://…")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", "--scheduler-file", help="A Dask scheduler's address or file."),
]
Wait = Annotated[float, typer.Option(help="Seconds to wait while the cluster has no workers.")]
WorkFolder = Annotated[
    str | None, typer.Option(help="A folder that caches finished tasks. Workers must reach it.")
]
DepthUnit = Annotated[float | None, typer.Option(help="Millimetres per depth unit.")]
