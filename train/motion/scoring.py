"""Scoring a detector on streams whose gestures are known.

A report counts for a gesture from its first frame until 0.6 s after its last, or after the end of
its return stroke. Any other report is false.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Floats
from ...recognize.motion.detector import Trigger
from ...recognize.motion.features import ABSENT, FEATURES, FeatureStream
from ...recognize.motion.model import GestureModel
from ...render.motion.faults import Stream

LATE_S = 0.6
_STREAMS_AT_ONCE, _GONE_S = 64, 0.25


class Report(NamedTuple):
    time_s: float
    name: str


class Truth(NamedTuple):
    """One gesture of a stream. One with no name is neither scored nor idle time."""

    name: str
    start_s: float
    end_s: float
    settled_s: float


@dataclass
class GestureScore:
    """`outcomes` counts each gesture's name together with the names that were reported for it."""

    outcomes: Counter[tuple[str, tuple[str, ...]]] = field(default_factory=Counter)
    delays_s: list[float] = field(default_factory=list)
    false: Counter[str] = field(default_factory=Counter)
    idle_s: float = 0.0

    def add(
        self, truths: Iterable[Truth], reports: Sequence[Report], seen_times: Floats, frame_s: float
    ) -> None:
        """Count one stream, in which the hand was in view for `frame_s` at each of `seen_times`."""
        idle, unexplained = np.ones(len(seen_times), bool), set(reports)
        for truth in truths:
            first_s, last_s = truth.start_s - 1e-3, truth.settled_s + LATE_S
            inside = [report for report in reports if first_s <= report.time_s <= last_s]
            idle &= (seen_times < first_s) | (seen_times > last_s)
            unexplained -= set(inside)
            if truth.name:
                self.outcomes[truth.name, tuple(report.name for report in inside)] += 1
                self.delays_s += [r.time_s - truth.end_s for r in inside if r.name == truth.name][
                    :1
                ]
        self.false.update(report.name for report in unexplained)
        self.idle_s += float(frame_s * idle.sum())

    def __iadd__(self, other: "GestureScore") -> "GestureScore":
        self.outcomes += other.outcomes
        self.delays_s += other.delays_s
        self.false += other.false
        self.idle_s += other.idle_s
        return self

    @property
    def false_per_minute(self) -> float:
        return self.false.total() / max(self.idle_s / 60, 1e-9)

    def instead(self, name: str) -> Counter[str]:
        """The other gestures that were reported for this one, as shares of its performances."""
        own = {said: count for (true, said), count in self.outcomes.items() if true == name}
        return Counter(
            other for said, count in own.items() for other in [*{*said} - {name}] * count
        )

    def count(self, name: str | None = None) -> int:
        return sum(count for (true, _), count in self.outcomes.items() if name in (None, true))

    def right(self, name: str | None = None) -> float:
        """The share that were reported, of all gestures or of those with this name."""
        hits = (
            n for (true, said), n in self.outcomes.items() if name in (None, true) and true in said
        )
        return sum(hits) / max(self.count(name), 1)

    def to_json(self) -> dict[str, Any]:
        wrong = sum(n for (true, said), n in self.outcomes.items() if len(said) > (true in said))
        names = sorted({true for true, _ in self.outcomes})
        figures: dict[str, Any] = {
            "gestures": self.count(),
            "right": round(self.right(), 4),
            "wrong": round(wrong / max(self.count(), 1), 4),
        }
        if self.delays_s:
            figures["delay_s"] = round(float(np.median(self.delays_s)), 2)
        if self.idle_s > 60:
            figures["false_per_minute"] = round(self.false_per_minute, 2)
        return figures | {"right_by_gesture": {name: round(self.right(name), 2) for name in names}}


class Trace(NamedTuple):
    """What the networks made of one stream."""

    times: Floats  # (ticks,)
    outputs: Array  # (ticks, outputs)
    gone: Bools  # (ticks,) whether the hand is out of view


def traces(model: GestureModel, streams: Sequence[Stream]) -> list[Trace]:
    """As a detector would see each stream, but many at once."""
    found = []
    for first in range(0, len(streams), _STREAMS_AT_ONCE):
        some = streams[first : first + _STREAMS_AT_ONCE]
        read = [FeatureStream(in_pixels=s.in_pixels).whole(s.times, s.joints) for s in some]
        features = np.zeros((max(len(rows) for _, rows in read), len(some), FEATURES), np.float32)
        for n, (_, rows) in enumerate(read):
            features[: len(rows), n] = rows
        outputs = model.probabilities(features, model.fresh_states(len(some)))
        found += [
            Trace(times, outputs[: len(times), n], rows[:, ABSENT] > 0)
            for n, (times, rows) in enumerate(read)
        ]
    return found


def _reports(model: GestureModel, trace: Trace) -> list[Report]:
    trigger = Trigger(model.threshold, model.returns)
    return [
        Report(time_s, model.names[best])
        for time_s, row, gone in zip(*(part.tolist() for part in trace), strict=True)
        if (best := trigger.step(time_s, row, gone=gone)) is not None
    ]


def score_traces(
    model: GestureModel, streams: Sequence[Stream], seen: Sequence[Trace], names: Sequence[str]
) -> GestureScore:
    """`names` are those of the streams' gestures, by number."""
    score = GestureScore()
    for stream, trace in zip(streams, seen, strict=True):
        in_view = np.count_nonzero(np.isfinite(stream.joints[..., 0]), axis=1) > 0
        # A gesture that is cut off, by the clip's end or by the loss of the hand, is not scored.
        ends_s = stream.times[-1] - (LATE_S if in_view[-5:].any() else _GONE_S)
        truths = [
            Truth(names[int(number)] if end_s < ends_s else "", start_s, end_s, settled_s)
            for number, start_s, _, end_s, settled_s in stream.spans.tolist()
        ]
        score.add(
            truths, _reports(model, trace), stream.times[in_view], np.diff(stream.times).mean()
        )
    return score
