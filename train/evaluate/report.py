"""The page of `evaluate --report`: one HTML file with no script, which fetches nothing."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, tostring

from ...core.errors import HandfarmError, as_flags
from ...core.frames.frame import Frame
from ...core.jobs.runner import Progress
from ...core.storage.files import refuse_foreign, replacing
from ...recognize.model import Model
from ..motion.scoring import GestureScore
from .charts import bars, confusion, curves, error_bars, percent, tag, with_open_end
from .frame_cards import FrameCards
from .gestures import gesture_section
from .metrics import FOUND_MM, Metrics
from .terms import terms

_MOST_ERRORS = 20
_START = '<!DOCTYPE html>\n<html lang="en"><head><meta name="generator" content="handfarm">'
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FIGURES = {
    "top1": "right at the first guess",
    "reported_right": "reported rightly",
    "reported_wrong": "reported as another posture",
    "false_postures": "of frames with no posture get one",
    "found": f"of hands found within {FOUND_MM:.0f}\xa0mm",
    "fingertip_mm": "mean fingertip error",
}
_RENDERS_NOTE = (
    "Beside each frame are the renders of its posture, and of the likeliest other, that the model "
    "finds most alike. They are drawn anew from its recipe, without noise. If the first looks "
    "unlike the frame, the recipe lacks that form or view: add a variant, or train with --real."
)
_TEST_FRAMES_NOTE = (
    "This model was made from no renders, so its own test frames stand beside these."
)
_JOINTS_NOTE = (
    "A ring marks each labelled fingertip, or else the palm's centre, and a line joins it to the "
    "dot where the model put it. An error in depth does not show in the picture. Joints come from "
    "the model's networks, so no change to its postures will move them. If the rings miss the "
    "fingers, check the labels and the camera file."
)

Origin = Literal["renders", "simulated", "real"]  # A corpus, or a dataset of either kind.


class Subject(NamedTuple):
    """What was measured on what."""

    model: str
    data: str
    origin: Origin
    read: Callable[[str | int], Frame] | None = None  # a `Case`'s frame, if there are frames
    short: Callable[[str], str] = str  # a text without this machine's folders


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_START)) == _START.encode()


def check_report_path(path: str | Path) -> None:
    """Raise if `write_report` would refuse `path`."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise HandfarmError(f"{path}: the report is a web page. End the name with .html.")
    refuse_foreign(path, _is_report, "report")


def _origin(metrics: Metrics, subject: Subject) -> Element:
    count = f"{metrics.frames:,}"
    if not metrics.frames and subject.origin == "renders":
        kind, text = "Generated clips.", "These figures are from generated people and simulated "
        text += "trackers. Expect real people to do worse: evaluate recordings of your own."
    elif not metrics.frames and subject.read is None:
        kind, text = "Real clips.", "These figures hold for the people and tracker that they show."
    elif subject.origin == "renders":
        kind, text = "Renders.", f"These figures are from {count} rendered samples, and from no "
        text += "camera. Expect real frames to do worse: evaluate a dataset of your own."
    elif subject.origin == "simulated":
        kind, text = "Simulated frames.", f"These figures are from a dataset of {count} frames "
        text += "that the simulator recorded into. Expect real frames to do worse."
    else:
        kind, text = "Real frames.", f"These figures are from a dataset's {count} frames, and hold "
        text += "for the people, camera and room that those show."
    colour = "real" if subject.origin == "real" else "renders"
    warnings = (
        tag("p", as_flags(subject.short(text)), class_="warning") for text in metrics.warnings
    )
    return tag("div", tag("strong", kind), f" {text}", *warnings, id="origin", class_=colour)


def _summary(model: Model, metrics: Metrics) -> Element:
    figures, cards = metrics.figures(), []
    if not model.pipeline.finder.gives_joints:
        figures.pop("fingertip_mm", None)
    for name, meaning in _FIGURES.items():
        if (value := figures.get(name)) is not None:
            shown = f"{value:.1f} mm" if name == "fingertip_mm" else percent(value)
            cards.append(tag("div", tag("b", shown), meaning, id=name, title=name))
    return tag("div", *cards, class_="figures")


def _section(name: str, title: str, *content: Element) -> Element:
    return tag("section", tag("h2", title), *content, id=name)


def _by_posture(model: Model, metrics: Metrics) -> Element:
    frames = dict.fromkeys(model.postures, 0)
    for (shown, _), count in metrics.guesses.items():
        frames[shown] += count
    rows = {name: (metrics.guesses[name, name], count) for name, count in frames.items() if count}
    table = bars(dict(sorted(rows.items(), key=lambda r: r[1][0] / r[1][1])), "posture", "right")
    return _section("postures", "By posture", tag("p", "At the first guess, worst first."), table)


