"""Using a Dask cluster. This module can be imported where Dask is not installed."""

from contextlib import AbstractContextManager
from typing import Any

from .jobs.progress import WAIT_S


def on_cluster(scheduler: Any, wait_s: float = WAIT_S) -> AbstractContextManager[None]:
    """Inside this block, whatever is not given a number of `jobs` runs on a Dask cluster.

    `scheduler` is an address, a scheduler file, or a cluster such as `SLURMCluster`. TLS follows
    Dask's configuration. Whenever there is no worker, work waits up to `wait_s` seconds for one.
    """
    from .jobs.connection import connected

    return connected(scheduler, wait_s)
