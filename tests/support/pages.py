"""Reading the manual's pages, and comparing the output that they show with the real one."""

import re
from typing import NamedTuple

import typer

from handfarm.cli.main import app

from . import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
_FILE_NAME = re.compile(r"# ([\w-]+\.(?:toml|py))\n")
_MEASURED = r"\d+%|\d+\.\d+"
# Processors round differently, so a score, a time or a percentage may be a little off the page's.
_SLACK, _SLACK_PERCENT = 0.1, 8


class Block(NamedTuple):
    kind: str
    file: str | None  # The reader is to save the block under this name.
    text: str

    def commands(self):
        """Each command line, and the output shown for it, which is None in an `sh` block."""
        text = self.text.replace("\\\n", "")
        if self.kind == "console":
            return re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", text, re.M)
        return [(line, None) for line in text.splitlines()] if self.kind == "sh" else []


def blocks(page):
    for kind, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        named = _FILE_NAME.match(text)
        yield Block(kind, title or (named and named[1]), text)


def find_command(words):
    """The command that the first words name, and the other words."""
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def _is_close(shown, real):
    slack = _SLACK_PERCENT if shown.endswith("%") else _SLACK
    return abs(float(shown.rstrip("%")) - float(real.rstrip("%"))) <= slack


def agrees(shown, real):
    """Whether a page may show this for that output. `...` stands for anything, even nothing."""
    shown, real = " ".join(shown.split()), " ".join(real.split())
    pattern = ".*?".join(
        f"({_MEASURED})".join(map(re.escape, re.split(_MEASURED, part.strip())))
        for part in shown.split("...")
    )
    found = re.fullmatch(pattern, real)
    return bool(found) and all(map(_is_close, re.findall(_MEASURED, shown), found.groups()))
