"""What several test files share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/released"
FOLDERS = ("api", "cli", "core", "handmodel", "recognize", "render", "rig", "train", "watch")
