"""Run the README's commands under Wine, with Windows' own CPython and wheels.

    python tests/platforms/wine.py [--samples N] [--folder FOLDER]

It then checks what differs on Windows: wildcards, killed commands, S3 and a Linux cluster.
Run it in the environment of `make test`, with wine, wine64, ld, micromamba and uv on the PATH.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from support import FOLDERS, ROOT, servers

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
NEEDS_A_PERSON = re.compile(r"realsense|--view|handfarm (demo|watch)")  # or repeats the walk
TIMEOUT_S = 1800
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"  # A cluster needs the same one.
# Wine 8's own C and C++ runtimes lack functions that the wheels call. It needs no Mono or Gecko.
DLLS = (
    "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,"
    "concrt140,vcomp140=n,b;mscoree,mshtml="
)
# Before Python 3.13, Dask waits for ever for two equal readings of Windows' clock, which ticks 64
# times a second. Wine's is finer.
COARSE_CLOCK = "import time; time.time = lambda now=time.time: int(now() * 64) / 64"
KILLED_COMMAND = """
import subprocess, sys, psutil
command = subprocess.Popen([sys.executable, "-uc", '''
import os, time
from handfarm.core.jobs.runner import Runner
for worker in Runner(2).map(lambda: time.sleep(0.1) or os.getpid(), [()] * 10**5, ""):
    print(worker)
'''], stdout=subprocess.PIPE)
numbers = set()
while len(numbers) < 2:
    numbers.add(int(command.stdout.readline()))
workers = list(map(psutil.Process, numbers))
command.kill()
ended, alive = psutil.wait_procs(workers, 60)
sys.exit(len(alive))
"""


def call(*words, **options):
    return subprocess.run(list(map(str, words)), check=True, **options)


def wine(*words, cwd=None):
    """Run a Windows program, and show and return what it prints.

    Wine 8 can hand it pipes but not files, and it must not import this checkout by PYTHONPATH.
    """
    done = subprocess.run(
        ["wine", *map(str, words)], input="", capture_output=True, text=True, errors="replace",
        cwd=cwd, env=os.environ | {"PYTHONPATH": ""}, timeout=TIMEOUT_S,
    )  # fmt: skip
    print(done.stderr, done.stdout, sep="", end="", flush=True)
    done.check_returncode()
    return done.stdout


@contextmanager
def wine_server():
    """It starts first, so that its services do not hold a program's pipes open."""
    Path(os.environ["WINEPREFIX"]).mkdir(parents=True, exist_ok=True)
    call("wineserver", "--persistent")
    try:
        call("wine", "winecfg", "-v", "win10")
        yield
    finally:
        call("wineserver", "--kill")  # That of this prefix alone.


def install_python(home):
    """CPython from conda-forge, with the changes that Wine 8 needs."""
    call(
        "micromamba", "create", "-yq", "-p", home, "--platform", "win-64", "-c", "conda-forge",
        f"python={PYTHON}", env=os.environ | {"MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false"},
    )  # fmt: skip
    (home / "DLLs/_wmi.pyd").unlink(missing_ok=True)
    # Wheels written in Rust take their random numbers from a DLL that Wine 8 lacks.
    exports = home / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    call("ld", "-m", "i386pep", "-shared", "-e", "0", exports, "-o", exports.with_suffix(".dll"))


def install_handfarm(home, scratch):
    """From a copy with CRLF line ends, as a download on Windows may have."""
    source = scratch / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pyc*"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    for file in [*source.rglob("*.py"), *source.rglob("*.toml")]:
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    call(
        "uv", "pip", "install", "-q", "--target", home / "Lib/site-packages", "--only-binary=:all:",
        "--python", sys.executable, "--python-platform", "windows", "-r", source / "pyproject.toml",
        "--extra", "cluster", "--extra", "s3", "pip", f"distributed=={version('distributed')}",
    )  # fmt: skip
    (home / "Lib/site-packages/sitecustomize.py").write_text(COARSE_CLOCK)
    call("uv", "build", "-q", "--wheel", "--python", sys.executable, source)
    shutil.rmtree(home / "Lib/site-packages/handfarm", ignore_errors=True)  # an earlier run's
    (wheel,) = source.glob("dist/*.whl")
    pip = "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--force-reinstall"
    wine(home / "python.exe", *pip, "--no-compile", wheel.name, cwd=wheel.parent)


