import hashlib
import json
import pickle
import shutil
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import zarr

from handfarm.core.errors import HandfarmError
from handfarm.render import generate as writer
from handfarm.render.corpus import ARRAYS, Corpus, Verdict, verify
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe
from handfarm.render.samples import Sampler

POSTURES = {"zwölf": {"index": "straight"}, "fist": {}, "a": {"thumb": "out"}}
RECIPE = Recipe.from_dict({"postures": POSTURES})
COUNT = 40


@pytest.fixture(scope="module", autouse=True)
def small_shards():
    """Shards of 16 samples, for one job. Workers import the module afresh."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "_CHUNK_PIXELS", 2 * 128**2)
        yield


def make(path, samples=COUNT, **options):
    return generate(RECIPE, path, samples=samples, **{"seed": 7, "jobs": 1} | options)


@pytest.fixture(scope="module")
def original(tmp_path_factory, small_shards):
    return make(tmp_path_factory.mktemp("corpora") / "mine")


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "copy")


@pytest.mark.filterwarnings("error")
def test_plain_zarr_reads_what_the_sampler_drew(original):
    group, drawn = zarr.open(original.path, mode="r"), Sampler(RECIPE, 7).draw(range(COUNT))
    hands = drawn.hands[0]
    expected = {
        "depth": drawn.depth, "edges": drawn.edges, "parts": drawn.parts, "camera": drawn.lenses,
        "posture": np.arange(COUNT) % 3, "angles": hands.angles, "joints": hands.joints,
        "shape": hands.shapes.values, "side": hands.left, "rotation": hands.rotation,
        "sensor": drawn.sensor,
    }  # fmt: skip
    assert group.metadata.zarr_format == 3 and set(group.keys()) == set(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(group[name][:], values, rtol=1e-6, err_msg=name)
    assert (group["depth"].dtype, group["posture"].dtype) == (np.uint16, np.int16)
    assert list(group.attrs["recipe"]["postures"]) == group.attrs["postures"] == list(POSTURES)
    assert len(group.attrs["columns"]["angles"]) == group["angles"].shape[1]


def test_the_digest_is_as_the_manual_says(original):
    group = zarr.open(original.path, mode="r")
    order = "depth edges parts posture angles joints shape side camera rotation sensor"
    arrays = [group[name][:] for name in order.split()]
    rows = (b"".join(array[i].tobytes() for array in arrays) for i in range(COUNT))
    content = json.dumps(list(POSTURES)).encode() + b"".join(
        hashlib.sha256(r).digest() for r in rows
    )
    assert verify(original.path, jobs=1) == Verdict(
        COUNT, True, hashlib.sha256(content).hexdigest(), None
    )


def test_a_corpus_knows_its_origin_and_can_be_passed_to_a_job(original):
    corpus = pickle.loads(pickle.dumps(Corpus.open(str(original.path))))
    assert (len(corpus), corpus.seed, corpus.names) == (COUNT, 7, list(POSTURES))
    assert corpus.recipe == RECIPE and corpus.recipe.names == corpus.names
    assert corpus.shards() == [slice(0, 16), slice(16, 32), slice(32, 40)]
    whole = corpus.read("depth", slice(None))
    for rows in (slice(10, 35), slice(5, 5), slice(-3, None), slice(1, 999, 7)):
        assert np.array_equal(corpus.read("depth", rows), whole[rows])
    with pytest.raises(HandfarmError, match="joints"):
        corpus.read("joint", slice(1))


def test_the_digest_follows_the_seed_but_not_the_jobs_or_the_shards(
    original, tmp_path, monkeypatch
):
    assert make(tmp_path / "seed", seed=0).digest != original.digest
    monkeypatch.setattr(writer, "_CHUNK_PIXELS", 128**3)
    assert make(tmp_path / "shards").digest == original.digest
    one, two = (make(tmp_path / "jobs", 1030, jobs=jobs) for jobs in (1, 2))
    assert len(two.shards()) == 2 and one.digest == two.digest == verify(two.path, jobs=2).digest
    for name in ARRAYS:  # A smaller corpus is a prefix of a larger one.
        assert np.array_equal(two.read(name, slice(COUNT)), original.read(name, slice(None)))


def test_free_poses_in_whole_frames(tmp_path):
    camera = {"frames": "whole", "width": 160, "height": 120}
    corpus = generate(Recipe.from_dict({"free": True, "camera": camera}), tmp_path, samples=3)
    assert corpus.names == [] and list(corpus.read("posture", slice(3))) == [-1] * 3
    assert corpus.read("depth", slice(3)).shape == (3, 120, 160)


def test_memory_does_not_grow_with_the_samples(original, tmp_path):
    peaks = []
    for samples in (16, 96):
        tracemalloc.start()
        make(tmp_path / "corpus", samples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 32 * 128**2 * 4


DAMAGE = {
    "deleted": Path.unlink,
    "emptied": lambda file: file.write_bytes(b""),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-9]),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("key", ["zarr.json", "depth/zarr.json", "depth/c/1/0/0", "side/c/2"])
def test_a_lost_or_cut_file_is_refused_and_can_be_generated_again(copy, key, damage):
    opened = Corpus.open(copy)
    DAMAGE[damage](copy / key)
    with pytest.raises(HandfarmError, match=f"copy.*{key}.*Generate it again"):
        Corpus.open(copy)
    verdict = verify(copy, jobs=1)
    assert not verdict.complete and verdict.digest is None and key in verdict.problem
    if "/" in key:
        with pytest.raises(HandfarmError, match=key):
            opened.read(key.split("/")[0], slice(None))
    assert len(make(copy, 1)) == 1


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [("zarr.json", '"fist"', '"list"'), ("zarr.json", '"samples": 40', '"samples": 32'),
     ("posture/zarr.json", "40", "39"), ("depth/zarr.json", "little", "big")],
)  # fmt: skip
def test_altered_metadata_is_refused(copy, key, old, new):
    (copy / key).write_text((copy / key).read_text().replace(old, new))
    with pytest.raises(HandfarmError, match=f"{key} was altered"):
        Corpus.open(copy)


@pytest.mark.parametrize("key", ["depth/c/0/0/0", "edges/c/2/0/0", "joints/c/1/0/0"])
def test_flipped_bits_and_zeroed_files_never_read_as_data(copy, key):
    good, corpus = np.fromfile(copy / key, np.uint8), Corpus.open(copy)
    for place in (0, -1, -20, *np.random.default_rng(0).integers(len(good), size=8), None):
        bad = good * (place is not None)
        bad[place or 0] ^= 4 * (place is not None)
        bad.tofile(copy / key)
        with pytest.raises(HandfarmError, match="damaged"):
            corpus.read(key.split("/")[0], slice(None))
    assert not verify(copy, jobs=1).complete


def test_verify_notices_shards_that_changed_places(copy):
    first, second = copy / "posture/c/0", copy / "posture/c/1"
    assert first.stat().st_size == second.stat().st_size
    shutil.copy(first, second)
    assert "digest" in verify(copy, jobs=1).problem


def test_a_newer_format_asks_for_an_upgrade(copy):
    record = copy / "zarr.json"
    record.write_text(record.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(HandfarmError, match="Upgrade"):
        Corpus.open(copy)


@pytest.mark.parametrize("read", [Corpus.open, verify])
def test_what_is_no_corpus_is_refused_and_nothing_is_created(tmp_path, read):
    zarr.create_group(tmp_path / "theirs")
    for name in ("absent", "theirs", "theirs/zarr.json", "."):
        with pytest.raises(HandfarmError, match="no corpus"):
            read(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


def test_nothing_foreign_is_replaced(copy, tmp_path):
    zarr.create_group(tmp_path / "theirs").create_array("depth", data=np.ones(3))
    (copy / "depth/notes.txt").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    for name in ("theirs", "copy", "copy/depth/notes.txt", "copy/depth/notes.txt/under", "."):
        with pytest.raises(HandfarmError, match="Choose"):
            make(tmp_path / name, progress=lambda *_: pytest.fail("the work began"))
    assert sorted(tmp_path.rglob("*")) == before


def test_a_link_is_written_through_and_the_current_folder_is_kept(copy, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(copy)
    make(tmp_path / "link", 2)
    assert (tmp_path / "link").is_symlink() and len(Corpus.open(copy)) == 2
    monkeypatch.chdir(copy)
    with pytest.raises(HandfarmError, match="current folder"):
        make(".")


@pytest.mark.parametrize(
    ("options", "word"),
    [({"samples": 0}, "--samples"), ({"samples": 2.5}, "--samples"), ({"seed": -1}, "--seed"),
     ({"samples": 10**15}, "disk"), ({"renderer": "gl"}, "pyrender"), ({"jobs": 0}, "--jobs")],
)  # fmt: skip
def test_bad_options_are_refused(tmp_path, options, word):
    with pytest.raises(HandfarmError, match=word):
        make(tmp_path / "corpus", **options)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_leaves_the_old_corpus_and_no_litter(original, copy):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make(copy, seed=1, progress=interrupt)
    assert list(copy.parent.iterdir()) == [copy]
    assert verify(copy, jobs=1).digest == original.digest


def test_a_run_killed_in_mid_swap_is_undone_by_the_next(original, copy):
    script = (
        "import os, pathlib, sys\n"
        "from handfarm.render.generate import generate\n"
        "pathlib.Path.rename = lambda *paths: (os.rename(*paths), os.kill(os.getpid(), 9))\n"
        "generate('asl-digits', sys.argv[1], samples=2, jobs=1)"
    )
    assert subprocess.run([sys.executable, "-c", script, copy]).returncode == -signal.SIGKILL
    with pytest.raises(HandfarmError, match="disk"):
        make(copy, 10**15)
    assert list(copy.parent.iterdir()) == [copy]
    assert verify(copy, jobs=1).digest == original.digest
