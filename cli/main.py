"""The commands. Each imports what it needs when it runs, so that the others start quickly."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

from ..core.errors import HandfarmError
from ..core.interrupts import is_interrupt, signals_interrupt
from ..core.version import RELEASE
from . import check, corpora, explaining, recognition, rig, sweeps, training, watch
from .output import keep_output_for_results, say, show_notes

_INTERRUPTED = 128 + signal.SIGINT  # as shells and typer report it

app = typer.Typer(
    help="Describe hand postures in a text file and get a recogniser for your depth camera.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"handfarm {RELEASE}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for command in (
    corpora.demo,
    corpora.preview,
    check.check,
    explaining.teach,
    watch.watch,
    corpora.generate,
    corpora.verify,
    corpora.export,
    training.train,
    recognition.recognize,
    explaining.diagnose,
    training.evaluate,
    sweeps.sweep,
    training.learn,
):
    # Given as `short_help`, a long summary is wrapped and not cut short.
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)
app.command("map")(recognition.draw_map)
app.add_typer(rig.app, name="rig")


def _run() -> int:
    """The exit status."""
    try:
        # On Windows, typer expands wildcards only in arguments that it reads itself.
        return app(None if sys.argv[1:] else ["--help"], standalone_mode=False) or 0
    except HandfarmError as error:
        for message in error.args:
            say("error", message)
        return 1
    except typer.TyperException as error:
        message = error.format_message()
        say("error", f"{message}{'.' * (message[-1] not in '.?')} See --help.")
        return 2
    except BaseException as error:
        if not is_interrupt(error):
            raise
        return _INTERRUPTED


def main() -> None:
    # Imports make a million objects that stay. The collector would go through them again and again,
    # and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    keep_output_for_results()
    show_notes()
    with signals_interrupt() as caught:
        status = _run()
    sys.exit(128 + caught[0] if caught and status == _INTERRUPTED else status)
