import asyncio
import datetime
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import cv2
import dask
import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Client, Future, get_worker
from distributed.comm.core import CommClosedError
from support import servers
from threadpoolctl import threadpool_info

from handfarm.core import version
from handfarm.core.errors import HandfarmError, UnreachableError
from handfarm.core.jobs.connection import connected
from handfarm.core.jobs.runner import Runner
from handfarm.core.scheduler import on_cluster
from handfarm.render.backends.gl import draw_with_gl
from handfarm.render.generate import generate
from handfarm.render.recipe import load_recipe
from handfarm.render.samples import Sampler

pytestmark = pytest.mark.slow

NO_RETRIES = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with (
        servers.scheduler(folder, env=NO_RETRIES) as scheduler,
        servers.worker(scheduler.address, folder, "--nworkers", 2),
    ):
        with Client(scheduler.address) as client:
            client.wait_for_workers(2, servers.PATIENCE_S)
        yield scheduler


@pytest.fixture
def empty(tmp_path):
    with servers.scheduler(tmp_path) as scheduler:
        yield scheduler


def run(function, tasks, **options):
    return Runner(**options).map(function, tasks, "Sums")


def test_results_come_in_order_from_workers_with_one_thread(farm):
    def task(number):
        time.sleep(0.2 * (number == 0))
        threads = {cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())}
        return number, threads, os.getpid()

    with on_cluster(farm.file):
        numbers, threads, processes = zip(*run(task, [(i,) for i in range(80)]), strict=True)
        assert list(run(os.getpid, [()], jobs=1)) == [os.getpid()]
    assert numbers == tuple(range(80)) and set.union(*threads) == {1}
    assert os.getpid() not in processes
    assert list(run(os.getpid, [()])) == [os.getpid()]


def test_a_worker_that_loses_the_store_is_left_out_unless_all_do(farm, caplog):
    def task(number, everyone):
        if everyone or get_worker().address == unlucky:
            raise UnreachableError("s3://hands/c: cannot reach the store")
        return number

    with Client(farm.address) as client:
        unlucky = min(client.nthreads())
    with on_cluster(farm.address), pytest.raises(HandfarmError, match="cannot reach the store"):
        list(run(task, [(0, True)]))
    with on_cluster(farm.address):
        assert list(run(task, [(i, False) for i in range(60)])) == list(range(60))
    assert "Going on without" in caplog.text


def test_a_worker_without_the_output_folder_is_named(farm, tmp_path):
    def vanish(stage, done, total):
        shutil.rmtree(tmp_path / "corpus")

    cause = r"worker at tcp.*corpus: the output folder is not there"
    with on_cluster(farm.address), pytest.raises(HandfarmError, match=cause):
        generate("free", tmp_path / "corpus", samples=2, progress=vanish)
    assert not (tmp_path / "corpus").exists()


def test_stopping_ends_the_workers_tasks_even_a_long_one(farm, tmp_path):
    def long(name):
        try:
            for _ in Runner(1).map(time.sleep, [(0.05,)] * 10**5, ""):
                (tmp_path / f"{name}.began").touch()
        finally:
            (tmp_path / f"{name}.ended").touch()

    def task(name):
        return long(name) if name else None

    with on_cluster(farm.address):
        results = run(task, [(i,) for i in range(30)])
        next(results)
        servers.until(lambda: any(tmp_path.glob("*.began")))
        results.close()
    with Client(farm.address) as client:
        busy = lambda dask_worker: dask_worker.state.executing_count  # noqa: E731
        servers.until(lambda: not any(client.run(busy).values()))
    assert 1 <= len(list(tmp_path.glob("*.ended"))) <= 6


def test_a_worker_whose_memory_is_nearly_full_goes_on(farm):
    def task(full):
        worker = get_worker()
        memory = worker.memory_manager
        memory.memory_limit = psutil.Process().memory_info().rss * (1.1 if full else 100)
        check = memory.memory_monitor(worker)
        asyncio.run_coroutine_threadsafe(check, worker.loop.asyncio_loop).result()
        return worker.status.name

    with on_cluster(farm.address):
        assert set(run(task, [(True,)] * 2)) == {"running"}
        assert set(run(task, [(False,)] * 8)) == {"running"}


