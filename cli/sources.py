"""Options that describe a source of frames, which `recognize` and the `rig` commands share."""

from typing import Annotated

import typer

Topic = Annotated[str | None, typer.Option(help="The depth topic of a ROS bag that has several.")]
Rotation = Annotated[
    int | None, typer.Option(help="Degrees clockwise that turn the image upright: 90, 180 or 270.")
]
Pitch = Annotated[
    float | None, typer.Option(help="Degrees by which the camera looks down; negative for up.")
]
Mirrored = Annotated[bool | None, typer.Option(help="The camera mirrors its image.")]
Range = Annotated[
    bool | None,
    typer.Option("--range/--no-range", help="Readings are distances along the ray, not z."),
]
