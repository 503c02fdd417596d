"""How soon `watch` shows an edit in Chromium and recognises it, beside `train` after that edit.

    python benchmarks/watch.py

The recipe and the edit are those of from_recipe.py. The source is depth frames of the edited
posture. All times are on the clock, so the machine should be quiet.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from from_recipe import AFTER, BEFORE, command, ten_postures, timed
from playwright.sync_api import sync_playwright

SHOWS = """() => [...document.querySelectorAll(".card")].some((card) =>
    card.textContent.includes("middle hooked")
    && card.querySelector(".turnable").dataset.shows?.includes(card.card.facts.key))"""
READS = """() => document.querySelector(".hand .posture")?.textContent === "mine" """


def watched(page, recipe, edited):
    """The seconds from the save until the card has its new picture, and until the hand is read."""
    page.wait_for_selector("text=These are estimates")
    page.wait_for_selector(".hand")
    assert not page.evaluate(READS)
    recipe.write_text(edited, encoding="utf-8")
    began = time.perf_counter()
    for condition in SHOWS, READS:
        while not page.evaluate(condition):
            time.sleep(0.02)
        yield time.perf_counter() - began


def main():
    recipe, text = Path("recipe.toml"), ten_postures()
    recipe.write_text(text + AFTER, encoding="utf-8")
    timed("rig", "record", "sim:mine,mine,mine", "--postures", recipe, "-o", "frames")
    recipe.write_text(text + BEFORE, encoding="utf-8")
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command("watch", recipe, "frames"), **pipes) as process,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(600_000)
            page.goto(re.search(r"http\S+", process.stderr.readline())[0])
            page.wait_for_selector("text=up to date")
            shutil.copytree("cache", "before")
            shown, read = watched(page, recipe, text + AFTER)
        finally:
            process.send_signal(signal.SIGINT)
    trained = timed("train", recipe, "-o", "a.model", HANDFARM_CACHE="before")[1]
    print(f"shown after {shown:.2f} s, recognised after {read:.1f} s; train takes {trained:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["HANDFARM_CACHE"] = str(Path("cache").absolute())
        main()
