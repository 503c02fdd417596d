"""Signals to stop. Each acts as Ctrl-C does, so that the same clean-up runs."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
_CLEAN_UP_S = 5.0  # A closed terminal and `timeout` each send their signal twice.


@contextmanager
def signals_interrupt() -> Iterator[list[int]]:
    """Raise KeyboardInterrupt in the block at a signal to end, and yield a list of those caught.

    A signal that is ignored, as under `nohup`, or that the program handles itself, is left alone.
    """
    caught, quiet_until_s = list[int](), 0.0

    def interrupt(number: int, _: object) -> None:
        nonlocal quiet_until_s
        if time.monotonic() >= quiet_until_s:
            quiet_until_s = time.monotonic() + _CLEAN_UP_S
            caught.append(number)
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    taken = [s for s in _SIGNALS if is_main and signal.getsignal(s) is signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, interrupt)
        yield caught
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def deferring_interrupts() -> Iterator[None]:
    """Ctrl-C takes effect after the block. A mask is not enough, as any thread may take it."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and callable(handler := signal.getsignal(signal.SIGINT))):
        yield
        return
    caught = list[int]()
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def is_interrupt(error: BaseException | None) -> bool:
    """Within a numba kernel's call, Ctrl-C comes wrapped in SystemErrors."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Let Ctrl-C end the block. A signal that would end the program does so after the block."""
    with signals_interrupt() as caught:
        try:
            yield
        except BaseException as error:
            if not is_interrupt(error):
                raise
    for number in caught:
        signal.raise_signal(number)
