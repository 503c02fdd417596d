"""The commands that learn from a few frames: what a posture is, or what is wrong with a camera."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .arguments import DepthUnit, Json, ModelFile
from .output import say
from .recognition import CameraFile
from .sources import Mirrored, Pitch, Range, Rotation, Topic


def teach(
    inputs: Annotated[
        list[Path], typer.Argument(help="Depth frames, folders, recordings or joint streams.")
    ],
    name: Annotated[str, typer.Option(help="The posture's name.")],
    camera: CameraFile = None,
    depth_unit: DepthUnit = None,
    topic: Topic = None,
    rotation: Rotation = None,
    pitch: Pitch = None,
    mirrored: Mirrored = None,
    along_ray: Range = None,
) -> None:
    """Describe the posture that a few frames show, as a table to append to a recipe."""
    from ..train.teach.run import teach

    taught = teach(
        inputs, name, camera=camera, depth_unit_mm=depth_unit, topic=topic, rotation=rotation,
        pitch=pitch, mirrored=mirrored, range=along_ray,
    )  # fmt: skip
    print(taught)


def diagnose(
    model: ModelFile,
    inputs: Annotated[list[Path], typer.Argument(help="Depth frames, folders or recordings.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the corrected camera file here.")
    ] = None,
    camera: CameraFile = None,
    depth_unit: DepthUnit = None,
    as_json: Json = False,
    topic: Topic = None,
    rotation: Rotation = None,
    pitch: Pitch = None,
    mirrored: Mirrored = None,
    along_ray: Range = None,
) -> None:
    """Tell from unlabelled frames whether a model will work with their camera, and if not, why."""
    from ..recognize.diagnose.run import diagnose

    found = diagnose(
        model, inputs, output, camera=camera, depth_unit_mm=depth_unit, topic=topic,
        rotation=rotation, pitch=pitch, mirrored=mirrored, range=along_ray,
    )  # fmt: skip
    print(json.dumps(found.to_json()) if as_json else found)
    if output:
        say("note", f"{output}: {'saved' if found.camera else 'there is no correction to save'}.")
