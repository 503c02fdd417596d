"""The figures of an evaluation, as counts whose size does not grow with the number of frames."""

from bisect import bisect
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ...core.frames.units import UnitWatch
from ...core.transforms import unit
from ...handmodel import skeleton as sk
from ...recognize.recognizer import Hand

FOUND_MM, MISS_MM = 80.0, 100.0
WORST = 12
STEPS = 100
"""Confidences are counted in so many steps."""

TIPS = np.arange(4, len(sk.JOINTS), 4)
_ROC_STEPS = 20
_EDGES = {
    "view": (0, 20, 40, 60, 90, 120, 150, 180),
    "distance": (0, 300, 400, 500, 600, 800, 1000, 1250, 1500, 32_000),
}
FURTHEST = "{}-{}".format(*_EDGES["distance"][-2:])
"""The name of the last range of distances, which has no real end."""
_BINS = {by: [f"{low}-{high}" for low, high in pairwise(ends)] for by, ends in _EDGES.items()}
_ADDED = (
    "counts", "guesses", "confidences", "likeliest", "placed", "sums", "mistakes", "tip_errors",
    "tips",
)  # fmt: skip

Truth = dict[str, Any]
"""Some of `posture` (None for none), `centre_mm`, `rotation`, `joints_mm` and `tips_visible`."""


class Case(NamedTuple):
    """A frame that went badly. `source` is its file, or its row in a corpus."""

    badness: float
    source: str | int
    truth: Truth
    alike: int = 0  # how many frames have its kind of mistake, if it is one


def _badness(posture: str | None, hands: list[Hand]) -> float:
    """Above 1 for a wrong answer, the surer the higher; 1 for a missed hand; else below."""
    if posture is None:
        return max((hand.confidence + (hand.posture is not None) for hand in hands), default=0.0)
    others = dict(hands[0].candidates) if hands else {}
    return 1 - others.pop(posture, 0.0) + max(others.values(), default=0.0)


