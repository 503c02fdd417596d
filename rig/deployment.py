"""A rig's folder: the model that runs, and the one before it.

They are the two highest-numbered files in `deployed/`. A deployment adds a number and a rollback
gives the older file a new one, so each is one rename, and no kill can leave it half done. Only a
file that the folder's mark lists is ever removed or renamed. A model's settings are written beside
its new name before that rename.
"""

import filecmp
import re
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, Self

from ..core.errors import HandfarmError, choices
from ..core.frames.frame import Frame
from ..core.storage.files import fetched, refuse_foreign, replacing
from ..core.storage.owned import ANY_CONTENT, Owned
from ..core.storage.places import OnDisk, place
from ..recognize.model import Model, is_model
from ..recognize.recognizer import Recognizer
from .control.deployed import SUFFIX, Setup, content_of, edited_settings, if_there, settings_beside
from .control.settings import Control
from .defaults import Say
from .events import contenders

WATCH_S = 0.25
"""How often a running loop looks for a new model."""
_FOLDER, _NAME = "deployed", re.compile(r"[0-9]{6,}\.model")
_COUNTED = re.compile(r"00[0-9]{4}\.model")  # No date begins so.


class Verified(NamedTuple):
    """A model that passed, and the postures whose self-test frames it misread."""

    model: Model
    misread: list[str]


def _try_model(path: str | Path, frames: int | None = None) -> Verified:
    """Load a model and run its self-test frames, or so many of them."""
    try:
        model, misread = Model.load(path), []
        recognizer = Recognizer(model)
        examples = zip(model.postures, model.test_depth, model.test_cameras, strict=True)
        for name, depth, lens in islice(examples, frames):
            hands = recognizer.recognize(Frame.of(depth, lens, name))
            if not any(name in contenders(hand) for hand in hands):
                misread.append(name)
    except HandfarmError:
        raise
    except Exception as error:  # Whatever it raises here, it would raise in the loop.
        raise HandfarmError(
            f"{path}: the model does not run in this handfarm ({type(error).__name__}: {error}). "
            "Train it again."
        ) from error
    return Verified(model, misread)


def verify_model(path: str | Path) -> Verified:
    """Load a model and run its self-test frames. It must read more than half correctly."""
    model, misread = tried = _try_model(path)
    if misread and 2 * len(misread) >= len(model.postures):
        raise HandfarmError(
            f"{path}: the model misreads its own self-test frames of {choices(misread, 'and')}. "
            "Train it again, on more samples."
        )
    return tried


def _owned(rigdir: str | Path) -> Owned:
    return Owned(place(Path(rigdir, _FOLDER)), "rig", ".handfarm-rig-1")


def _numbered(rigdir: str | Path) -> list[Path]:
    files = [path for path in Path(rigdir, _FOLDER).glob("*.model") if _NAME.fullmatch(path.name)]
    return sorted(files, key=lambda path: -int(path.stem))


def _counted(rigdir: str | Path) -> list[Path]:
    """The numbered files, less those that a user has named after a day or a step of training."""
    files = _numbered(rigdir)  # First, as a file is recorded before it is there.
    recorded = _owned(rigdir).recorded()
    return [path for path in files if path.name in recorded or _COUNTED.fullmatch(path.name)]


def deployed(rigdir: str | Path) -> list[Path]:
    """The files of the current model and then the previous one, as far as there are any."""
    return _counted(rigdir) or _numbered(rigdir)


def _ours(rigdir: str | Path) -> list[Path]:
    """In a folder with no mark, ours are known by their numbers: 1, or two or three in a row."""
    files, owned = _counted(rigdir), _owned(rigdir)
    if owned.is_marked():
        return [path for path in files if owned.owns(path.name)]
    numbers = [int(path.stem) for path in files]
    in_a_row = len(files) in (2, 3) and numbers[0] - numbers[-1] == len(files) - 1
    if in_a_row or numbers == [1]:
        return [path for path in files if path.is_file() and is_model(path)]
    return []


