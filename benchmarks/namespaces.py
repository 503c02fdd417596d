"""Workers that share only S3, and lose a link: sudo python benchmarks/namespaces.py

Three network namespaces stand for machines. The hub has the command, the scheduler and the store.
Each worker has one link, to the hub, and cannot see the command's folder. One link is cut during
`generate` and the other during `train`. It needs Linux, root and iproute2.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from distributed import Client

from handfarm.core.storage.places import place
from handfarm.render.corpus.reader import verify
from handfarm.render.generate import generate
from handfarm.train.fit import train

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import servers

HUB, SAMPLES = "10.77.0.1", 12_000


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


@contextmanager
def namespace(role: str) -> Iterator[str]:
    ip(f"netns add {(name := f'handfarm-{os.getpid()}-{role}')}")
    try:
        ip(f"-n {name} link set lo up")
        yield name
    finally:
        ip(f"netns delete {name}")


@contextmanager
def machine(number: int, scheduler: str, hidden: Path) -> Iterator[Any]:
    address = f"10.77.{number}.2"
    with namespace(str(number)) as name, tempfile.TemporaryDirectory() as own:
        ip(f"link add link{number} type veth peer name eth0 netns {name}")
        ip(f"link set link{number} up")
        ip(f"route add {address} dev link{number} src {HUB}")
        ip(f"-n {name} address add {address}/32 dev eth0")
        ip(f"-n {name} link set eth0 up")
        ip(f"-n {name} route add {HUB} dev eth0")
        inside = "ip", "netns", "exec", name, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"'
        with servers.worker(scheduler, Path(own), host=address, prefix=(*inside, hidden)) as worker:
            yield worker


def run_and_cut(link: int, growing: str, arguments: tuple[object, ...], folder: Path) -> None:
    log = folder / f"{arguments[0]}.log"
    with servers.running(servers.handfarm(*arguments), log) as command:
        servers.until(lambda: len(list(place(growing).files())) >= 4 or command.poll() is not None)
        assert command.poll() is None, log.read_text()
        ip(f"link set link{link} down")
        cut = time.monotonic()
        assert command.wait(servers.PATIENCE_S) == 0, log.read_text()
    print(f"{arguments[0]} finished {time.monotonic() - cut:.0f} s after link {link} was cut")


def on_the_hub(folder: Path) -> None:
    ip(f"address add {HUB}/32 dev lo")
    (recipe := folder / "two.toml").write_text(servers.TWO_POSTURES)
    corpus, model, work = (f"s3://{servers.BUCKET}/{name}" for name in ("corpus", "model", "work"))
    with ExitStack() as stack:
        os.environ.update(stack.enter_context(servers.s3_server(folder, HUB)))
        scheduler = stack.enter_context(servers.scheduler(folder, host=HUB)).address
        client, dask = stack.enter_context(Client(scheduler)), ("--scheduler", scheduler)
        for number in 1, 2:
            stack.enter_context(machine(number, scheduler, folder))
        client.wait_for_workers(2, servers.PATIENCE_S)
        assert not any(client.run(recipe.exists).values())

        making = "generate", recipe, "-o", corpus, "--samples", SAMPLES, *dask
        run_and_cut(1, f"{corpus}/depth/receipts", making, folder)
        stack.enter_context(machine(3, scheduler, folder))
        client.wait_for_workers(2, servers.PATIENCE_S)
        run_and_cut(2, work, ("train", corpus, "-o", model, "--work", work, *dask), folder)

        local = generate(recipe, folder / "local", samples=SAMPLES)
        print("the same digest as a local run:", verify(corpus).digest == local.digest)
        print("the same model, byte for byte:", place(model).read() == train(local).to_bytes())


if __name__ == "__main__":
    if sys.argv[1:] == ["hub"]:
        with tempfile.TemporaryDirectory() as scratch:
            on_the_hub(Path(scratch))
    else:
        with namespace("hub") as hub:
            command = ["ip", "netns", "exec", hub, sys.executable, __file__, "hub"]
            sys.exit(subprocess.run(command).returncode)
