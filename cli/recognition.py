"""The commands that apply a model to files."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .arguments import Json, ModelFile
from .output import say


def recognize(
    model: ModelFile,
    inputs: Annotated[list[Path], typer.Argument(help="Depth frames, or folders of them.")],
    camera: Annotated[Path | None, typer.Option(help="[default: the nearest camera.json]")] = None,
    depth_unit: Annotated[float | None, typer.Option(help="Millimetres a depth unit.")] = None,
    as_json: Json = False,
    overlay: Annotated[Path | None, typer.Option(help="A folder for pictures.")] = None,
) -> None:
    """Find the hands in depth frames and name their postures."""
    from ..core.frames import unit_hint
    from ..recognize.files import recognize_files

    damaged = hinted = False
    for answer in recognize_files(
        model, inputs, camera=camera, depth_unit_mm=depth_unit, overlay=overlay
    ):
        print(json.dumps(answer.to_json()) if as_json else answer, flush=True)
        if answer.error:
            damaged = True
            say("error", answer.error)
        elif answer.frame and not (answer.hands or hinted) and (hint := unit_hint(answer.frame)):
            hinted = True
            say("warning", hint)
    raise typer.Exit(int(damaged))
