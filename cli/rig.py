"""The `rig` commands."""

import typer

from . import optics

app = typer.Typer(help="Calibrate a capture rig, deploy a model to it and run it.")

for command in optics.COMMANDS:
    app.command()(command)