def _next_file(rigdir: str | Path) -> Path:
    last = max((int(path.stem) for path in _counted(rigdir)), default=0)
    files = (Path(rigdir, _FOLDER, f"{number:06}.model") for number in count(last + 1))
    return next(file for file in files if not (file.exists() or settings_beside(file).exists()))


def _our_settings(rigdir: str | Path) -> list[Path]:
    paths = (Path(rigdir, _FOLDER, name) for name in _owned(rigdir).recorded())
    return [path for path in paths if path.name.endswith(SUFFIX) and path.exists()]


def _write(path: Path, content: bytes) -> None:
    with replacing(path, Path.is_file, "settings file") as partial:
        partial.write_bytes(content)


def _make_current(
    file: Path, rigdir: str | Path, settings: bytes | None = None, *, move: bool = False
) -> None:
    ours, current = _ours(rigdir), _next_file(rigdir)
    beside = [*_our_settings(rigdir), *[settings_beside(current)] * (settings is not None)]
    _owned(rigdir).record({path.name: ANY_CONTENT for path in (current, *ours, *beside)})
    if settings is not None:
        _write(settings_beside(current), settings)
    if move and file in ours:
        file.rename(current)
    else:
        with replacing(current, lambda _: False, "model") as partial:
            shutil.copyfile(file, partial)
            Model.load(partial)


class _Choice(NamedTuple):
    file: Path
    verified: Verified
    faults: list[HandfarmError]  # of the files that were tried before it


def _first_good(files: Sequence[str | Path], verify: Callable[[str | Path], Verified]) -> _Choice:
    """The first model that passes. Raises if none does."""
    faults: list[HandfarmError] = []
    for file in files:
        try:
            return _Choice(Path(file), verify(file), faults)
        except HandfarmError as error:
            faults.append(error)
    raise faults[0]


def _prune(rigdir: str | Path) -> None:
    """Keep the current model and the last good one. What a killed deployment left goes too."""
    older = deployed(rigdir)[1:]
    if len(older) > 1:
        with suppress(HandfarmError):  # With none to go back to, the newest stays.
            older.insert(0, older.pop(older.index(_first_good(older, _verify_deployed).file)))
    partials = Path(rigdir, _FOLDER).glob(".partial-*")
    _owned(rigdir).remove(path.name for path in (*older[1:], *partials))
    _prune_settings(rigdir)


def _prune_settings(rigdir: str | Path) -> None:
    needed = set(map(settings_beside, _numbered(rigdir)))
    _owned(rigdir).remove(path.name for path in _our_settings(rigdir) if path not in needed)


def _verify_deployed(file: str | Path) -> Verified:
    verified = verify_model(file)
    Setup.of(verified.model, if_there(settings_beside(Path(file))))
    return verified


def deploy(model: str | Path, rigdir: str | Path) -> Verified:
    """Verify a model, on disk or in S3, and make it current in a rig's folder, new or old.

    The folder's `control.toml`, if it has one, is checked and deployed with it. Deploying the same
    model and settings again changes nothing, so the previous ones are not lost.
    """
    if not isinstance(place(rigdir), OnDisk):
        raise HandfarmError(f"{place(rigdir)}: a rig's folder must be on a disk. Give a path.")
    try:
        refuse_foreign(_next_file(rigdir), is_model, "model")
        with fetched(model) as file:
            try:
                verified = verify_model(file)
            except HandfarmError as error:  # The file may be a temporary copy.
                raise HandfarmError(str(error).replace(str(file), str(place(model)), 1)) from error
            Setup.of(verified.model, if_there(edited := edited_settings(rigdir)))
            settings = content_of(edited)
            # A rig that runs a file of the user's naming keeps a copy to go back to.
            for running in [] if _counted(rigdir) else _numbered(rigdir)[:1]:
                with suppress(HandfarmError):
                    _make_current(running, rigdir)
            if not any(
                filecmp.cmp(file, path, shallow=False)
                and content_of(settings_beside(path)) == settings
                for path in _counted(rigdir)[:1]
            ):
                _make_current(file, rigdir, settings)
        _prune(rigdir)
    except OSError as error:
        raise _unchangeable(rigdir, error) from error
    return verified