def test_a_result_that_cannot_be_fetched_is_an_error_and_no_hang(farm, monkeypatch):
    async def cut(*_):
        raise CommClosedError

    monkeypatch.setattr(Future, "result", cut)
    with on_cluster(farm.address), pytest.raises(HandfarmError, match="stopped answering"):
        list(run(abs, [(1,)]))


def test_a_task_may_kill_its_worker_once_but_not_always(farm, tmp_path):
    def task(always):
        if always or not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), 9)
        return "lived"

    with on_cluster(farm.address):
        assert list(run(task, [(False,)])) == ["lived"]
        with pytest.raises(HandfarmError, match=r"Sums: workers died 2 times .* memory"):
            list(run(task, [(True,)]))


def test_with_no_workers_it_says_so_and_waits_then_a_wrong_one_is_named(empty, tmp_path, caplog):
    with on_cluster(empty.address, 0.1), pytest.raises(HandfarmError, match=r"joined in 0\.1 s"):
        list(run(abs, [(1,)]))
    caplog.clear()

    other = tmp_path / "other/handfarm/core"
    shutil.copytree(Path(version.__file__).parent, other)
    (other.parent / "__init__.py").touch()
    text = (other / "version.py").read_text()
    (other / "version.py").write_text(text.replace(version.RELEASE, "0.0.7"))

    def latecomer():
        servers.until(lambda: "has no workers. Waiting up to 1800 s" in caplog.text)
        env = {"PYTHONPATH": str(tmp_path / "other")}
        stack.enter_context(servers.worker(empty.address, tmp_path, "--no-nanny", env=env))

    with ExitStack() as stack, on_cluster(empty.address):
        threading.Thread(target=latecomer).start()
        with pytest.raises(HandfarmError, match=r"worker at tcp.* has handfarm 0\.0\.7"):
            list(run(abs, [(1,)]))


def test_every_thread_of_a_large_worker_gets_a_task(empty, tmp_path):
    def meet(number):
        (tmp_path / f"{number}.came").touch()
        deadline = time.monotonic() + patience_s
        while (count := len(list(tmp_path.glob("*.came")))) < 20 and time.monotonic() < deadline:
            time.sleep(0.05)
        return count

    patience_s = servers.PATIENCE_S
    with (
        servers.worker(empty.address, tmp_path, "--no-nanny", "--nthreads", 20),
        on_cluster(empty.address),
    ):
        assert set(run(meet, [(i,) for i in range(20)])) == {20}


def test_a_scheduler_that_is_absent_or_dies_is_named(empty, tmp_path, caplog):
    def kill_while_it_is_awaited():
        servers.until(lambda: "has no workers" in caplog.text)
        empty.kill()

    with (
        connected(empty.address, servers.PATIENCE_S, connect_s=5, answer_s=2),
        pytest.raises(HandfarmError, match="stopped answering"),
    ):
        threading.Thread(target=kill_while_it_is_awaited).start()
        list(run(abs, [(1,)]))
    causes = {empty.address: "cannot reach", tmp_path / "no.json": "scheduler file"}
    for name, cause in (causes | {servers.LOOPBACK: "missing port", " ": "empty"}).items():
        with pytest.raises(HandfarmError, match=cause), connected(name, 0, connect_s=0.3):
            pass


def certificate(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=tests"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    file.write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return str(file)


def test_tls_follows_dasks_configuration(tmp_path):
    pem = certificate(tmp_path / "farm.pem")
    tls = "--tls-ca-file", pem, "--tls-cert", pem, "--protocol", "tls"
    settings = {"distributed.comm.tls.ca-file": pem, "distributed.comm.tls.client.cert": pem}
    with (
        servers.scheduler(tmp_path, *tls) as scheduler,
        servers.worker(scheduler.address, tmp_path, "--no-nanny", *tls),
    ):
        with dask.config.set(settings), on_cluster(scheduler.file):
            (address,) = run(lambda: get_worker().address, [()])
        assert address.startswith("tls://")
        with pytest.raises(HandfarmError, match="TLS"), connected(scheduler.file, 0, connect_s=1):
            pass


def test_pyrender_draws_for_a_worker_with_several_threads():
    sampler = Sampler(load_recipe("asl"), renderer=draw_with_gl)
    expected = sampler.draw([0]).depth
    with ThreadPoolExecutor(2) as threads:
        assert all((made.depth == expected).all() for made in threads.map(sampler.draw, [[0], [0]]))
