"""Words for the fingers and their spread where words fit, and degrees where they do not."""

import itertools
from functools import cache

import numpy as np

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.posture import FINGER_WORDS
from .trials import Table, degrees, try_table

_WORDS = [word for word in FINGER_WORDS if word != "any"]
_ANGLES = np.column_stack([sk.MCP, sk.PIP, sk.DIP, sk.SPREAD])  # (fingers, joints)
_ERRORS_DEG = np.array([5.0, 6.0, 10.0, 3.0])  # of those joints, as seen in a few frames
_ROOMS_DEG = {"mcp": 15.0, "pip": 15.0, "dip": 15.0, "spread": 5.0}
_UNDECIDED = 6.0  # One word is then less than 20 times as likely as another.
_UNUSUAL = 4.0
"""A word fits a finger up to this squared Mahalanobis distance, given the other fingers."""


def _offsets(drawn_deg: Floats, seen_deg: Floats) -> tuple[Floats, Floats]:
    """The fingers' 16 angles less their mean over a table's hands, and the inverse covariance."""
    drawn = drawn_deg[:, _ANGLES.ravel()]
    covariance = np.cov(drawn.T) + np.diag(np.tile(_ERRORS_DEG, len(_ANGLES)) ** 2)
    return seen_deg[_ANGLES.ravel()] - drawn.mean(axis=0), np.linalg.inv(covariance)


def _misfit(drawn_deg: Floats, seen_deg: Floats) -> float:
    """Twice the negative log likelihood, but for a constant."""
    offsets, precision = _offsets(drawn_deg, seen_deg)
    return float(offsets @ precision @ offsets - np.linalg.slogdet(precision)[1])


def _likeliest(tables: list[Table], seen_deg: Floats) -> Table:
    return min(tables, key=lambda table: _misfit(try_table(table).angles_deg, seen_deg))


def _finger_misfits(table: Table, seen_deg: Floats) -> dict[str, float]:
    offsets, precision = _offsets(try_table(table).angles_deg, seen_deg)
    pulls = (precision @ offsets).reshape(_ANGLES.shape)
    blocks = np.einsum("iaib->iab", precision.reshape(*_ANGLES.shape, *_ANGLES.shape))
    squares = (pulls * np.linalg.solve(blocks, pulls[..., None])[..., 0]).sum(axis=1)
    return dict(zip(sk.FINGERS, squares.tolist(), strict=True))


@cache
def _usual_deg() -> Floats:
    """(words, fingers, joints)"""
    tables = (dict.fromkeys(sk.FINGERS, word) | {"thumb": "out"} for word in _WORDS)
    return np.array([try_table(table).angles_deg.mean(axis=0)[_ANGLES] for table in tables])


def nearest_words(angles_deg: Floats, thumb: Table | str) -> Table:
    """The likeliest word for each finger and for the spread, whether or not it fits."""
    seen = np.median(angles_deg, axis=0)
    bends = np.square((_usual_deg() - seen[_ANGLES]) / _ERRORS_DEG)[..., :3].sum(axis=2)
    near = {
        f: [_WORDS[i] for i in own[:2]]
        for f, own in zip(sk.FINGERS, bends.T.argsort(), strict=True)
    }
    table: Table = {finger: words[0] for finger, words in near.items()}
    table |= {"spread": "together", "thumb": thumb}
    # A word's range depends on the other digits: a finger curls less beside a straight one.
    for finger, words in near.items():
        table = _likeliest([table | {finger: word} for word in words], seen)
    return _likeliest(_spreads(table), seen)


def _spreads(table: Table) -> list[Table]:
    crossable = table["index"] == table["middle"] == "straight"
    return [table | {"spread": word} for word in ("together", "apart", *["crossed"] * crossable)]


def _between_spreads(table: Table, seen_deg: Floats) -> list[str]:
    """The fingers that lie between two words for their spread, and so have neither."""
    trials = [try_table(own).angles_deg for own in _spreads(table)]
    (best, first), (rival, second), *_ = sorted(
        ((_misfit(drawn, seen_deg), drawn) for drawn in trials), key=lambda pair: pair[0]
    )
    moved = abs(first.mean(axis=0) - second.mean(axis=0))[sk.SPREAD] > _ERRORS_DEG[-1]
    return list(itertools.compress(sk.FINGERS, moved)) if rival - best < _UNDECIDED else []


def with_degrees(table: Table, angles_deg: Floats) -> Table:
    """The table, with degrees for each finger whose word does not fit, if hands can form that."""
    seen, worded = np.median(angles_deg, axis=0), list(sk.FINGERS)
    undecided = dict.fromkeys(_between_spreads(table, seen), np.inf)
    while worded:
        misfits = _finger_misfits(table, seen) | undecided
        if misfits[worst := max(worded, key=misfits.__getitem__)] <= _UNUSUAL:
            break
        worded.remove(worst)
        changed = table | {worst: degrees(angles_deg, worst, _ROOMS_DEG)}
        if try_table(changed).formable or not try_table(table).formable:
            table = changed
    return table
