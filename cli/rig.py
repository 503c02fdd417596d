"""The `rig` commands."""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from ..core.errors import choices
from ..rig.defaults import FRAMES, HOLD_S, READY_S
from . import optics
from .arguments import DepthUnit, Json, ModelFile, Output, Seed
from .output import say
from .sources import Mirrored, Pitch, Range, Rotation, Topic

if TYPE_CHECKING:
    from ..rig.deployment import Verified
    from ..rig.sources.options import SourceOptions

app = typer.Typer(help="Calibrate a capture rig, deploy a model to it and run it.")

SOURCES = (
    "A folder of frames, a ROS or RealSense bag, an Azure Kinect .mkv, a striped video, a RIG "
    "file, your camera's .py file, realsense[:SERIAL], sim:TEXT, a .jsonl joint stream, or - for "
    "one on standard input."
)
Source = Annotated[str, typer.Argument(help=SOURCES)]
RigFolder = Annotated[Path, typer.Argument(help="The rig's folder.")]


def _source_options(
    camera: Annotated[
        Path | None,
        typer.Option(help="The camera file. [default: the nearest camera.json]"),
    ] = None,
    depth_unit: DepthUnit = None,
    rig: Annotated[
        Path | None,
        typer.Option(help="The RIG file of a striped recording. [default: rig.json beside it]"),
    ] = None,
    device: Annotated[
        str, typer.Option(help="The camera of a RIG file: a number or a path.")
    ] = "0",
    exposure: Annotated[
        float | None,
        typer.Option(help="That camera's exposure, in its driver's unit. [default: automatic]"),
    ] = None,
    display: Annotated[
        int | None, typer.Option(help="The display of a RIG file's projector. [default: the last]")
    ] = None,
    project: Annotated[
        bool, typer.Option(help="Show the RIG file's pattern on its projector.")
    ] = True,
    colour: Annotated[
        bool,
        typer.Option(
            "--colour", help="Alternate stripes with white light, for colour. It flickers."
        ),
    ] = False,
    seed: Seed = 0,
    topic: Topic = None,
    rotation: Rotation = None,
    pitch: Pitch = None,
    mirrored: Mirrored = None,
    along_ray: Range = None,
) -> "SourceOptions":
    from ..rig.sources.options import SourceOptions

    return SourceOptions(
        camera=camera,
        depth_unit_mm=depth_unit,
        rig=rig,
        device=device,
        exposure=exposure,
        display=display,
        project=project,
        colour=colour,
        seed=seed,
        topic=topic,
        rotation=rotation,
        pitch=pitch,
        mirrored=mirrored,
        range=along_ray,
    )


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer shares no options, so those of `_source_options` take the place of the last one."""
    shared = signature(_source_options).parameters

    @wraps(command, assigned=("__name__", "__doc__"))
    def whole(**given: Any) -> None:
        options = _source_options(**{name: given.pop(name) for name in shared})
        command(**given, options=options)

    *own, _ = signature(command).parameters.values()
    vars(whole)["__signature__"] = Signature([*own, *shared.values()])
    return whole


def keep_camera_code_off_output(source: str) -> TextIO:
    """Gives standard output. What a camera's .py file prints goes with the errors."""
    out = sys.stdout
    if Path(source).suffix.lower() == ".py":
        sys.stdout = sys.stderr  # For good: a camera's code may print until the process ends.
    return out


def _named_postures(postures: str) -> tuple[list[str], dict[str, Any] | None]:
    """The names and the recipe that --postures stands for."""
    from ..recognize.model import Model, is_model
    from ..render.recipe import BUILT_IN, load_recipe

    path = Path(postures)
    if path.suffix.lower() == ".model" or (path.is_file() and is_model(path)):
        model = Model.load(postures)
        return model.postures, model.provenance.get("recipe")
    if path.suffix.lower() == ".toml" or postures.strip().casefold() in BUILT_IN:
        recipe = load_recipe(postures)
        return recipe.names, recipe.to_dict()
    return [name.strip() for name in postures.split(",")], None


