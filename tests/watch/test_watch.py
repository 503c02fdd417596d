import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect
from support.chromium import browser, page
from support.commands import MAIN
from support.streams import as_lines, posed

from handfarm.api import HandfarmError, Recipe, SourceOptions, watch

__all__ = ["browser", "page"]  # Fixtures, which pytest looks for here.

pytestmark = pytest.mark.slow

FIST, POINT = "[postures.fist]\n", '[postures.point]\nindex = "straight"\n'


@contextmanager
def watching(*arguments, cwd):
    """The command's address and its process. Ctrl-C must end it, and all that it started."""
    command = [sys.executable, "-c", MAIN, "watch", *arguments, "--jobs", "1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=cwd, **pipes) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0], process
            started = psutil.Process(process.pid).children()
        finally:
            process.send_signal(signal.SIGINT)
        process.printed, errors = process.communicate(timeout=120)
    assert process.returncode == 0 and "Traceback" not in errors
    left = psutil.wait_procs(started, timeout=5)[1]
    assert [own for own in left if own.status() != psutil.STATUS_ZOMBIE] == []


def test_a_new_posture_is_read_live_and_outlasts_mistakes(page, tmp_path):
    (recipe := tmp_path / "mine.toml").write_text(FIST)
    hands = posed(1, {"point": {"index": "straight"}}, views={"tilt": 5})
    (tmp_path / "hands.jsonl").write_text("\n".join(as_lines(hands.joints.repeat(60, axis=0))))
    shown, work = page.locator(".hand .posture"), page.locator("#work")
    with watching("mine.toml", "hands.jsonl", cwd=tmp_path) as (url, process):
        page.goto(url)
        expect(work).to_have_text("The model is up to date.", timeout=300_000)
        expect(page.locator(".hand")).to_contain_text("nearest fist")
        recipe.write_text(FIST + POINT)
        expect(shown).to_have_text("point")
        expect(page.locator("#findings")).to_contain_text("postures 2, unreachable 0")

        for wrong, cause in ('palm = "x"', "direction"), ('thumb.touches = "index"', "reach"):
            recipe.write_text(text := f"{FIST}{POINT}{wrong}")
            expect(page.locator(".mistake")).to_contain_text(cause)
            expect(work).to_have_text("1 mistake. The last good model is still in use.")
            expect(shown).to_have_text("point")
        expect(page.locator("#findings")).to_contain_text('give "point" index = "curved"')
        written = recipe.stat().st_mtime_ns
    expect(work).to_contain_text("has stopped")
    assert "start  point" in process.printed
    assert (recipe.read_text(), recipe.stat().st_mtime_ns) == (text, written)
    assert {path.name for path in tmp_path.iterdir()} == {"mine.toml", "hands.jsonl"}


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["gone.toml"], {}, "no such recipe"),
        ([Recipe.from_dict({"postures": {"a": {}}})], {}, "Give its TOML file"),
        (["asl", "no-such-source"], {}, "no such source"),
        (["asl"], {"port": 70000}, "Choose another"),
        (["asl"], {"jobs": 0}, "1 or more"),
        (["asl"], {"options": SourceOptions(rotation=90)}, "need a source"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_trained(arguments, options, cause):
    with pytest.raises(HandfarmError, match=cause):
        watch(*arguments, **options)


def test_a_simulated_person_waits_for_a_posture_to_be_written(tmp_path):
    (recipe := tmp_path / "mine.toml").write_text(FIST)
    with watching("mine.toml", "sim:point", cwd=tmp_path) as (url, process):
        assert 'no posture "point"' in next(line for line in process.stderr if "error" in line)
        recipe.write_text(FIST + POINT)
        urllib.request.urlopen(f"{url}live").close()  # as an open page asks
        assert "start  point" in process.stdout.readline()
