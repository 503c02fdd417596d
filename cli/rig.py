"""The `rig` commands."""

import json
import signal
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import choices
from . import optics
from .arguments import Json, ModelFile, Output, Seed
from .output import say

if TYPE_CHECKING:
    from ..rig.deployment import Verified

app = typer.Typer(help="Calibrate a capture rig, deploy a model to it and run it.")

_SOURCES = (
    "A folder of frames, a .bag or .db3 recording, a striped video, a RIG file, your camera's "
    ".py file, realsense[:SERIAL] or sim:TEXT."
)
Source = Annotated[str, typer.Argument(help=_SOURCES)]
RigFolder = Annotated[Path, typer.Argument(help="The rig's folder.")]
CameraFile = Annotated[
    Path | None, typer.Option(help="Of depth frames. [default: the nearest camera.json]")
]
DepthUnit = Annotated[float | None, typer.Option(help="Millimetres a depth unit.")]
RigFile = Annotated[
    Path | None, typer.Option(help="Of a striped recording. [default: rig.json beside it]")
]
Device = Annotated[str, typer.Option(help="The camera of a RIG file: a number or a path.")]
Exposure = Annotated[
    float | None, typer.Option(help="That camera's, in its driver's unit. [default: its choice]")
]
Display = Annotated[int | None, typer.Option(help="Its projector's display. [default: the last]")]
Project = Annotated[bool, typer.Option(help="Show its pattern, unless something else does.")]


def _named_postures(postures: str) -> tuple[list[str], dict[str, Any] | None]:
    """The names and the recipe that --postures stands for."""
    from ..recognize.model import Model, is_model
    from ..render.recipe import BUILT_IN, load_recipe

    path = Path(postures)
    if path.suffix.lower() == ".model" or (path.is_file() and is_model(path)):
        model = Model.load(path)
        return model.postures, model.provenance.get("recipe")
    if path.suffix.lower() == ".toml" or postures.strip().casefold() in BUILT_IN:
        recipe = load_recipe(postures)
        return recipe.names, recipe.to_dict()
    return [name.strip() for name in postures.split(",")], None


def record(
    source: Source,
    output: Output,
    postures: Annotated[
        str | None,
        typer.Option(help="A recipe, a model, or names with commas between. [default: everyday]"),
    ] = None,
    frames: Annotated[int, typer.Option(help="Frames a posture, from a camera.")] = 30,
    ready: Annotated[float, typer.Option(help="Seconds in which to form each posture.")] = 3.0,
    camera: CameraFile = None,
    depth_unit: DepthUnit = None,
    rig: RigFile = None,
    device: Device = "0",
    exposure: Exposure = None,
    display: Display = None,
    project: Project = True,
    seed: Seed = 0,
) -> None:
    """Be led through the postures, and write the frames as a dataset."""
    from ..rig.record import record
    from ..rig.sources.opening import Options, is_simulated

    names, recipe = list[str](), None
    if postures or not is_simulated(source):
        names, recipe = _named_postures(postures or "everyday")
    options = Options(camera, depth_unit, rig, device, exposure, display, project, seed)
    counts = record(
        source, output, names, frames=frames, ready_s=ready, recipe=recipe, options=options, say=say
    )
    added = ", ".join(f"{count} of {name}" for name, count in counts.items())
    print(f"{output}: added {sum(counts.values())} frames{added and f' ({added})'}")


def _report(rigdir: Path, verified: "Verified") -> None:
    count, misread = len(verified.model.postures), verified.misread
    if misread:
        say("warning", f"the model misreads its smoke frame of {choices(misread, 'and')}.")
    print(f"{rigdir}: {count} postures, {count - len(misread)} smoke frames read rightly")


def deploy(model: ModelFile, rigdir: RigFolder) -> None:
    """Verify a model and make it the rig's current one. A running loop takes it up."""
    from ..rig.deployment import deploy

    _report(rigdir, deploy(model, rigdir))


def rollback(rigdir: RigFolder) -> None:
    """Go back to the rig's previous model."""
    from ..rig.deployment import rollback

    _report(rigdir, rollback(rigdir))


def run(
    model: Annotated[Path, typer.Argument(help="A model file, or a rig's folder.")],
    source: Source,
    as_json: Json = False,
    view: Annotated[bool, typer.Option("--view", help="Serve a page on loopback.")] = False,
    port: Annotated[int, typer.Option(help="The page's. 0 takes a free one.")] = 0,
    hands: Annotated[
        bool, typer.Option("--hands", help="Also print each frame's steadied hands, as JSON.")
    ] = False,
    hold: Annotated[float, typer.Option(help="Seconds for which a posture must show.")] = 0.15,
    camera: CameraFile = None,
    depth_unit: DepthUnit = None,
    rig: RigFile = None,
    device: Device = "0",
    exposure: Exposure = None,
    display: Display = None,
    project: Project = True,
    seed: Seed = 0,
) -> None:
    """Turn frames into the starts and ends of postures."""
    from ..rig.events import Event
    from ..rig.loop import Step, run
    from ..rig.sources.opening import Options

    def on_event(event: Event) -> None:
        print(json.dumps(event.to_json()) if as_json or hands else event, flush=True)

    def on_step(step: Step) -> None:
        if hands:
            print(json.dumps(step.to_json()), flush=True)
        if page:
            page.show(step)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that postures still end.
    options, page = Options(camera, depth_unit, rig, device, exposure, display, project, seed), None
    with ExitStack() as stack:
        if view:
            from ..rig.view import View

            page = stack.enter_context(View(port, say))
        done = run(model, source, on_event, on_step=on_step, options=options, hold_s=hold, say=say)
    if done.frames:
        say("done", f"{done.frames} frames, {done.frames / done.seconds:.0f} a second.")
    raise typer.Exit(int(done.damaged > 0))


_COMMANDS: tuple[Callable[..., None], ...] = (*optics.COMMANDS, record, deploy, rollback, run)
for command in _COMMANDS:
    app.command()(command)
