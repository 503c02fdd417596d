import os

import numpy as np
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.core.jobs.runner import Runner
from handfarm.core.jobs.user_cache import user_cache

made = []


def part_of(number):
    """A little over 0.3 MB."""
    made.append(number)
    return {"values": np.full(300_000, number, np.uint8)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDFARM_CACHE", str(tmp_path))
    monkeypatch.setenv("HANDFARM_CACHE_MB", "1")
    return tmp_path


def run(*numbers):
    """Those that had to be made."""
    made.clear()
    with user_cache() as cache:
        parts = cache.run(Runner(1), part_of, [(number,) for number in numbers], "Making")
        assert [part.load()["values"][0] for part in parts] == list(numbers)
    return made.copy()


def test_the_parts_used_longest_ago_go_first_and_a_users_file_stays(folder):
    assert run(1, 2, 3) == [1, 2, 3]
    (folder / "mine.npz").write_bytes(bytes(2_000_000))
    for file in folder.iterdir():
        os.utime(file, (1e9, 1e9))
    assert run(1, 3, 4) == [4]
    assert len(list(folder.glob("*.npz"))) == 4 and (folder / "mine.npz").exists()
    assert run(1, 2, 3, 4) == [2]


def test_what_another_run_is_using_stays_until_that_ends(folder):
    with user_cache():
        run(*range(6))
        assert len(list(folder.glob("*.npz"))) == 6
    assert len(list(folder.glob("*.npz"))) == 3


def test_a_damaged_part_is_made_again(folder):
    run(1)
    next(folder.glob("*.npz")).write_bytes(b"cut")
    assert run(1) == [1]


def test_a_folder_of_other_files_and_a_bad_size_are_refused(folder, monkeypatch):
    (folder / "letter.txt").touch()
    with pytest.raises(HandfarmError, match="Name another in HANDFARM_CACHE"):
        run(1)
    monkeypatch.setenv("HANDFARM_CACHE_MB", "lots")
    with pytest.raises(HandfarmError, match="whole number of megabytes"):
        run(1)
