"""Connecting to a Dask scheduler, with a one-line error if that fails."""

import asyncio
import json
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import HandfarmError, missing_extra
from .runner import active_cluster

try:
    import distributed
except ModuleNotFoundError as error:
    raise missing_extra("cluster", "a scheduler") from error

from .cluster import Cluster


def _address(scheduler: str, timeout_s: float) -> str:
    """A scheduler file may appear a moment after the job that starts its scheduler."""
    file, deadline = Path(scheduler), time.monotonic() + timeout_s
    if file.suffix.lower() != ".json" and not file.is_file():
        return scheduler
    while time.monotonic() < deadline:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads(file.read_bytes())["address"])
        time.sleep(0.2)
    raise HandfarmError(
        f"{file}: this is missing, or is not a scheduler file. "
        f"Start `dask scheduler --scheduler-file {file}`."
    )


async def _probe(address: str, timeout_s: float) -> None:
    """A `Client` that fails to start takes 20 s to close, and then prints a traceback."""
    dask: Any = distributed
    security = dask.Security().get_connection_args("client")
    await (await dask.comm.connect(address, timeout_s, **security)).close()


@contextmanager
def connected(
    scheduler: Any, wait_s: float, connect_s: float = 10, answer_s: float = 30
) -> Iterator[None]:
    """The block of `on_cluster`. The scheduler has `connect_s` at first, and `answer_s` later."""
    if not wait_s >= 0:
        raise HandfarmError(f"`wait_s=` is {wait_s:g}. Give the seconds to wait, 0 or more.")
    if isinstance(scheduler, str | Path):
        scheduler = _address(str(scheduler).strip(), connect_s)
    if not scheduler:  # Dask would start a cluster of its own.
        raise HandfarmError("`scheduler=` is empty. Give an address, such as tcp://10.0.0.1:8786.")
    name = getattr(scheduler, "scheduler_address", scheduler)
    try:
        if isinstance(scheduler, str):
            with ThreadPoolExecutor(1) as thread:  # A notebook's thread has an event loop already.
                thread.submit(asyncio.run, _probe(scheduler, connect_s)).result()
        client: Any = distributed.Client(  # type: ignore[no-untyped-call]
            scheduler, timeout=connect_s, set_as_default=False, name="handfarm"
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(re.sub("in <.*?>:", "", str(error.__cause__ or error)).split())
        raise HandfarmError(
            f"{name}: cannot reach the scheduler ({cause}). Check the address, that "
            "`dask scheduler` is running there, and Dask's TLS settings."
        ) from error
    token = active_cluster.set(Cluster(client, name, wait_s, answer_s))
    try:
        yield
    finally:
        active_cluster.reset(token)
        with suppress(OSError):
            client.close(timeout=connect_s)
