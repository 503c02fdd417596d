import hashlib
import json
import logging
import pickle
import shutil
import tracemalloc

import numpy as np
import pytest
import xarray
import xxhash
import zarr
from support.corpora import COUNT, POSTURES, RECIPE, contents, make

from handfarm.core.errors import HandfarmError
from handfarm.render.corpus import layout
from handfarm.render.corpus.reader import Corpus, Verdict, verify
from handfarm.render.corpus.shards import seal, unseal
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe
from handfarm.render.samples import Sampler
from handfarm.render.series import Series, series_of


@pytest.fixture(scope="module")
def original(tmp_path_factory):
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


def test_zarrs_own_settings_change_nothing(original):
    crops = original.series[0].layout
    with zarr.config.set({"default_zarr_format": 2}):
        under_other_settings = crops.metadata("depth", 9)
    assert under_other_settings == crops.metadata("depth", 9)


def test_the_digest_is_as_the_manual_says(original):
    group = zarr.open(original.path, mode="r")
    order = "depth edges parts posture angles joints shape side camera rotation sensor"
    arrays = [group[name][:] for name in order.split()]
    rows = (b"".join(array[i].tobytes() for array in arrays) for i in range(COUNT))
    content = json.dumps(list(POSTURES)).encode() + b"".join(
        xxhash.xxh3_128_digest(r) for r in rows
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
    for rows in (slice(10, 35), slice(5, 5), slice(-3, None), slice(1, 999, 7), slice(33, 2, -3)):
        assert np.array_equal(corpus.read("depth", rows), whole[rows])
    with pytest.raises(HandfarmError, match="joints"):
        corpus.read("joint", slice(1))


@pytest.mark.slow
def test_the_digest_follows_the_seed_but_not_the_jobs_or_the_shards(original, tmp_path):
    assert make(tmp_path / "seed", seed=0).digest != original.digest
    assert make(tmp_path / "shards", shard_samples=None).digest == original.digest
    one, two = (make(tmp_path / f"jobs{n}", 1030, jobs=n, shard_samples=None) for n in (1, 2))
    assert len(two.shards()) == 2 and one.digest == two.digest == verify(two.path, jobs=2).digest
    for name in original.arrays:  # A smaller corpus is a prefix of a larger one.
        assert np.array_equal(two.read(name, slice(COUNT)), original.read(name, slice(None)))


def test_free_poses_in_whole_frames(tmp_path):
    camera = {"frames": "whole", "width": 160, "height": 120}
    corpus = generate(Recipe.from_dict({"free": True, "camera": camera}), tmp_path, samples=3)
    assert corpus.names == [] and list(corpus.read("posture", slice(3))) == [-1] * 3
    assert corpus.read("depth", slice(3)).shape == (3, 120, 160)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_samples(original, tmp_path):
    peaks = []
    for samples in (64, 192):
        tracemalloc.start()
        make(tmp_path / str(samples), samples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 32 * 128**2 * 4


def test_the_size_is_estimated_beforehand(tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        make(tmp_path, 200)
    megabytes = float(caplog.text.split("200 samples need about ")[1].split(" MB")[0])
    assert megabytes * 1e6 == pytest.approx(sum(map(len, contents(tmp_path).values())), rel=0.3)


def test_a_newer_format_asks_for_an_upgrade(copy):
    record = copy / "zarr.json"
    record.write_bytes(seal(unseal(record.read_bytes()) | {"version": layout.VERSION + 1}))
    for use in (Corpus.open, make):
        with pytest.raises(HandfarmError, match="Upgrade"):
            use(copy)


@pytest.mark.parametrize("read", [Corpus.open, verify])
def test_what_is_no_corpus_is_refused_and_nothing_is_created(tmp_path, read):
    zarr.create_group(tmp_path / "theirs")
    for name in ("absent", "theirs", "theirs/zarr.json", "."):
        with pytest.raises(HandfarmError, match="no corpus"):
            read(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


def test_nothing_foreign_is_replaced(tmp_path):
    zarr.create_group(tmp_path / "theirs").create_array("depth", data=np.ones(3))
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for name in ("theirs", "notes.txt", "notes.txt/under", "."):
        with pytest.raises(HandfarmError, match="Choose"):
            make(tmp_path / name, progress=lambda *_: pytest.fail("the work began"))
    assert contents(tmp_path) == before


def test_other_files_in_a_corpus_are_left_alone(original, tmp_path):
    (tmp_path / ".DS_Store").write_text("a file browser's")
    make(tmp_path, 20)
    (tmp_path / "depth/notes.txt").write_text("mine")
    assert make(tmp_path).digest == verify(tmp_path, jobs=1).digest == original.digest
    assert (tmp_path / "depth/notes.txt").read_text() == "mine"


def test_a_link_is_written_through(copy, tmp_path):
    (tmp_path / "link").symlink_to(copy)
    make(tmp_path / "link", 41)
    assert (tmp_path / "link").is_symlink() and len(Corpus.open(copy)) == 41


@pytest.mark.parametrize(
    ("options", "word"),
    [({"samples": 0}, "`samples=`"), ({"samples": 2.5}, "`samples=`"), ({"seed": -1}, "`seed=`"),
     ({"samples": 10**15}, "1,000,000,000"), ({"samples": 10**9}, "TB, and the disk"),
     ({"renderer": "gl"}, "pyrender"), ({"jobs": 0}, "jobs"), ({"shard_samples": 12}, "of 8")],
)  # fmt: skip
def test_bad_options_are_refused(tmp_path, options, word):
    with pytest.raises(HandfarmError, match=word):
        make(tmp_path / "corpus", **options)
    assert not list(tmp_path.iterdir())


def test_a_release_with_the_same_sampler_extends_a_corpus(copy):
    record = copy / "zarr.json"
    older = unseal(record.read_bytes()) | {"handfarm": "0.1.9"}
    record.write_bytes(seal(older, zarr_format=3, node_type="group"))
    assert len(generate(RECIPE, copy, samples=COUNT + 1, seed=7, jobs=1)) == COUNT + 1
    assert verify(copy, jobs=1).complete


def test_xarray_opens_a_corpus_with_named_axes(original):
    data = xarray.open_zarr(original.path, consolidated=False, chunks=None)
    assert data["joints"].dims == ("sample", "joint", "xyz") and set(data) == {*original.arrays}
    for name in original.arrays:
        values = original.read(name, slice(None))
        assert data[name].dtype == values.dtype and np.array_equal(data[name], values)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_consolidating_does_no_damage_and_hides_no_edit(original, copy):
    zarr.consolidate_metadata(copy)
    assert verify(copy, jobs=1).digest == make(copy).digest == original.digest
    assert xarray.open_zarr(copy, consolidated=True).sizes["sample"] == COUNT
    make(copy, COUNT + 1)
    assert zarr.open(copy, mode="r")["depth"].shape[0] == COUNT + 1
    zarr.consolidate_metadata(copy).attrs["seed"] = 8
    assert "altered" in verify(copy, jobs=1).problem


def test_the_listed_arrays_match_the_hand_model(original):
    for name in ("angles", "joints", "shape", "camera"):
        assert original.read(name, slice(1)).shape[1] == len(original.attributes["columns"][name])


def count_rows(origin, rows, _step):
    yield {"squares": np.array(rows)[:, None] ** [1, 2] + origin.seed}


@pytest.mark.parametrize("samples", [COUNT, 0])
def test_a_further_series_has_its_own_rows_and_is_checked_and_repaired(
    tmp_path, monkeypatch, samples
):
    numbers = layout.Layout("number", (layout.ArraySpec.of("squares", "<i4", power=2),), 10)
    monkeypatch.setattr(
        "handfarm.render.generate.series_of",
        lambda origin, _, size: [
            *series_of(origin, samples, size),
            Series(numbers, 25, count_rows),
        ],
    )
    corpus = make(tmp_path)
    assert len(corpus) == samples and len(corpus.shards("squares")) == 3
    assert corpus.read("squares", slice(9, 12)).tolist() == [[16, 88], [17, 107], [18, 128]]
    assert zarr.open(tmp_path, mode="r")["squares"][24, 1] == 24**2 + 7
    (tmp_path / "squares/c/1/0").write_bytes(b"")
    assert "squares/c/1/0" in verify(tmp_path, jobs=1).problem
    assert make(tmp_path).digest == verify(tmp_path, jobs=1).digest == corpus.digest
