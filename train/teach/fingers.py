"""Words for the fingers and their spread where words fit, and degrees where they do not."""

import itertools
from functools import cache

import numpy as np

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.posture import FINGER_WORDS
from .observations import Seen
from .trials import Table, degrees, try_table

_WORDS = [word for word in FINGER_WORDS if word != "any"]
_ANGLES = np.column_stack([sk.MCP, sk.PIP, sk.DIP, sk.SPREAD])  # (fingers, joints)
_ERRORS_DEG = np.array([5.0, 6.0, 10.0, 3.0])  # of those joints, as the networks read renders
_ROOMS_DEG = {"mcp": 16.0, "pip": 16.0, "dip": 20.0, "spread": 5.0}  # nearly as wide as words
_UNDECIDED = 6.0  # One word is then less than 20 times as likely as another.
_UNUSUAL = 4.0
"""A word fits a finger up to this squared Mahalanobis distance, given the other fingers."""


def _offsets(table: Table, seen: Seen) -> tuple[Floats, Floats]:
    """The fingers' 16 angles less their mean over a table's hands, and the inverse covariance."""
    drawn = try_table(table).angles_deg[:, _ANGLES.ravel()]
    errors = np.tile(seen.doubt * _ERRORS_DEG, len(_ANGLES))
    offsets = seen.usual_deg[_ANGLES.ravel()] - drawn.mean(axis=0)
    return offsets, np.linalg.inv(np.cov(drawn.T) + np.diag(errors**2))


def _misfit(table: Table, seen: Seen) -> float:
    """Twice the negative log likelihood, but for a constant."""
    offsets, precision = _offsets(table, seen)
    return float(offsets @ precision @ offsets - np.linalg.slogdet(precision)[1])


def _by_fit(tables: list[Table], seen: Seen) -> list[Table]:
    return sorted(tables, key=lambda table: _misfit(table, seen))


def _finger_misfits(table: Table, seen: Seen) -> dict[str, float]:
    offsets, precision = _offsets(table, seen)
    pulls = (precision @ offsets).reshape(_ANGLES.shape)
    blocks = np.einsum("iaib->iab", precision.reshape(*_ANGLES.shape, *_ANGLES.shape))
    squares = (pulls * np.linalg.solve(blocks, pulls[..., None])[..., 0]).sum(axis=1)
    return dict(zip(sk.FINGERS, squares.tolist(), strict=True))


@cache
def _usual_deg() -> Floats:
    """(words, fingers, joints)"""
    tables = (dict.fromkeys(sk.FINGERS, word) | {"thumb": "out"} for word in _WORDS)
    return np.array([try_table(table).angles_deg.mean(axis=0)[_ANGLES] for table in tables])


def _spreads(table: Table) -> list[Table]:
    crossable = table["index"] == table["middle"] == "straight"
    return [table | {"spread": word} for word in ("together", "apart", *["crossed"] * crossable)]


def _nearest_words(seen: Seen, thumb: Table | str) -> Table:
    """The likeliest word for each finger, whether or not it fits."""
    bends = np.square((_usual_deg() - seen.usual_deg[_ANGLES]) / _ERRORS_DEG)[..., :3].sum(axis=2)
    near = dict(zip(sk.FINGERS, np.array(_WORDS)[bends.T.argsort()[:, :2]].tolist(), strict=True))
    table: Table = {finger: words[0] for finger, words in near.items()}
    table |= {"spread": "together", "thumb": thumb}
    # A word's range depends on the other digits: a finger curls less beside a straight one.
    for finger, words in near.items():
        table = _by_fit([table | {finger: word} for word in words], seen)[0]
    return table


def _between(best: Table, rival: Table, seen: Seen) -> list[str]:
    """The fingers that lie between two words for their spread, and so have neither."""
    if (_misfit(rival, seen) - _misfit(best, seen)) * seen.doubt**2 > _UNDECIDED:
        return []
    first, second = (try_table(own).angles_deg[:, sk.SPREAD].mean(axis=0) for own in (best, rival))
    return list(itertools.compress(sk.FINGERS, abs(first - second) > _ERRORS_DEG[-1]))


def describe_fingers(seen: Seen, thumb: Table | str) -> Table:
    """A table with this thumb. A finger that no word fits has degrees, if hands can form that."""
    table, rival, *_ = _by_fit(_spreads(_nearest_words(seen, thumb)), seen)
    undecided, worded = dict.fromkeys(_between(table, rival, seen), np.inf), list(sk.FINGERS)
    while worded:
        misfits = _finger_misfits(table, seen) | undecided
        if misfits[worst := max(worded, key=misfits.__getitem__)] <= _UNUSUAL:
            break
        worded.remove(worst)
        changed = table | {worst: degrees(seen, worst, _ROOMS_DEG)}
        if try_table(changed).formable or not try_table(table).formable:
            table = changed
    return table