def handfarm(*words):
    print("> handfarm", *words, flush=True)
    return wine("handfarm.exe", *words)


def run_line(line, samples):
    program, *words = shlex.split(line, comments=True) or [""]
    if program not in ("handfarm", "echo", "mkdir") or NEEDS_A_PERSON.search(line):
        return print("skipped:", line)
    if "frames/" in line and "record" not in words and not Path("frames").exists():
        handfarm("rig", "record", "sim:v", "-o", "frames")  # in place of the user's own
    redirect = words[-2:] if words[-2:-1] in ([">"], [">>"]) else []
    words = words[: len(words) - len(redirect)]
    if program == "mkdir":
        return Path(words[-1]).mkdir(parents=True, exist_ok=True)
    if samples and words[0] in ("generate", "train") and words[1].endswith(".toml"):
        words += ["--samples", samples]
    printed = handfarm(*words) if program == "handfarm" else " ".join(words) + "\n"
    if redirect:  # As Windows PowerShell writes it.
        arrow, name = redirect
        with Path(name).open("w" if arrow == ">" else "a", encoding="utf-16", newline="\r\n") as to:
            to.write(printed)


def walk(page, samples):
    for kind, title, text in BLOCK.findall(page.read_text()):
        if name := title or (kind == "toml" and re.findall(r"\A# (\S+\.toml)|", text)[0]):
            Path(name).write_text(text, newline="\r\n")
        elif kind in ("sh", "console"):
            prompt = r"\$ " if kind == "console" else ""
            for line in re.findall(rf"^{prompt}(.+)", text.replace("\\\n", ""), re.M):
                run_line(line.split(" | ")[0], samples)


def check_wildcards(model):
    handfarm("rig", "record", "sim:v", "-o", "wild")
    answers = handfarm("recognize", model, r"wild\v\*0.png", "--json").splitlines()
    assert len(answers) == len(list(Path("wild/v").glob("*0.png"))) > 0


def check_s3_and_linux_workers(model, scratch):
    """The worker accepts the CRLF copy as its own code, and can unpickle what it is sent."""
    Path("two.toml").write_text(servers.TWO_POSTURES)
    corpus = f"s3://{servers.BUCKET}/two.zarr"
    with servers.s3_server(scratch) as settings:
        os.environ.update(settings)
        servers.s3_client(settings["AWS_ENDPOINT_URL"]).upload_file(model, servers.BUCKET, "model")
        handfarm("recognize", f"s3://{servers.BUCKET}/model", r"wild\v\*0.png")
        with servers.scheduler(scratch) as scheduler, servers.worker(scheduler.address, scratch):
            cluster = "--scheduler", scheduler.address
            handfarm("generate", "two.toml", "-o", corpus, "--samples", 40, *cluster)
            handfarm("evaluate", model, corpus, *cluster)
        handfarm("verify", corpus)


def main(folder, scratch, samples):
    home = folder / "python"
    os.environ.update(
        WINEPREFIX=str(folder / "wine"), WINEDLLOVERRIDES=DLLS, WINEDEBUG="-all",
        WINEPATH=rf"Z:{home}\Scripts;Z:{home}\Library\bin".replace("/", "\\"),
    )  # fmt: skip
    if not home.exists():
        install_python(home)
    (desk := scratch / "my gestures").mkdir()
    os.chdir(desk)
    with wine_server():
        install_handfarm(home, scratch)
        walk(ROOT / "README.md", samples)
        model = min(desk.glob("*.model")).name
        check_wildcards(model)
        print("> a killed command's workers end", flush=True)
        wine(home / "python.exe", "-c", KILLED_COMMAND)
        check_s3_and_linux_workers(model, scratch)
    print("Everything passed under Wine.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, help="for each recipe, to save time")
    parser.add_argument("--folder", type=Path, help="keeps Python and Wine's files for a next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="handfarm-wine-") as scratch:
        main((options.folder or Path(scratch)).resolve(), Path(scratch), options.samples)
