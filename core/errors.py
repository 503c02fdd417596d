"""The one exception that stands for a user's mistake."""

import re
from collections.abc import Iterable

_KEYWORD = re.compile(r'`([a-z_]+?)(?:_mm|_s)?=(?:True|"([^`]*)"|([^`]*))`')


class HandfarmError(Exception):
    """Bad input. The message names the file, the cause and the fix.

    It names an option as Python callers type it, in backquotes: `jobs=` or `method="isosom"`.
    The command line prints those as its own flags. Several mistakes are one argument each.
    """

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class Mistakes:
    """Gathers the errors of each `with` block, so that a user can mend them all in one go."""

    MOST = 50

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def __bool__(self) -> bool:
        return bool(self._messages)

    def add(self, *messages: str) -> None:
        self._messages |= dict.fromkeys(messages)
        if len(self._messages) >= self.MOST:
            self.raise_any()

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, HandfarmError):
            self.add(*error.args)
        return isinstance(error, HandfarmError)

    def raise_any(self) -> None:
        if self._messages:
            raise HandfarmError(*list(self._messages)[: self.MOST]) from None


class UnreachableError(HandfarmError):
    """This machine gets no answer from a store. Another machine might."""


def as_flags(message: str) -> str:
    """Rewrite the library's keywords as flags: `depth_unit_mm=0.25` becomes --depth-unit 0.25."""
    return _KEYWORD.sub(
        lambda found: f"--{found[1].replace('_', '-')} {found[2] or found[3] or ''}".strip(),
        message,
    )


def choices(words: Iterable[str], joiner: str = "or") -> str:
    """List words as a sentence does: "a, b or c"."""
    *rest, last = words
    return f"{', '.join(rest)} {joiner} {last}" if rest else last


def missing_extra(extra: str, subject: str) -> HandfarmError:
    return HandfarmError(
        f"{subject} needs handfarm's extra `{extra}`. In its folder, run pip install '.[{extra}]'."
    )
