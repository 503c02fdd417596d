import errno
import os
import pickle
import subprocess
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import servers

from handfarm.core.errors import HandfarmError, UnreachableError
from handfarm.core.scheduler import on_cluster
from handfarm.core.storage.files import fetched, replacing
from handfarm.core.storage.places import place
from handfarm.recognize.model import Model
from handfarm.render.corpus.reader import verify
from handfarm.render.generate import generate
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train
from handfarm.train.sweep.run import sweep

ONE_TRIAL = 'recipe = "two.toml"\nsamples = 40\nscore.samples = 4\n'
s3, fresh = servers.s3, servers.fresh


NAMES = st.sampled_from(["a", "a b", "ab", "d/x", "d/e/ü+%", "d.y"])
STEPS = st.tuples(st.sampled_from(["write", "create", "delete"]), NAMES, st.binary(max_size=9))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_a_folder_behaves_as_a_dictionary(fresh, steps):
    folder, expected = place(fresh()), {}
    for verb, name, content in steps:
        if verb == "delete":
            (folder / name).delete()
            expected.pop(name, None)
        else:
            (folder / name).write(content, replace=verb == "write")
            expected[name] = content if verb == "write" else expected.get(name, content)
        assert pickle.loads(pickle.dumps(folder / name)).read() == expected.get(name)
    assert dict(folder.files()) == {name: len(content) for name, content in expected.items()}
    folder.beside("x").write(b"a neighbour")
    folder.delete(expected)
    assert not list(folder.files()) and list(folder.beside("x").files()) == [("", 11)]


def test_only_our_own_file_is_replaced(fresh):
    def write(name, text):
        with replacing(name, lambda file: file.read_text().startswith("ours"), "note") as partial:
            partial.write_text(text)

    write(name := fresh(), "ours")
    write(name, "theirs")
    with pytest.raises(HandfarmError, match=f"^{name}: this exists"):
        write(name, "ours")
    with fetched(name) as file:
        assert file.read_text() == "theirs"


def test_a_listing_ends_whatever_the_links(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/file").write_text("1")
    for name, target in {"a/up": "..", "a/here": ".", "self": "self", "nowhere": "x"}.items():
        (tmp_path / name).symlink_to(target)
    names = [name for name, _ in place(tmp_path).files()]
    assert "a/file" in names and len(names) < 10


@pytest.mark.slow
def test_generate_syncs_its_own_files_and_not_the_whole_machine(tmp_path, monkeypatch):
    (recipe := tmp_path / "two.toml").write_text(servers.TWO_POSTURES)
    synced = set()
    monkeypatch.delattr(os, "sync")
    monkeypatch.setattr(os, "fsync", lambda number: synced.add(os.fstat(number).st_ino))
    generate(recipe, tmp_path / "c", samples=4, jobs=1)
    assert {path.stat().st_ino for path in (tmp_path / "c").rglob("*")} <= synced


@pytest.mark.slow
def test_only_the_start_of_an_object_is_fetched_to_see_whose_it_is(s3):
    def is_ours(file):
        sizes.append(file.stat().st_size)
        return True

    sizes = []
    for content in b"", bytes(3_000_000), b"new":
        with replacing(f"{s3}/large.model", is_ours, "model") as partial:
            partial.write_bytes(content)
    assert sizes[0] == 0 and 0 < sum(sizes) < 200_000


def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (file := place(tmp_path / "file")).write(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HandfarmError, match=r"file: .*No space left"):
        file.write(b"new")
    assert list(place(tmp_path).files()) == [("file", 3)] and file.read() == b"old"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("address", "setting", "cause"),
    [("s3://absent/x", {}, "no such bucket"),
     ("s3://hands", {}, "BUCKET/NAME"),
     ("s3://hands/x", {"AWS_SECRET_ACCESS_KEY": "dummy-wrong"}, "refused.*credentials"),
     ("s3://dummy-key:dummy/secret@hands/x", {}, "may not hold credentials"),
     ("gs://hands/x", {}, "not supported")],
)  # fmt: skip
def test_a_wrong_address_or_key_is_named_and_no_key_is_shown(
    s3, monkeypatch, address, setting, cause
):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(HandfarmError, match=cause) as raised:
        place(address).read()
    assert "dummy" not in str(raised.value)


@pytest.mark.parametrize("kind", [PurePosixPath, PureWindowsPath])
def test_an_address_that_went_through_a_path_is_refused_and_makes_no_folder(kind):
    with pytest.raises(HandfarmError, match="pass it as a str"):
        place(kind("s3://hands/x"))


def test_a_store_that_does_not_answer_is_named(monkeypatch):
    with servers.closed_port() as address:
        for name, value in servers.s3_environment(f"http://{address}").items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        with pytest.raises(
            UnreachableError, match=f"s3://hands/x: cannot reach the store at {address}"
        ):
            place("s3://hands/x").read()


@pytest.mark.slow
def test_a_dask_worker_and_s3_give_what_one_process_and_a_disk_do(s3, tmp_path):
    (recipe := tmp_path / "two.toml").write_text(servers.TWO_POSTURES)
    client = servers.s3_client(os.environ["AWS_ENDPOINT_URL"])
    earlier = {entry["Key"] for entry in client.list_objects_v2(Bucket="hands").get("Contents", ())}
    local = generate(recipe, tmp_path / "corpus", samples=40, jobs=1)
    model, corpus, output = train(local, jobs=1), f"{s3}/corpus", f"{s3}/two.model"
    with servers.scheduler(tmp_path) as scheduler, servers.worker(scheduler.address, tmp_path):
        command = "generate", recipe, "-o", corpus, "--samples", 40, "--scheduler", scheduler.file
        generate(recipe, corpus, samples=1, shard_samples=16, jobs=1)  # The command extends it.
        done = subprocess.run(servers.handfarm(*command), capture_output=True)
        assert local.digest.encode() in done.stdout, done.stderr
        (place(corpus) / "edges/c/1/0/0").write(b"damage")
        with on_cluster(scheduler.address):
            with pytest.raises(HandfarmError, match="s3://hands/corpus: the corpus is not whole"):
                train(corpus)
            generate(recipe, corpus, samples=40)
            assert verify(corpus).digest == local.digest
            generate(recipe, f"{s3}/like", samples=40)
            train(f"{s3}/like", output)
            assert evaluate(output, f"{s3}/like") == evaluate(model, local, jobs=1)
            (grid := tmp_path / "grid.toml").write_text(ONE_TRIAL)
            (trial,) = sweep(grid, f"{s3}/sweep")
    for file in output, trial.model, f"{s3}/sweep/best.model":
        assert Model.load(file).to_bytes() == model.to_bytes()
    assert place(f"{s3}/sweep/results.csv").read().startswith(b"rank,top1,")
    listed = client.list_objects_v2(Bucket="hands")
    assert not {entry["Key"] for entry in listed["Contents"] if ".work" in entry["Key"]} - earlier
    written = [place(output).read(), (place(corpus) / "zarr.json").read(), done.stderr]
    written += [log.read_bytes() for log in tmp_path.glob("*.log")]
    assert not any(b"dummy-" in content for content in written)
