import runpy
import shutil
from pathlib import Path

from handfarm.core import version


def test_line_ends_do_not_change_the_fingerprint_but_code_does(tmp_path):
    def fingerprint(code):
        (tmp_path / "core/module.py").write_bytes(code)
        return runpy.run_path(str(copy))["fingerprint"]()

    (tmp_path / "core").mkdir()
    copy = Path(shutil.copy(version.__file__, tmp_path / "core"))
    assert fingerprint(b"a = 1\nb = 2\n") == fingerprint(b"a = 1\r\nb = 2\r\n")
    assert fingerprint(b"a = 1\nb = 2\n") != fingerprint(b"a = 1\nb = 3\n")