def _by_place(metrics: Metrics, rendered: bool) -> Iterator[Element]:
    named = bool(metrics.guesses)
    frames = metrics.counts["top1" if named else "found"]
    for what, subject, note in (
        ("view", "degrees", "How far the palm is turned from the camera: 90 is edge on."),
        ("distance", "mm", "The depth of the hand's centre."),
    ):
        if not (rows := metrics.by(what)):
            continue
        if named and not rendered:
            note += " It is the model's own estimate."
        if lost := frames - sum(count for _, count in rows.values()):
            rows["no hand found"] = 0, lost
        table = bars(with_open_end(rows), subject, "right" if named else "found")
        yield _section(what, f"By {what}", tag("p", note), table)


def _rejection(model: Model, metrics: Metrics) -> Element:
    lines = {}
    if metrics.guesses:
        lines = {
            "reported rightly": metrics.accepted(True),
            "reported wrongly": metrics.accepted(False),
        }
    note = "The share of frames that would be reported at each threshold of confidence."
    if metrics.counts["false_postures"]:
        lines["reported, of the frames that show no posture"] = metrics.accepted(None)
    else:
        note += " No frame here is without a posture, so false alarms are not measured."
    return _section("rejection", "Rejection", tag("p", note), *curves(lines, model.threshold))


def _fingertips(metrics: Metrics) -> Element:
    fingers, distances = metrics.tip_errors_by("finger"), metrics.tip_errors_by("distance")
    longest = max(1.0, *(error for error, _ in (fingers | distances).values()))
    return _section(
        "fingertips",
        "Fingertip error",
        tag("p", "Of visible fingertips, by finger and by the depth of the hand's centre."),
        error_bars(fingers, "finger", longest),
        error_bars(with_open_end(distances), "mm away", longest),
    )


def _worst(
    model: Model, metrics: Metrics, subject: Subject, progress: Progress
) -> Iterator[Element]:
    if subject.read is None or not (cases := metrics.worst()):
        return
    drawer, cards = FrameCards(model, subject.read), []
    for done, case in enumerate(cases):
        progress("Drawing the report", done, len(cases))
        source = case.source
        title = subject.short(source) if isinstance(source, str) else f"sample {source}"
        cards.append(drawer.card(case, title))
    progress("Drawing the report", len(cases), len(cases))
    named = ["posture" in case.truth for case in cases]
    notes = [_RENDERS_NOTE if model.provenance.get("recipe") else _TEST_FRAMES_NOTE] * any(named)
    notes += [_JOINTS_NOTE] * (not all(named))
    title = "The commonest mistakes" if any(named) else "The largest errors"
    if any(named) and not any(case.alike for case in cases):
        title = "The least certain frames"
    grid = tag("div", *cards, class_="cases" if any(named) else "cases small")
    yield _section("worst", title, *(tag("p", note) for note in notes), grid)


def _unreadable(errors: list[str]) -> Element:
    note = f"{len(errors):,} could not be read, and count as misses where they show a hand."
    lines = (tag("li", error) for error in errors[:_MOST_ERRORS])
    return _section("unreadable", "Unreadable frames", tag("p", note), tag("ol", *lines))


def write_report(
    path: str | Path,
    model: Model,
    metrics: Metrics,
    subject: Subject,
    progress: Progress,
    moving: GestureScore | None = None,
) -> None:
    """Write the page, over nothing but another report."""
    stages, title = model.stages, f"{subject.model} on {subject.data}"
    made = (
        f"{len(model.postures)} postures from {model.provenance.get('samples', 0):,} samples. "
        f"Finder: {stages.finder}. Descriptor: {stages.descriptor}. Index: {stages.method}."
    )
    if gestures := model.gestures:
        made = made * bool(model.postures) + f" {len(gestures.names)} moving gestures."
    lead = tag("p", made, " ", tag("a", "The terms are explained below.", href="#terms"))
    body = [tag("h1", title), tag("div", lead, class_="faint"), _origin(metrics, subject)]
    errors = list(map(subject.short, metrics.errors))
    body += [_summary(model, metrics), *([_unreadable(errors)] if errors else [])]
    sides = list(_by_place(metrics, subject.origin == "renders"))
    if metrics.confidences or metrics.guesses:
        sides.append(_rejection(model, metrics))
    left = [_by_posture(model, metrics)] if metrics.guesses else []
    if metrics.tips and model.pipeline.finder.gives_joints:
        left.append(_fingertips(metrics))
    body.append(tag("div", *(tag("div", *own) for own in (left, sides) if own), class_="columns"))
    if metrics.guesses:
        body.append(_section("confusion", "Confusion", *confusion(metrics.guesses, model.postures)))
    if moving:
        body.append(_section("gestures", "Moving gestures", *gesture_section(moving)))
    body += _worst(model, metrics, subject, progress)
    used = terms(
        postures=bool(metrics.confidences or metrics.guesses), joints="found" in metrics.sums
    )
    body.append(_section("terms", "Terms", used))

    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Path(__file__).with_name("report.css").read_text(encoding="utf-8")),
    ]
    first, rest = (
        "".join(tostring(part, "unicode", method="html") for part in parts)
        for parts in (head, body)
    )
    with replacing(path, _is_report, "report") as partial:
        page = f"{_START}{first}</head>\n<body>{rest}</body></html>\n"
        partial.write_bytes(page.encode(errors="replace"))  # A file's name may be no text at all.
