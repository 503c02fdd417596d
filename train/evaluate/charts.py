"""The report's tables and charts, as element trees, in which a user's text can only be text."""

from collections.abc import Mapping, Sequence
from typing import TypeVar
from xml.etree.ElementTree import Element

from .metrics import FURTHEST, STEPS

_MOST_POSTURES = 40  # in a confusion matrix
_WIDTH, _HEIGHT, _LEFT, _TOP = 480, 220, 44, 22

Row = TypeVar("Row")


def tag(name: str, /, *content: Element | str, **attributes: object) -> Element:
    """An element. An attribute's underscores are hyphens, and a last one is dropped."""
    named = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, named)
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def percent(share: float) -> str:
    return f"{share:.1%}"


def _bar_table(head: Sequence[str], rows: Mapping[str, tuple[float, str, int]]) -> Element:
    """Each row has its bar's length from 0 to 1, its value in words, and a count."""
    subject, value, unit = head
    titles = tag("th", subject), tag("th", value, colspan=2), tag("th", unit, class_="number")
    lines = [
        tag(
            "tr",
            tag("th", name),
            tag("td", tag("div", style=f"width:{percent(length)}"), class_="bar"),
            tag("td", text, class_="number"),
            tag("td", f"{count:,}", class_="number faint"),
        )
        for name, (length, text, count) in rows.items()
    ]
    return tag("table", tag("thead", tag("tr", *titles)), tag("tbody", *lines), class_="bars")


def with_open_end(rows: Mapping[str, Row]) -> dict[str, Row]:
    """Rows by distance, with the last range named for its start alone."""
    furthest = f"{FURTHEST.partition('-')[0]} or more"
    return {furthest if name == FURTHEST else name: row for name, row in rows.items()}


def bars(
    rows: Mapping[str, tuple[int, int]], subject: str, success: str, unit: str = "frames"
) -> Element:
    """A table of (successes, frames) by name."""
    shares = {k: (good / count, percent(good / count), count) for k, (good, count) in rows.items()}
    return _bar_table((subject, success, unit), shares)


def error_bars(rows: Mapping[str, tuple[float, int]], subject: str, longest_mm: float) -> Element:
    """A table of (mean error, fingertips) by name."""
    errors = {k: (mm / longest_mm, f"{mm:.1f} mm", count) for k, (mm, count) in rows.items()}
    return _bar_table((subject, "mean error", "tips"), errors)


def confusion(guesses: Mapping[tuple[str, str | None], int], order: Sequence[str]) -> list[Element]:
    """A row for each posture shown and a column for each first candidate, with a note."""
    frames, wrong = dict.fromkeys(order, 0), dict.fromkeys(order, 0)
    for (shown, first), count in guesses.items():
        frames[shown] += count
        for name in {shown, first or shown} if first != shown else ():
            wrong[name] += count
    seen = [name for name in order if frames[name] or wrong[name]]
    kept = set(sorted(seen, key=lambda name: -wrong[name])[:_MOST_POSTURES])
    names = [name for name in seen if name in kept]
    missed = any(first is None for _, first in guesses)
    columns: list[str | None] = [*names, *[None] * missed]

    def cell(shown: str, first: str | None) -> Element:
        if not (count := guesses.get((shown, first), 0)):
            return tag("td")
        share, right = count / frames[shown], shown == first
        strength = share if right else share**0.5
        return tag(
            "td",
            f"{100 * share:.0f}" if share >= 0.005 else "·",
            class_=f"{'right' if right else 'wrong'}{' strong' * (strength > 0.6)}",
            style=f"--share:{percent(strength)}",
            title=f"{shown} → {first or 'no hand'}: {count:,} of {frames[shown]:,}",
        )

    long = any(len(name) > 2 for name in names)  # A letter on its side looks like another.
    head = (
        tag("th", tag("span", name or "no hand", class_="long" * (long or not name)))
        for name in columns
    )
    rows = (
        tag("tr", tag("th", shown), *(cell(shown, first) for first in columns))
        for shown in names
        if frames[shown]
    )
    table = tag(
        "table", tag("tr", tag("td"), *head), *rows,
        class_="matrix", style=f"--columns:{len(columns)}",
    )  # fmt: skip
    note = "Each row is a posture that was shown, and gives the per cent of its frames that got "
    note += "each first guess. Blue is right, and red is wrong."
    if len(seen) > len(names):
        note += f" These are the {len(names)} most confused of {len(seen)} postures."
    return [tag("p", note), tag("div", table, class_="scroll", tabindex=0)]


def curves(shares: Mapping[str, Sequence[float]], threshold: float) -> list[Element]:
    """Shares against the STEPS + 1 thresholds, with the model's own marked, and a key."""
    parts, key = [], []
    bottom, right = _TOP + _HEIGHT, _LEFT + _WIDTH
    for k in range(6):
        x, y = _LEFT + _WIDTH * k // 5, bottom - _HEIGHT * k // 5
        parts += [
            tag("line", x1=_LEFT, x2=right, y1=y, y2=y, class_="grid"),
            tag("text", f"{20 * k}%", x=_LEFT - 6, y=y + 4, text_anchor="end"),
            tag("text", f"{k / 5:g}", x=x, y=bottom + 16, text_anchor="middle"),
        ]
    own = round(_LEFT + _WIDTH * threshold)
    parts += [
        tag("text", "threshold", x=_LEFT + _WIDTH // 2, y=bottom + 34, text_anchor="middle"),
        tag("line", x1=own, x2=own, y1=_TOP - 4, y2=bottom, class_="own"),
        tag("text", f"this model: {threshold:.2f}", x=own, y=_TOP - 9, text_anchor="middle"),
    ]
    for k, (name, line) in enumerate(shares.items()):
        # No threshold of 1 is useful, and a confidence of 0 also stands for an undecided hand.
        points = (
            f"{_LEFT + _WIDTH * step / STEPS:.1f},{bottom - _HEIGHT * line[step]:.1f}"
            for step in range(1, STEPS)
        )
        parts.append(tag("polyline", points=" ".join(points), class_=f"line{k}"))
        key.append(tag("li", name, class_=f"line{k}"))
    label = "The share of frames in which a posture is reported, at each threshold"
    box = f"0 0 {right + 16} {bottom + 40}"
    return [tag("svg", *parts, viewBox=box, role="img", aria_label=label), tag("ul", *key)]
