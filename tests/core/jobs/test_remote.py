import pickle
import pickletools
from pathlib import Path

from handfarm.core.jobs.remote import pack
from handfarm.core.storage.places import place


def test_a_packed_task_names_no_platforms_own_path_class(tmp_path):
    task = {"folder": place(tmp_path), "files": [Path("a", "b.png")]}
    words = {argument for _, argument, _ in pickletools.genops(pack(task))}
    assert not words & {"PosixPath", "WindowsPath"} and "a/b.png" in words
    assert pickle.loads(pack(task)) == task
