"""The commands that apply a model to files."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import HandfarmError
from .arguments import DepthUnit, Json, ModelFile, Output
from .output import say
from .sources import Mirrored, Pitch, Range, Rotation, Topic

CameraFile = Annotated[
    Path | None, typer.Option(help="The camera file. [default: the nearest camera.json]")
]
Edges = Annotated[bool, typer.Option("--edges", help="The input is 8-bit edge pictures.")]
Top = Annotated[int | None, typer.Option(help="List this many matches from an isosom model.")]
Known = Annotated[
    list[str] | None, typer.Option(help="Narrow the matches by an angle, as in index_mcp=30.")
]


def _degrees(known: list[str] | None) -> dict[str, float]:
    try:
        pairs = (pair.casefold().split("=") for pair in known or ())
        degrees = {name.strip(): float(value) for name, value in pairs}
    except ValueError:
        raise HandfarmError("--known takes an angle and its degrees, as in index_mcp=30.") from None
    if len(degrees) < len(known or ()):
        raise HandfarmError("--known names one angle twice. Give each once.")
    return degrees


def recognize(
    model: ModelFile,
    inputs: Annotated[
        list[Path], typer.Argument(help="Depth frames, folders, recordings or joint streams.")
    ],
    camera: CameraFile = None,
    depth_unit: DepthUnit = None,
    as_json: Json = False,
    overlay: Annotated[
        Path | None, typer.Option(help="Draw each frame and its hands into this folder.")
    ] = None,
    edges: Edges = False,
    top: Top = None,
    known: Known = None,
    topic: Topic = None,
    rotation: Rotation = None,
    pitch: Pitch = None,
    mirrored: Mirrored = None,
    along_ray: Range = None,
    jobs: Annotated[
        int | None, typer.Option(help="Threads to use. [default: one per core]")
    ] = None,
) -> None:
    """Find the hands in depth frames, or take them from joint streams, and name their postures."""
    from ..recognize.files import recognize_files
    from ..recognize.hints import RunWatch

    damaged, watch = False, RunWatch()
    for answer in recognize_files(
        model,
        inputs,
        camera=camera,
        depth_unit_mm=depth_unit,
        overlay=overlay,
        edges=edges,
        top=top,
        known=_degrees(known),
        topic=topic,
        rotation=rotation,
        pitch=pitch,
        mirrored=mirrored,
        range=along_ray,
        jobs=jobs,
    ):
        print(json.dumps(answer.to_json()) if as_json else answer, flush=True)
        if answer.warning:
            say("warning", answer.warning)
        if answer.error:
            damaged = True
            say("error", answer.error)
        elif answer.frame:
            watch.see(answer.frame, answer.hands)
    if watch.hint:
        say("warning", watch.hint)
    raise typer.Exit(int(damaged))


def draw_map(
    model: ModelFile,
    output: Output,
    below: Annotated[int | None, typer.Option(help="Draw the map below this unit.")] = None,
    query: Annotated[Path | None, typer.Option(help="Draw this frame beside its matches.")] = None,
    camera: CameraFile = None,
    depth_unit: DepthUnit = None,
    edges: Edges = False,
    top: Top = None,
    known: Known = None,
) -> None:
    """Draw an isosom model's map, or the matches of a query."""
    from ..train.isosom.pictures import draw_map, draw_query

    if query is None:
        if camera or depth_unit or edges or top is not None or known:
            raise HandfarmError("those options describe a query. Add --query FILE, or drop them.")
        draw_map(model, output, below=below)
    elif below is not None:
        raise HandfarmError("--below cannot go with --query. Drop one.")
    else:
        draw_query(
            model, query, output, camera=camera, depth_unit_mm=depth_unit, edges=edges, top=top,
            known=_degrees(known),
        )  # fmt: skip
    print(output)
