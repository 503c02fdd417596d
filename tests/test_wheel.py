import shutil
import subprocess
import sys
import zipfile

import pytest
from support import FOLDERS, ROOT


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_lacks_nothing(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {f"handfarm/{p.relative_to(source)}" for p in source.rglob("*") if p.is_file()}
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "-nx", source], check=True, cwd=tmp_path)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("handfarm/")} == wanted
        assert sum(m.file_size for m in wheel.infolist() if "/weights/" in m.filename) <= 10e6
