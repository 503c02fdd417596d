"""Running the command in a process of its own."""

import subprocess
import sys

MAIN = "from handfarm.cli.main import main; main()"
LISTING = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
TRAINING = {"handfarm.render", "handfarm.train", "zarr", "sklearn", "torch", "dask", "pyrender"}


def handfarm(*arguments, cwd, script=MAIN):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)
