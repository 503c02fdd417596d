import os
import subprocess
import sys

import numpy as np
import pytest
from support import servers

from handfarm.core.errors import HandfarmError
from handfarm.core.jobs.cache import Cache, workspace, workspace_for
from handfarm.core.jobs.runner import Runner
from handfarm.core.storage.places import place

s3, fresh = servers.s3, servers.fresh
CALLS = []


def powers(number):
    CALLS.append(number)
    if number < 0:
        raise KeyboardInterrupt
    return {"powers": number ** np.arange(4)}


def test_work_goes_on_from_its_finished_parts_and_is_then_cleared(fresh):
    folder = place(fresh())
    CALLS.clear()
    with pytest.raises(KeyboardInterrupt), workspace(folder) as work:
        work.run(Runner(1), powers, [(2,), (3,), (-1,)], "")
    with workspace(folder) as work:
        parts = work.run(Runner(1), powers, [(3,), (4,), (2,)], "")
        assert [part.load()["powers"][-1] for part in parts] == [27, 64, 8]
    assert CALLS == [2, 3, -1, 4] and not list(folder.files())


def test_a_damaged_part_is_never_used_and_is_made_again(tmp_path):
    work = Cache.open(place(tmp_path))
    (part,) = work.run(Runner(1), powers, [(5,)], "")
    part.file.write(part.file.read().replace(bytes([125, 0, 0]), bytes([124, 0, 0])))
    with pytest.raises(HandfarmError, match="damaged"):
        part.load()
    assert work.run(Runner(1), powers, [(5,)], "")[0].load()["powers"][-1] == 125


def test_a_users_folder_is_not_a_work_folder(tmp_path):
    (tmp_path / "thesis.npz").write_text("mine")
    with pytest.raises(HandfarmError, match="`work=`"), workspace(place(tmp_path)):
        pass
    assert os.listdir(tmp_path) == ["thesis.npz"]  # noqa: PTH208


def test_a_folder_that_work_named_outlasts_the_next_plain_run(fresh):
    output = fresh()
    folder = place(output).beside(".work")
    with workspace_for(folder, output, str(folder), Runner(1)) as work:
        (kept,) = work.run(Runner(1), powers, [(2,)], "")
    for _ in "without notes", "with them":
        with workspace_for(folder, output, None, Runner(1)):
            pass
        assert kept.load()["powers"][-1] == 8
        (folder / "notes.txt").write(b"mine")


def test_a_work_folder_of_the_first_release_is_used_and_kept(tmp_path):
    (tmp_path / "handfarm-work-1").write_text("Finished parts of handfarm's training.")
    (notes := tmp_path / "notes.txt").write_text("mine")
    with workspace(place(tmp_path)) as work:
        work.run(Runner(1), powers, [(2,)], "")
    assert notes.read_text() == "mine"


def test_only_our_files_go_with_a_temporary_work_folder(tmp_path):
    with workspace(place(tmp_path)) as work:
        (part,) = work.run(Runner(1), powers, [(2,)], "")
        for name in "notes.txt", "mine.npz", ".partial-notes":
            (tmp_path / name).write_text("mine")
    assert part.file.read() is None
    assert [path.read_text() for path in tmp_path.iterdir()].count("mine") == 3


def test_the_last_of_two_runs_clears_their_work(fresh):
    folder = place(fresh())
    with workspace(folder) as slow:
        (part,) = slow.run(Runner(1), powers, [(2,)], "")
        with workspace(folder) as quick:
            quick.run(Runner(1), powers, [(2,), (3,)], "")
        assert part.load()["powers"][-1] == 8
    assert not list(folder.files())


def test_a_run_that_was_killed_does_not_hold_its_work_folder(tmp_path):
    script = "from handfarm.core.jobs.cache import *\nwith workspace(place('w')): os._exit(9)"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    with workspace(place(tmp_path / "w")):
        pass
    assert not list(tmp_path.iterdir())
