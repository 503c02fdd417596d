"""The command that checks a recipe."""

import json
from typing import Annotated

import typer

from ..core.errors import HandfarmError, choices
from .arguments import RECIPE, Json
from .output import progress_bars


def check(
    recipe: Annotated[str, typer.Argument(help=RECIPE)],
    as_json: Json = False,
    jobs: Annotated[int | None, typer.Option(help="Threads to use. [default: one a core]")] = None,
) -> None:
    """Find unreachable and confusable postures, and suggest changes."""
    from ..train.check.run import check

    with progress_bars() as progress:
        findings = check(recipe, jobs=jobs, progress=progress)
    print(json.dumps(findings.to_json()) if as_json else findings)
    if names := dict.fromkeys(f'"{one.posture}"' for one in findings.unreachable):
        raise HandfarmError(
            f"{recipe}: hands cannot form {choices(names)}, so `train` would refuse it. "
            "Make one of the changes listed."
        )
