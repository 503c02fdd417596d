"""The command that follows a recipe while it is edited."""

from typing import TYPE_CHECKING, Annotated

import typer

from .arguments import Jobs
from .output import say
from .rig import SOURCES, keep_camera_code_off_output, with_source_options

if TYPE_CHECKING:
    from ..rig.sources.options import SourceOptions


@with_source_options
def watch(
    recipe: Annotated[str, typer.Argument(help="The TOML file that you are editing.")],
    source: Annotated[str | None, typer.Argument(help=SOURCES)] = None,
    port: Annotated[int, typer.Option(help="The page's port. 0 takes a free one.")] = 0,
    jobs: Jobs = None,
    *,
    options: "SourceOptions",
) -> None:
    """Serve a page that draws, checks and trains a recipe each time you save it.

    The newest model reads SOURCE, if you give one. It runs until Ctrl-C.
    """
    from ..watch.run import watch

    out = keep_camera_code_off_output(source or "")
    watch(
        recipe, source, lambda event: print(event, file=out, flush=True), port=port, jobs=jobs,
        options=options, say=say,
    )  # fmt: skip
