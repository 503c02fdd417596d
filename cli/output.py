"""Printing: results on standard output, progress and errors on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from ..core.jobs import Progress


def say(kind: str, message: str) -> None:
    """One line on standard error. Control characters in a user's text stay text."""
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    print(f"{kind}: {line}", file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage. Nothing is drawn until a stage begins."""
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bars = Bars(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4)
    tasks: dict[str, TaskID] = {}

    def report(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            bars.start()
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done, total=total)

    try:
        yield report
    finally:
        if tasks:
            bars.stop()
