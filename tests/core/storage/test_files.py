import errno

import pytest

from handfarm.core.errors import HandfarmError
from handfarm.core.storage.files import refuse_foreign, replacing


def is_ours(path):
    return path.read_text().startswith("ours")


def write(path, text):
    with replacing(path, is_ours, "note") as partial:
        partial.write_text(text)


def test_our_file_is_replaced_and_is_as_readable_as_any(tmp_path):
    path, plain = tmp_path / "new" / "folder" / "note", tmp_path / "plain"
    write(path, "ours 1")
    write(path, "ours 2")
    plain.touch()
    assert path.read_text() == "ours 2"
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode == plain.stat().st_mode


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), HandfarmError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, error, raised):
    path = tmp_path / "note"
    write(path, "ours")
    with pytest.raises(raised), replacing(path, is_ours, "note") as partial:
        partial.write_text("half")
        raise error
    assert path.read_text() == "ours"
    assert list(tmp_path.iterdir()) == [path]


def test_other_peoples_files_and_folders_are_refused(tmp_path):
    thesis = tmp_path / "thesis"
    thesis.write_text("mine")
    for path in (thesis, tmp_path, thesis / "note"):
        with pytest.raises(HandfarmError, match=path.name):
            refuse_foreign(path, is_ours, "note")
        with pytest.raises(HandfarmError):
            write(path, "ours")
    assert thesis.read_text() == "mine"


def test_a_file_that_appears_during_the_write_is_kept(tmp_path):
    path = tmp_path / "note"
    with pytest.raises(HandfarmError), replacing(path, is_ours, "note") as partial:
        partial.write_text("ours")
        path.write_text("mine")
    assert path.read_text() == "mine"


def test_a_link_is_written_through(tmp_path):
    write(tmp_path / "note", "ours 1")
    (tmp_path / "latest").symlink_to("note")
    write(tmp_path / "latest", "ours 2")
    assert (tmp_path / "latest").is_symlink()
    assert (tmp_path / "note").read_text() == "ours 2"
