"""The settings that go with each model in a rig's folder.

A user edits `control.toml`. Deploying keeps a copy beside the model, and that copy is what runs.
"""

from pathlib import Path
from typing import NamedTuple

from ...recognize.model import Model
from .settings import FILE, Control, read_control

SUFFIX = f".{FILE}"


class Setup(NamedTuple):
    """What a loop runs. The two change together."""

    model: Model
    control: Control

    @classmethod
    def of(cls, model: Model, settings: Control | str | Path | None) -> "Setup":
        """Raises if the settings cannot be read, or name something that the model lacks."""
        if isinstance(settings, str | Path):
            control = read_control(settings).spelt_for(model, str(settings))
        else:
            control = (settings or Control()).spelt_for(model, "`control=`")
        return cls(control.applied_to(model), control)


def settings_beside(model_file: Path) -> Path:
    """Where a deployed model's settings are kept, if it has any."""
    return model_file.with_suffix(SUFFIX)


def edited_settings(rigdir: str | Path) -> Path:
    """The file that a user edits, if need be in other letter case or as Notepad names it."""
    usual = Path(rigdir, FILE)
    others = (path for path in Path(rigdir).glob("*") if path.name.lower() in (FILE, f"{FILE}.txt"))
    return usual if usual.exists() else min(others, default=usual)


def if_there(path: Path) -> Path | None:
    return path if path.exists() else None


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
