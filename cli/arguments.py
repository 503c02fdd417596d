"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

RECIPE = "A TOML file, or asl, asl-digits, dgs, everyday or free."
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write.")]
Jobs = Annotated[int | None, typer.Option(help="Processes to use. [default: one a core]")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(help="Every random draw derives from this.")]
ModelFile = Annotated[Path, typer.Argument(help="A file from `handfarm train`.")]
CorpusFolder = Annotated[Path, typer.Argument(help="A folder from `handfarm generate`.")]