class Metrics:
    """Sums and counts, so that those of separate jobs add up."""

    def __init__(self) -> None:
        self.frames = self.with_hands = 0
        self.sums: dict[str, float] = defaultdict(float)
        self.counts: Counter[str] = Counter()
        self.guesses: Counter[tuple[str, str | None]] = Counter()
        # By whether the first candidate is right, or None for a frame that shows no posture.
        self.confidences: Counter[tuple[bool | None, int]] = Counter()
        self.likeliest: Counter[int] = (
            Counter()
        )  # The best of any hand's, where a posture is shown.
        self.placed: Counter[tuple[str, int, bool]] = Counter()  # view or distance, bin, success
        self.mistakes: Counter[object] = Counter()  # by kind
        # Millimetres in all and how many tips, by "finger" or "distance" and its row.
        self.tip_errors: dict[tuple[str, int], float] = defaultdict(float)
        self.tips: Counter[tuple[str, int]] = Counter()
        self.cases: dict[object, list[Case]] = {}
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.units = UnitWatch()

    def _note(self, figure: str, value: float) -> None:
        self.sums[figure] += value
        self.counts[figure] += 1

    def _keep(self, kind: object, cases: list[Case]) -> None:
        both = sorted(self.cases.get(kind, []) + cases, key=lambda case: -case.badness)
        self.cases[kind] = both[:WORST]

    def _place(self, truth: Truth, hands: list[Hand], success: bool) -> None:
        """Count a frame by its hand's distance and view: as labelled, or else as recognised."""
        known = (vars(hands[0]) if hands else {}) | truth
        if "centre_mm" not in known:
            return
        values = {"distance": known["centre_mm"][2]}
        if "rotation" in known:
            cosine = -known["rotation"][:, 2] @ unit(known["centre_mm"])
            values["view"] = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
        for by, value in values.items():
            self.placed[by, bisect(_EDGES[by][1:-1], value), success] += 1

    def _locate(self, truth: Truth, near: list[Hand]) -> float:
        """Count what is known of where the hand is, and give the mean miss."""
        self._note("found", bool(near))
        joints, misses = near[0].joints_mm if near else None, []
        for tip in TIPS[np.flatnonzero(truth.get("tips_visible", ()))]:
            off = (
                MISS_MM if joints is None else np.linalg.norm(joints[tip] - truth["joints_mm"][tip])
            )
            misses.append(min(float(off), MISS_MM))
            self._note("fingertip_mm", misses[-1])
            distance = bisect(_EDGES["distance"][1:-1], truth["centre_mm"][2])
            for row in ("finger", int(tip) // 4 - 1), ("distance", distance):
                self.tip_errors[row] += misses[-1]
                self.tips[row] += 1
        if not near or (misses and joints is not None):
            return fmean(misses or [MISS_MM])
        return float(np.linalg.norm(near[0].centre_mm - truth["centre_mm"]))

    def add(self, truth: Truth, hands: list[Hand], source: str | int | None = None) -> None:
        """Count a frame. With its `source`, it may become one of the `worst`."""
        self.frames += 1
        self.with_hands += bool(hands)
        if "centre_mm" in truth:
            centre = truth["centre_mm"]
            near = [hand for hand in hands if np.linalg.norm(hand.centre_mm - centre) <= FOUND_MM]
            badness = self._locate(truth, near) / MISS_MM
        if "posture" in truth:
            kind, badness = self._name(truth, hands), _badness(truth["posture"], hands)
        else:
            self._place(truth, [], kind := bool(near))
        self.mistakes[kind] += int(badness >= 1)
        if source is not None and badness > 0:
            self._keep(kind, [Case(badness, source, truth)])

    def add_unreadable(self, truth: Truth, error: str) -> None:
        """Count a damaged frame as a miss, but never as a false alarm that was avoided."""
        self.errors.append(error)
        if truth.keys() == {"posture"} and truth["posture"] is None:
            self.frames += 1
        else:
            self.add(truth, [])

    def _name(self, truth: Truth, hands: list[Hand]) -> object:
        """Count what is known of the posture, and give it with the first candidate."""
        named = hands and hands[0].candidates  # A model of gestures alone has no candidates.
        first, reported = (hands[0].candidates[0][0], hands[0].posture) if named else (None, None)
        step = int(STEPS * max((hand.confidence for hand in hands), default=0))
        if (posture := truth["posture"]) is None:
            self._note("false_postures", any(hand.posture is not None for hand in hands))
            self.confidences[None, step] += 1
            return posture, first
        self._note("top1", first == posture)
        self._note("reported_right", reported == posture)
        self._note("reported_wrong", reported not in (posture, None))
        self._place(truth, hands, first == posture)
        self.guesses[posture, first] += 1
        self.likeliest[step] += 1
        if hands:
            self.confidences[first == posture, int(STEPS * hands[0].confidence)] += 1
        return posture, first

    def merge(self, other: "Metrics") -> None:
        self.frames += other.frames
        self.with_hands += other.with_hands
        for name in _ADDED:
            for key, value in getattr(other, name).items():
                getattr(self, name)[key] += value
        for kind, cases in other.cases.items():
            self._keep(kind, cases)
        self.errors += other.errors
        self.units.merge(other.units)

    def worst(self) -> list[Case]:
        """The worst frame of each kind of mistake, the commonest kinds first, and then others."""
        ranked = [
            (place, case._replace(alike=self.mistakes[kind] * (case.badness >= 1)))
            for kind, cases in self.cases.items()
            for place, case in enumerate(cases)
        ]

        def commonest(case: Case) -> tuple[int, float]:
            return -case.alike, -case.badness

        ranked.sort(key=lambda pair: (not pair[1].alike, pair[0], commonest(pair[1])))
        return sorted((case for _, case in ranked[:WORST]), key=commonest)

    def tip_errors_by(self, what: str) -> dict[str, tuple[float, int]]:
        """The mean error in millimetres, and the number of tips, by "finger" or "distance"."""
        rows = {(what, k): name for k, name in enumerate(_BINS.get(what, sk.DIGITS))}
        return {
            name: (self.tip_errors[row] / self.tips[row], self.tips[row])
            for row, name in rows.items()
            if self.tips[row]
        }

    def accepted(self, right: bool | None) -> list[float]:
        """For each of the STEPS + 1 thresholds, the share of frames that would report a posture.

        That is the right one or a wrong one where a posture is shown, or for None where none is.
        """
        frames = self.counts["false_postures" if right is None else "top1"]
        return _at_least([self.confidences[right, k] for k in range(STEPS + 1)], frames)

    def by(self, what: str) -> dict[str, tuple[int, int]]:
        """Successes and frames by "view", in degrees, or by "distance", in millimetres."""
        counts = [(self.placed[what, k, True], self.placed[what, k, False]) for k in range(STEPS)]
        bins = zip(_BINS[what], counts, strict=False)
        return {name: (good, good + bad) for name, (good, bad) in bins if good + bad}

    def _roc(self) -> list[dict[str, float]]:
        """The shares of frames with and without a posture that each threshold would accept."""
        true = _at_least([self.likeliest[k] for k in range(STEPS + 1)], self.counts["top1"])
        false, step = self.accepted(None), STEPS // _ROC_STEPS
        return [
            {"threshold": k / STEPS, "true_positives": true[k], "false_positives": false[k]}
            for k in range(step, STEPS, step)
        ]

    def figures(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"frames": self.frames}
        summary |= {name: round(self.sums[name] / count, 4) for name, count in self.counts.items()}
        confusion: dict[str, dict[str, int]] = defaultdict(dict)
        for (posture, first), count in self.guesses.items():
            confusion[posture]["none" if first is None else first] = count
        if confusion:
            summary["top1_by_posture"] = {
                name: round(fmean([k == name for k in row], list(row.values())), 2)
                for name, row in confusion.items()
            }
            for what in _BINS:
                shares = {k: round(good / frames, 2) for k, (good, frames) in self.by(what).items()}
                summary[f"top1_by_{what}"] = shares
            summary["confusion"] = dict(confusion)
            if "false_postures" in summary:
                summary["roc"] = self._roc()
        return summary | {
            k: v for k, v in (("warnings", self.warnings), ("errors", self.errors)) if v
        }


def _at_least(counts: list[int], frames: int) -> list[float]:
    return list((np.cumsum(counts[::-1])[::-1] / frames).round(4).tolist())
