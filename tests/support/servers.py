"""Real S3 servers, Dask processes and handfarm commands, for tests and benchmarks."""

import itertools
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import psutil
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from .commands import MAIN

LOOPBACK, BUCKET = "127.0.0.1", "hands"
KEY, SECRET = "dummy-key-for-tests", "dummy-secret-for-tests"
PATIENCE_S = 300
TWO_POSTURES = '[postures.fist]\n[postures.one]\nindex = "straight"\n'


def handfarm(*arguments):
    """The command line, for `running`."""
    return [sys.executable, "-c", MAIN, *map(str, arguments)]


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def closed_port():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{held.getsockname()[1]}"


@contextmanager
def running(command, log, **options):
    """A process that ends with the block, as do its children."""
    with Path(log).open("ab") as file:
        process = subprocess.Popen(
            list(map(str, command)), stdout=file, stderr=file, process_group=0, **options
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()


def workers_of(process):
    """The processes that run tasks for a command or a Dask nanny."""
    workers = []
    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children():
            with suppress(psutil.Error):  # It may have ended.
                line = " ".join(child.cmdline())
                workers += [child] * ("LokyProcess" in line or "spawn_main" in line)
    return workers


def s3_environment(endpoint):
    """Settings that lead an S3 client to this endpoint and nowhere else."""
    return {
        "AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_SESSION_TOKEN": "",
        "AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }  # fmt: skip


def s3_client(endpoint):
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    return boto3.Session(KEY, SECRET).client(
        "s3", "us-east-1", endpoint_url=endpoint, config=config
    )


@contextmanager
def s3_server(folder, host=LOOPBACK):
    """SeaweedFS with one empty bucket. Gives the `s3_environment` for it."""
    identity = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    config = folder / "s3.json"
    config.write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {
        "dir": folder, "ip": LOOPBACK, "ip.bind": LOOPBACK, "s3.ip.bind": host, "s3.config": config,
        "s3.port.iceberg": 0, "master.telemetry": "false", "master.electionTimeout": "100ms",
        "master.heartbeatInterval": "20ms", "volume.max": 32, "volume.minFreeSpace": "100MiB",
        "s3.localSocket": "s3.sock", "filer.localSocket": "filer.sock",
    }  # fmt: skip
    endpoint = f"http://{host}:{ports['s3.port']}"
    weed = shutil.which("weed", path=Path(sys.executable).parent) or shutil.which("weed")
    assert weed, "SeaweedFS is missing. `make test` installs it from conda-forge."
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    def ready():
        assert server.poll() is None, (folder / "weed.log").read_text()
        with suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=BUCKET)
            return client.put_object(Bucket=BUCKET, Key="ready", Body=bytes(10_000))

    with running(command, folder / "weed.log", cwd=folder) as server:
        client = s3_client(endpoint)
        until(ready)
        yield s3_environment(endpoint)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The address of a bucket, to which this process's environment leads."""
    with (
        s3_server(tmp_path_factory.mktemp("s3")) as settings,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in settings.items():
            patch.setenv(name, value)
        yield f"s3://{BUCKET}"


@pytest.fixture(scope="module", params=["disk", pytest.param("s3", marks=pytest.mark.slow)])
def fresh(request, tmp_path_factory):
    """Makes the names of unused folders, on a disk and then in S3. It needs the fixture `s3`."""
    on_disk, numbers = request.param == "disk", itertools.count()
    root = tmp_path_factory.mktemp("store") if on_disk else request.getfixturevalue("s3")
    return lambda: f"{root}/grüß {next(numbers)}"


@contextmanager
def scheduler(folder, *options, host=LOOPBACK, env=None):
    """`dask scheduler`. Gives its process, with its `file` and `address`."""
    file = folder / "scheduler.json"
    command = [
        sys.executable, "-m", "dask", "scheduler", "--host", host, "--port", 0, "--no-dashboard",
        "--dashboard-address", f"{LOOPBACK}:0", "--scheduler-file", file, *options,
    ]  # fmt: skip

    def address():
        assert process.poll() is None, (folder / "scheduler.log").read_text()
        with suppress(OSError, ValueError):
            return json.loads(file.read_text())["address"]

    with running(command, folder / "scheduler.log", env=os.environ | (env or {})) as process:
        process.file, process.address = file, until(address)
        yield process


def worker(address, folder, *options, host=LOOPBACK, env=None, prefix=()):
    """`dask worker`, by default one process of one thread."""
    command = [
        *prefix, sys.executable, "-m", "dask", "worker", address, "--host", host, "--nthreads", 1,
        "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0", "--local-directory", folder,
        *options,
    ]  # fmt: skip
    return running(command, folder / "worker.log", env=os.environ | (env or {}), cwd=folder)


def run_with_kills(command, log, kills, finished, nannies=(), seed=0):
    """Run a command to its end, SIGKILLing it or one of its workers at random moments.

    A kill comes once `finished()` has grown, so that it strikes work and not only start-up.
    Gives the victims: "driver" or "worker".
    """
    chance, victims, struck = random.Random(seed), [], set()
    while True:
        with running(command, log) as driver:
            while len(victims) < kills and driver.poll() is None:
                before = finished()
                until(lambda: finished() > before or driver.poll() is not None)  # noqa: B023
                time.sleep(chance.uniform(0, 0.05))
                workers = [one for parent in nannies or [driver] for one in workers_of(parent)]
                workers = [one for one in workers if one not in struck]  # It may be slow to die.
                if driver.poll() is not None:
                    break
                if workers and chance.random() < 0.6:
                    with suppress(psutil.NoSuchProcess):
                        (victim := chance.choice(workers)).kill()
                        struck.add(victim)
                        victims.append("worker")
                else:
                    driver.kill()
                    driver.wait()
                    victims.append("driver")
            if driver.wait(PATIENCE_S) != -9:
                assert driver.returncode == 0, Path(log).read_text()
                return victims
