"""Printing: results on standard output, progress and errors on standard error."""

import io
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

from ..core.errors import HandfarmError, as_flags
from ..core.jobs.progress import Progress

_LINE_EVERY_S = 10.0  # where there is no terminal, as in a batch job's log


def say(kind: str, message: str) -> None:
    """One line on standard error. Control characters in a user's text stay text."""
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in as_flags(message))
    with suppress(OSError, AttributeError):  # With nowhere to say it, the work still goes on.
        sys.stderr.write(f"{kind}: {line}\n")


class _Results(io.TextIOWrapper):
    """Standard output, on which a failed write is a one-line error."""

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())  # So it fails only once.
            if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has closed it.
                sys.exit(1)
            raise HandfarmError(
                f"cannot write to standard output ({error.strerror}). Make room, or redirect it."
            ) from error

    def write(self, text: str) -> int:
        with self._explained():
            return super().write(text)

    def flush(self) -> None:
        with self._explained():
            super().flush()


def keep_output_for_results() -> None:
    """Only `sys.stdout` leads to standard output. What drivers write there goes with the errors."""
    with suppress(OSError, AttributeError):  # It is closed, or is a program's own object.
        old, number = sys.stdout, sys.stdout.fileno()
        old.flush()
        sys.stdout = _Results(
            os.fdopen(os.dup(number), "wb"),
            old.encoding,
            "backslashreplace",  # A name may not fit the terminal's encoding.
            line_buffering=True,
        )
        os.dup2(sys.stderr.fileno(), number)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say("warning" if record.levelno >= logging.WARNING else "note", record.getMessage())


def show_notes() -> None:
    """Print what the library logs, as `say` does."""
    log = logging.getLogger("handfarm")
    log.setLevel(logging.INFO)
    log.addHandler(_Notes())


def pace(done: int, total: int, rate: float | None) -> str:
    """Such as "2,048 of 48,000, 3,100/s, 0:00:15 left"."""
    text = f"{done:,} of {total:,}"
    if rate:
        text += f", {rate:,.0f}/s" if rate >= 100 else f", {rate:.3g}/s"
        if done < total:
            text += f", {timedelta(seconds=round((total - done) / rate))} left"
    return text


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage. Nothing is drawn until a stage begins."""
    from rich.console import Console
    from rich.progress import BarColumn, TaskID, TaskProgressColumn, TimeElapsedColumn
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), "{task.fields[pace]}"
    bars = Bars(
        "{task.description}", *columns, console=console, redirect_stdout=False,
        refresh_per_second=4, speed_estimate_period=120, disable=not console.is_terminal,
    )  # fmt: skip
    tasks: dict[str, TaskID] = {}
    printed = time.monotonic()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal printed
        if stage not in tasks:
            bars.start()
            tasks[stage] = bars.add_task(stage, total=total, pace="")
        elif not done:
            bars.reset(tasks[stage], total=total)
        bars.update(tasks[stage], completed=done, total=total)
        task = bars.tasks[tasks[stage]]
        # The recent rate, since workers come and go; at the end, that of the whole stage.
        rate = task.speed if done < total else done / max(task.elapsed or 0, 1e-3)
        bars.update(task.id, pace=(text := pace(done, total, rate)))
        if bars.disable and (done == total or time.monotonic() > printed + _LINE_EVERY_S):
            printed = time.monotonic()
            say(stage, text)

    try:
        yield report
    finally:
        if tasks:
            bars.stop()


@contextmanager
def farm(
    jobs: int | None, scheduler: str | None, wait: float, module: str | None = None
) -> Iterator[Progress]:
    """What a long command runs inside: its progress bars and its workers.

    Those start at once if `module` names the part of handfarm that they are sure to need.
    """
    from ..core.jobs.pool import stop_workers
    from ..core.jobs.runner import Runner
    from ..core.jobs.worker import load
    from ..core.scheduler import on_cluster

    with ExitStack() as stack:
        progress = stack.enter_context(progress_bars())
        stack.callback(stop_workers)
        if scheduler is not None:
            if jobs is not None:
                raise HandfarmError("--jobs cannot go with --scheduler. Drop one.")
            connection = on_cluster(scheduler, wait)
            # Dask logs a traceback for each fault that is then put in one line.
            for name in ("distributed", "distributed.client"):  # Each has a level of its own.
                logging.getLogger(name).setLevel(logging.CRITICAL)
            stack.enter_context(connection)
        if module is not None:
            Runner(jobs).preload(f"handfarm.{module}")
            load(f"handfarm.{module}")
        yield progress
