import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handfarm.core.errors import HandfarmError
from handfarm.core.storage.files import read_toml
from handfarm.core.storage.text import decode_text

MARK = "\ufeff"
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
LINES = st.lists(st.text(st.characters(codec="utf-8", exclude_characters=f"\0\r\n{MARK}")))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(LINES, st.sampled_from(ENCODINGS), st.sampled_from(["\n", "\r\n", "\r"]))
def test_every_marked_encoding_and_line_end_gives_the_same_text(lines, encoding, end):
    assert decode_text((MARK + end.join(lines)).encode(encoding)) == "\n".join(lines)
    assert decode_text(end.join(lines).encode()) == "\n".join(lines)


def test_toml_from_powershell_is_read_and_a_mixed_file_is_explained(tmp_path):
    file, text = tmp_path / "a.toml", '[postures."größe"]\r\n'
    file.write_bytes((MARK + text).encode("utf-16-le"))
    assert read_toml(file, "a.toml", "recipe") == {"postures": {"größe": {}}}
    file.write_bytes(text.encode() + "[postures.fist]\r\n".encode("utf-16-le"))
    with pytest.raises(HandfarmError, match=r"a\.toml: .*PowerShell.*Save it as UTF-8"):
        read_toml(file, "a.toml", "recipe")
    file.write_bytes(text.encode("cp1252"))
    with pytest.raises(HandfarmError, match="Save it as UTF-8"):
        read_toml(file, "a.toml", "recipe")
