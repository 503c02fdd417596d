"""Measuring a model's moving gestures on a corpus's clips, and showing the result in a report."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ...core.errors import HandfarmError
from ...core.jobs.runner import Runner
from ...recognize.model import Model
from ...recognize.motion.model import GestureModel
from ...render.corpus.reader import Corpus
from ..motion.fit import ClipSource
from ..motion.scoring import LATE_S, GestureScore, score_traces, traces
from .charts import bars, percent, tag


def gestures_of(model: Model, data: object) -> GestureModel:
    if model.gestures is None:
        raise HandfarmError(f"{data}: this holds moving gestures, and the model has none.")
    return model.gestures


def _on_clips(model: GestureModel, source: ClipSource, rows: range) -> GestureScore:
    streams = source.streams(rows)
    names = [name if name in model.names else "" for name in source.recipe.gestures]
    return score_traces(model, streams, traces(model, streams), names)


def score_clips(model: Model, corpus: Corpus, runner: Runner) -> tuple[GestureScore, str | None]:
    """Each clip is seen through a simulated tracker. Gives the score, and perhaps a warning."""
    source, made = ClipSource.of_corpus(corpus), model.provenance
    gestures, first, warning = gestures_of(model, corpus.path), 0, None
    if (made.get("recipe"), made.get("seed")) == (corpus.recipe.to_dict(), corpus.seed):
        warning = "The model was trained on these very clips, which flatters it."
        if (trained := made.get("clips", 0)) < source.count:
            first, warning = trained, f"{trained:,} clips trained the model, and are left out."
    pieces = [range(max(rows.start, first), rows.stop) for rows in source.pieces]
    tasks, score = [(gestures, source, rows) for rows in pieces if rows], GestureScore()
    for part in runner.map(_on_clips, tasks, "Evaluating gestures", [len(t) for *_, t in tasks]):
        score += part
    return score, warning


def gesture_section(score: GestureScore) -> Iterator[Element]:
    figures = score.to_json()
    cards = {
        "right": (percent(figures["right"]), "of gestures are reported"),
        "wrong": (percent(figures["wrong"]), "get another report, or a second"),
    }
    if "delay_s" in figures:
        cards["delay_s"] = f"{figures['delay_s']} s", "from a gesture's end to its report"
    if "false_per_minute" in figures:
        cards["false_per_minute"] = str(figures["false_per_minute"]), "reports an idle minute"
    yield tag(
        "div",
        *(tag("div", tag("b", value), text, id=key) for key, (value, text) in cards.items()),
        class_="figures",
    )
    yield tag("p", f"A report counts until {LATE_S} s after its gesture. The worst come first.")
    names = sorted(figures["right_by_gesture"], key=score.right)
    rows = {
        name: (round(score.right(name) * score.count(name)), score.count(name)) for name in names
    }
    yield bars(rows, "gesture", "right", "times")
    mistakes = [
        tag("li", f"{name} was reported as {' and then '.join(said) or 'nothing'}: {count:,}")
        for (name, said), count in score.outcomes.most_common()
        if said != (name,)
    ]
    false = [
        tag("li", f"An idle hand was reported as {n}: {c:,}") for n, c in score.false.most_common()
    ]
    yield tag("ul", *mistakes[:15], *false[:15])
