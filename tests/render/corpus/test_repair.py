"""Damage, resuming, extending, and two commands at once."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support.corpora import COUNT, POSTURES, contents, make

from handfarm.core.errors import HandfarmError
from handfarm.render.corpus.reader import Corpus, verify
from handfarm.render.corpus.shards import seal, unseal
from handfarm.render.generate import generate
from handfarm.render.recipe import Recipe


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make(tmp_path_factory.mktemp("corpora") / "mine")


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "copy")


def generated(path, *samples, **options):
    """How many samples `make` has to render."""
    totals = {"Generating": 0}
    make(path, *samples, progress=lambda stage, _, total: totals.update({stage: total}), **options)
    return totals["Generating"]


DAMAGE = {
    "deleted": Path.unlink,
    "emptied": lambda file: file.write_bytes(b""),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-9]),
}
REDONE = {"zarr.json": 0, "depth/zarr.json": 0, "depth/c/1/0/0": 16, "side/c/2": 8}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("key", REDONE)
def test_a_lost_or_cut_file_is_refused_and_it_alone_is_redone(original, copy, key, damage):
    opened = Corpus.open(copy)
    DAMAGE[damage](copy / key)
    with pytest.raises(HandfarmError, match=f"copy.*{key}.*generate"):
        Corpus.open(copy)
    verdict = verify(copy, jobs=1)
    assert not verdict.complete and verdict.digest is None and key in verdict.problem
    if "/c/" in key:
        with pytest.raises(HandfarmError, match=key):
            opened.read(key.split("/")[0], slice(None))
    assert generated(copy) == REDONE[key]
    assert contents(copy) == contents(original.path)


def test_a_flipped_bit_in_any_file_is_caught_and_repaired(original, copy):
    random, good = np.random.default_rng(0), contents(copy)
    for name, content in good.items():
        bad = bytearray(content)
        bad[random.integers(len(bad))] ^= 1 << random.integers(8)
        (copy / name).write_bytes(bad)
        assert name.as_posix() in verify(copy, jobs=1).problem
        (copy / name).write_bytes(content)
    for name, content in good.items():  # All but one receipt, which tells whose corpus it is.
        (copy / name).write_bytes(content[:-1] + bytes([content[-1] ^ (name.name != "0")]))
    assert make(copy).digest == original.digest and contents(copy) == good


def test_every_bit_of_a_record_counts():
    facts = {"version": 1, "size": 1e-05, "name": "zwölf"}
    sealed = seal(facts, node_type="group")
    assert unseal(sealed) == facts
    for bit in range(8 * len(sealed)):
        bad = bytearray(sealed)
        bad[bit // 8] ^= 1 << bit % 8
        assert unseal(bytes(bad)) is None


@pytest.mark.parametrize("whole_shard", [False, True])
def test_shards_that_changed_places_are_never_read(original, copy, whole_shard):
    keys = [["posture/c/0", "posture/c/1"]]
    if whole_shard:
        keys = list(zip(*map(original.series[0].keys, (0, 1)), strict=True))
        keys.append(["depth/receipts/0", "depth/receipts/1"])
    for first, second in keys:
        shutil.copy(original.path / first, copy / second)
        shutil.copy(original.path / second, copy / first)
    with pytest.raises(HandfarmError, match="not whole"):
        Corpus.open(copy).read("posture", slice(3))
    assert not verify(copy, jobs=1).complete
    assert generated(copy) == 32 and contents(copy) == contents(original.path)


def test_another_corpus_s_shard_is_noticed_even_with_its_receipt(original, copy, tmp_path):
    other = make(tmp_path / "other", seed=8).path
    for key in ("depth/receipts/1", *original.series[0].keys(1)):
        shutil.copy(other / key, copy / key)
    assert "receipts/1" in verify(copy, jobs=1).problem
    assert make(copy).digest == original.digest


def test_more_samples_extend_a_corpus_and_fewer_are_refused(original, tmp_path):
    assert [generated(tmp_path, samples) for samples in (20, 20, COUNT)] == [20, 0, 24]
    with pytest.raises(HandfarmError, match="40 samples already"):
        make(tmp_path, 39)
    assert contents(tmp_path) == contents(original.path)


def test_with_no_count_a_larger_corpus_keeps_its_size(copy, monkeypatch):
    monkeypatch.setattr(Recipe, "default_samples", 10)
    assert len(make(copy, None)) == COUNT


@pytest.mark.parametrize("record", ["whole", "lost"])
def test_another_recipe_or_seed_is_refused(copy, record):
    if record == "lost":
        (copy / "zarr.json").unlink()
    before = contents(copy)
    with pytest.raises(HandfarmError, match="seed"):
        make(copy, seed=0)
    for postures in ({"fist": {}}, dict(reversed(POSTURES.items()))):
        with pytest.raises(HandfarmError, match="another recipe"):
            generate(Recipe.from_dict({"postures": postures}), copy, samples=COUNT, seed=7)
    assert contents(copy) == before


def at_sample(count, action):
    return lambda stage, done, total: (stage, done) == ("Generating", count) and action()


def interrupt():
    raise KeyboardInterrupt


def test_ctrl_c_keeps_finished_shards_which_never_pass_for_a_corpus(original, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        make(tmp_path, progress=at_sample(32, interrupt))
    with pytest.raises(HandfarmError, match="unfinished"):
        Corpus.open(tmp_path)
    assert not verify(tmp_path, jobs=1).complete
    (tmp_path / "depth/.partial-0123456789abcdef").write_text("what a kill leaves")
    assert generated(tmp_path) == 8
    assert contents(tmp_path) == contents(original.path)


def test_what_a_killed_worker_leaves_is_cleared_by_the_same_run(original, tmp_path):
    make(tmp_path, progress=at_sample(16, (tmp_path / "depth/.partial-0123456789abcdef").touch))
    assert contents(tmp_path) == contents(original.path)


def test_a_picture_that_another_command_is_writing_in_the_folder_is_left(tmp_path):
    picture = tmp_path / ".partial-0123456789abcdef.gif"
    make(tmp_path, progress=at_sample(16, picture.touch))
    assert picture.exists()


def test_an_extension_that_was_stopped_can_be_called_off(original, copy):
    with pytest.raises(KeyboardInterrupt):
        make(copy, 500, progress=at_sample(32, interrupt))
    assert generated(copy) == 0 and verify(copy, jobs=1).digest == original.digest


def test_two_equal_commands_both_finish(original, tmp_path):
    first = make(tmp_path, progress=at_sample(16, lambda: make(tmp_path)))
    assert first.digest == original.digest and contents(tmp_path) == contents(original.path)


@pytest.mark.parametrize("samples", [20, 100])
def test_of_two_sizes_the_later_command_wins_and_the_other_is_refused(original, tmp_path, samples):
    with pytest.raises(HandfarmError, match="another command"):
        make(tmp_path, samples, progress=at_sample(16, lambda: make(tmp_path)))
    assert contents(tmp_path) == contents(original.path)


@pytest.mark.slow
def test_the_clips_of_gestures_are_extended_as_samples_are(tmp_path):
    recipe = Recipe.from_dict({"gestures": {"next": {"path": "left"}}})
    larger = generate(recipe, tmp_path / "larger", samples=5, jobs=1)
    generate(recipe, tmp_path / "grown", samples=2, jobs=1)
    assert generate(recipe, tmp_path / "grown", samples=5, jobs=1).digest == larger.digest
    with pytest.raises(HandfarmError, match="5 samples already"):
        generate(recipe, tmp_path / "grown", samples=4, jobs=1)
