import os
import queue

import pytest

from handfarm.core.errors import HandfarmError
from handfarm.watch.editing import Editing
from handfarm.watch.files import saved


class Followed:
    """A recipe's file, and what `Editing` makes of each version."""

    def __init__(self, path):
        self.path, self._news = path, queue.Queue()
        self.editing = Editing(path, self._news.put, lambda _, text: self._news.put(text))

    def next(self):
        return self._news.get(timeout=60)


@pytest.fixture
def followed(tmp_path):
    (path := tmp_path / "a.toml").write_text("[postures.fist]")
    with (own := Followed(path)).editing:
        assert own.next().names == ["fist"]
        yield own


def test_every_way_of_saving_is_followed(followed):
    path, before = followed.path, followed.path.stat()
    with path.open("r+") as file:  # of the same size and time, as on a disk with a coarse clock
        file.write("[postures.tsif]")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert followed.next().names == ["tsif"]
    path.with_suffix(".new").write_text("[postures.moved]\r\n", "utf-8-sig")
    path.with_suffix(".new").replace(path)
    assert followed.next().names == ["moved"]
    path.unlink()
    assert "no such recipe" in followed.next()
    path.with_suffix(".new").write_text("[postures.back]")
    path.with_suffix(".new").replace(path)
    assert followed.next().names == ["back"]


def test_an_include_is_followed_from_before_it_exists(followed):
    followed.path.write_text('include = [{ Recipe = "b.toml" }]')
    assert "no such recipe" in followed.next()
    for name in "one", "two":
        followed.path.with_name("b.toml").write_text(f"[postures.{name}]")
        assert followed.next().names == [name]


def test_a_file_that_a_recipe_names_counts_as_part_of_it(tmp_path):
    (path := tmp_path / "a.toml").write_text('include = "./a.toml"\n[postures.a]\nglove = "g.csv"')
    before = saved(path)
    (tmp_path / "other.csv").write_text("1")
    assert saved(path) == before and list(before.texts) == [path]
    (tmp_path / "g.csv").write_text("1")
    assert saved(path) != before


def test_a_recipe_that_is_not_there_at_the_start_is_refused(tmp_path):
    for path in tmp_path / "gone.toml", tmp_path:
        with pytest.raises(HandfarmError, match="no such recipe"):
            Followed(path)
    with (built_in := Followed("ASL-digits")).editing:
        assert len(built_in.next().names) == 10