@with_source_options
def record(
    source: Source,
    output: Output,
    postures: Annotated[
        str | None,
        typer.Option(help="A recipe, a model, or comma-separated names. [default: everyday]"),
    ] = None,
    frames: Annotated[int, typer.Option(help="Frames to take of each posture.")] = FRAMES,
    ready: Annotated[float, typer.Option(help="Seconds in which to form each posture.")] = READY_S,
    *,
    options: "SourceOptions",
) -> None:
    """Record a dataset: prompt for each posture and save its frames."""
    from ..rig.record import NONE, record
    from ..rig.sources.options import is_simulated

    names, recipe = list[str](), None
    if postures or not is_simulated(source):
        names, recipe = _named_postures(postures or "everyday")
    counts = record(
        source, output, names, frames=frames, ready_s=ready, recipe=recipe, options=options, say=say
    )
    added = ", ".join(f"{count} of {name}" for name, count in counts.items())
    print(f"{output}: added {sum(counts.values())} frames{added and f' ({added})'}")
    for name in (name for name in names if recipe is None and name in counts and name != NONE):
        say(
            "note",
            f'if your recipe has no "{name}" yet, add the table that this prints: '
            f"handfarm teach {shlex.quote(str(output / name))} --name {shlex.quote(name)}",
        )


def _report(rigdir: Path, verified: "Verified") -> None:
    count, misread = len(verified.model.postures), verified.misread
    if misread:
        say("warning", f"the model misreads its self-test frame of {choices(misread, 'and')}.")
    print(f"{rigdir}: {count} postures, {count - len(misread)} self-test frames read correctly")


def deploy(model: ModelFile, rigdir: RigFolder) -> None:
    """Verify a model and make it the rig's current one.

    The folder's control.toml goes with it, and a running loop takes both up.
    """
    from ..rig.deployment import deploy

    _report(rigdir, deploy(model, rigdir))


def rollback(rigdir: RigFolder) -> None:
    """Go back to the rig's previous model and its settings."""
    from ..rig.deployment import rollback

    _report(rigdir, rollback(rigdir))


@with_source_options
def run(
    model: Annotated[str, typer.Argument(help="A model file, or a rig's folder.")],
    source: Source,
    as_json: Json = False,
    view: Annotated[bool, typer.Option("--view", help="Serve a live page on 127.0.0.1.")] = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the event stream for web apps on 127.0.0.1.")
    ] = False,
    port: Annotated[
        int, typer.Option(help="The port of the page and the stream. 0 takes a free one.")
    ] = 0,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(help="A web app that may read the stream, such as http://localhost:8000."),
    ] = None,
    osc: Annotated[
        str | None, typer.Option(help="Send OSC messages to this PORT or HOST:PORT.")
    ] = None,
    control: Annotated[
        Path | None,
        typer.Option(help="A settings file to try. [default: the one deployed with the model]"),
    ] = None,
    hands: Annotated[
        bool, typer.Option("--hands", help="Also print each frame's smoothed hands, as JSON.")
    ] = False,
    hold: Annotated[float, typer.Option(help="Seconds for which a posture must show.")] = HOLD_S,
    *,
    options: "SourceOptions",
) -> None:
    """Turn frames into the starts and ends of postures."""
    from ..rig.events import Event
    from ..rig.loop import Step, run
    from ..rig.outputs.chosen import Outputs

    def on_event(event: Event) -> None:
        outputs.send(event)  # First, so that listeners get their ends if the pipe has closed.
        print(json.dumps(event.to_json()) if as_json or hands else event, file=out, flush=True)

    def on_step(step: Step) -> None:
        if hands:
            print(json.dumps(step.to_json()), file=out, flush=True)
        outputs.show(step)

    out = keep_camera_code_off_output(source)
    with ExitStack() as stack:
        outputs = Outputs(
            stack, say, view=view, serve=serve or bool(allow_origin), port=port,
            allow_origin=allow_origin or (), osc=osc, name=model,
        )  # fmt: skip
        done = run(
            model, source, on_event, on_step=on_step, options=options, hold_s=hold,
            control=control, say=outputs.say,
        )  # fmt: skip
    if done.rate:
        say("done", f"{done.frames} frames, {done.rate:.0f} per second.")
    raise typer.Exit(int(done.damaged > 0))


_COMMANDS: tuple[Callable[..., None], ...] = (*optics.COMMANDS, record, deploy, rollback, run)
for command in _COMMANDS:
    app.command()(command)