def rollback(rigdir: str | Path) -> Verified:
    """Exchange the current model and the last one before it that still passes, with their settings.

    The folder's `control.toml` goes back too, unless it has edits that were never deployed. What it
    held is kept beside it, under the number of the model that stops.
    """
    if len(files := deployed(rigdir)) < 2:
        raise HandfarmError(
            f"{rigdir}: there is no previous model to go back to. Use `handfarm rig deploy`."
        )
    file, verified, _ = _first_good(files[1:], _verify_deployed)
    try:
        edited, settings = edited_settings(rigdir), content_of(settings_beside(file))
        _make_current(file, rigdir, settings, move=True)
        _prune_settings(rigdir)
        if content_of(edited) == content_of(settings_beside(files[0])) != settings:
            # Its deployed copy goes at the next deployment, and the user may have no other.
            kept = Path(rigdir, f"control-{files[0].stem}.toml")
            if edited.exists() and not kept.exists():
                _write(kept, edited.read_bytes())
            if settings is None:
                edited.unlink()
            else:
                _write(edited, settings)
    except OSError as error:
        raise _unchangeable(rigdir, error) from error
    return verified


def _unchangeable(rigdir: str | Path, error: OSError) -> HandfarmError:
    return HandfarmError(f"{rigdir}: cannot change the rig ({error.strerror}). Make it writable.")


class Deployment:
    """The `setup` to run: that of a file, or a rig folder's, which is watched while entered.

    A new model is verified on another thread, and is taken up only if it passes. `control` takes
    the place of the folder's settings.
    """

    def __init__(
        self, where: str | Path, say: Say, control: Control | str | Path | None = None
    ) -> None:
        self._control = control
        self._place, self._say, self._stop = Path(where), say, threading.Event()
        self._thread = threading.Thread(target=self._watch, name="deployment", daemon=True)
        files: Sequence[str | Path] = deployed(where) if self._place.is_dir() else [where]
        if not files:
            raise HandfarmError(
                f"{where}: no model is deployed here. Use `handfarm rig deploy MODEL {where}`."
            )
        self._seen = _identity(Path(files[0]))
        choice = _first_good(files, self._tried)
        self.setup = self._setup(choice.verified.model, choice.file)
        if choice.faults:
            say("warning", f"{choice.faults[0]} The previous model runs instead.")
        elif self._place.is_dir() and control is None:
            edited = edited_settings(self._place)
            if content_of(edited) != content_of(settings_beside(choice.file)):
                say(
                    "warning",
                    f"{edited} has changed since the last deployment, whose settings run instead. "
                    f"Use `handfarm rig deploy {choice.file} {where}`.",
                )

    @property
    def model(self) -> Model:
        return self.setup.model

    def _setup(self, model: Model, file: Path) -> Setup:
        own = if_there(settings_beside(file)) if self._place.is_dir() else None
        return Setup.of(model, self._control or own)

    def _tried(self, file: str | Path) -> Verified:
        verified = _try_model(file, 1)
        if self._control is None:  # A mistake in settings that are given is no model's fault.
            self._setup(verified.model, Path(file))
        return verified

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._stop.wait(WATCH_S):
            with suppress(HandfarmError, OSError):  # The disk may be back at the next look.
                self._look()

    def _look(self) -> None:
        for path in deployed(self._place)[:1]:
            if (identity := _identity(path)) != self._seen:
                self._seen = identity
                try:
                    self.setup = self._setup(verify_model(path).model, path)
                    self._say("model", f"{path} is now running.")
                except HandfarmError as error:
                    self._say("warning", f"{error} The old model keeps running.")


def _identity(path: Path) -> tuple[Path, int, int] | None:
    """What changes when a file is replaced, or is still being copied in by another tool."""
    try:
        status = path.stat()
    except OSError:
        return None
    return path, status.st_size, status.st_mtime_ns
