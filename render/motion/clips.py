"""Clips: stretches of one person's life before a camera, with gestures amid idle movement."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.draws import Draws
from ...core.transforms import MIRROR
from ...handmodel import skeleton as sk
from ...handmodel.gesture import STROKES, TURNS, Gesture
from ...handmodel.population import Shapes, draw_shapes
from ..recipe import Recipe
from .actor import Actor, shift
from .idling import idle, lowered_pose
from .performing import Performance
from .repertoire import Repertoire, Variant
from .timeline import ANGLES, POSE_SIZE, POSITION, SWING, Timing, joints_at

CLIP_FPS, CLIP_FRAMES, MOST_GESTURES = 30, 360, 8
CLIP_S = CLIP_FRAMES / CLIP_FPS
SPAN = ("gesture", "start_s", "complete_s", "end_s", "settled_s")
"""What a clip records of each gesture in it. `gesture` is an index, or -1 in an unused row.

It is complete once it has done all that its words ask, and settled after any return stroke.
"""

_STAYING_SHARE = 0.42  # Of clips: those whose hand is in view to the end.
_ENDINGS = {"hold": 0.53, "retrace": 0.27, "drop": 0.12, "stance": 0.08}
_ENDINGS_FROM_A_STANCE = {"hold": 0.3, "retrace": 0.16, "drop": 0.04, "stance": 0.5}
_TIMES = np.arange(CLIP_FRAMES) / CLIP_FPS
_OPPOSITE = {
    word: other
    for word, (x, y, z) in STROKES.items()
    for other in STROKES
    if STROKES[other] == (-x, y, z)
} | dict(zip(TURNS, reversed(TURNS), strict=True))


@dataclass(frozen=True, eq=False)
class Clips:
    joints: Array  # (n, CLIP_FRAMES, 21, 3) float16 camera mm, and NaN while out of view
    spans: Array  # (n, MOST_GESTURES, len(SPAN)) float32

    @classmethod
    def empty(cls, count: int) -> "Clips":
        spans = np.full((count, MOST_GESTURES, len(SPAN)), -1, np.float32)
        return cls(np.empty((count, CLIP_FRAMES, len(sk.JOINTS), 3), np.float16), spans)

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, rows: Ints | slice) -> "Clips":
        return Clips(self.joints[rows], self.spans[rows])


def for_right_hand(variant: Variant, *, left: bool) -> Variant:
    """What a right hand must do, so that its mirror image is a `left` hand's gesture."""
    words: Gesture = variant.words
    if not left or words.mirror:
        return variant
    path, twist = tuple(map(_OPPOSITE.get, words.path)), words.twist and _OPPOSITE[words.twist]
    return Variant(words.model_copy(update={"path": path, "twist": twist}), variant.steps)


def add_tremor(actor: Actor, until_s: float) -> None:
    """No hand is ever quite still."""
    for hertz in (actor.uniform(0.1, 0.4), actor.uniform(0.4, 1), actor.uniform(1, 3)):
        amplitude = np.zeros(POSE_SIZE)
        amplitude[POSITION] = actor.scatter(actor.uniform(0, 2.2) / hertz**0.8)
        amplitude[SWING] = actor.scatter(actor.uniform(0, 0.02) / hertz**0.8)
        actor.line.sway(Timing(-1, until_s + 2), amplitude, hertz, actor.uniform(0, 7))


class _Script:
    """Directs one clip. The hand comes into view and leaves it, perhaps several times."""

    def __init__(self, actor: Actor, *, left: bool) -> None:
        self._actor, self._line, self._left = actor, actor.line, left
        self.spans: list[list[float]] = []
        self.times = _TIMES.copy()  # The moment that each frame shows.
        self.visible = np.zeros(CLIP_FRAMES, bool)
        add_tremor(actor, CLIP_S)
        if actor.chance(_STAYING_SHARE):
            self._stay()
        while self._line.now_s < CLIP_S - 1.5 and len(self.spans) < MOST_GESTURES - 1:
            self._visit()

    def _freeze(self, start_s: float, end_s: float, shown_s: float) -> None:
        """Trackers repeat a pose when they find a hand and when they lose it."""
        self.times[(start_s <= _TIMES) & (end_s >= _TIMES)] = shown_s

    def _next_performance(self) -> tuple[int, Performance]:
        actor, gestures = self._actor, self._actor.repertoire.gestures
        # A gesture with more variants has more to teach.
        number = actor.pick({n: len(own) ** 0.4 for n, own in enumerate(gestures)})
        if self.spans and actor.chance(0.15):
            number = int(self.spans[-1][0])
        variant = gestures[number][actor.index(len(gestures[number]))]
        return number, Performance(actor, for_right_hand(variant, left=self._left))

    def _gesture(
        self, number: int, performance: Performance, stance: Floats | None, *, last: bool
    ) -> None:
        """The gesture itself, and what follows it. The `last` of a visit needs no rest after it."""
        actor, moments = self._actor, performance.perform()
        ending = actor.pick(_ENDINGS if stance is None else _ENDINGS_FROM_A_STANCE)
        settled_s = moments.end_s
        if ending in ("retrace", "stance"):
            actor.wait(-0.08, 0.15 if actor.chance(0.6) else 0.9)
            if ending == "retrace" or actor.chance(0.4):
                performance.retrace()
                actor.wait(-0.25, -0.1 if ending == "stance" else 0.25)
            if ending == "stance":
                stance = performance.stance() if stance is None or actor.chance(0.3) else stance
                actor.go(stance + shift(actor.scatter(18)), performance.return_s())
            settled_s = self._line.now_s
            actor.wait(0.1, 0.6)
        elif ending == "hold":
            actor.wait(0.15, 0.4 if last else 1.6)
        if ending == "drop" or (ending == "hold" and not last):
            actor.wait(-0.03, 0.15)
            pose = lowered_pose(actor) if actor.chance(0.2) else actor.resting_pose()
            actor.go(pose, actor.uniform(0.4, 1.2))
        self.spans.append([number, moments.start_s, moments.complete_s, moments.end_s, settled_s])

    def _another_gesture(self, *, last: bool = False) -> None:
        actor, (number, performance), stance = self._actor, self._next_performance(), None
        if actor.chance(0.15):
            stance = performance.stance()
            actor.go(stance, actor.uniform(0.4, 1))
            actor.wait(0.1, 0.8)
        performance.wind_up()
        self._gesture(number, performance, stance, last=last)

    def _arrive_gesturing(self, *, last: bool) -> float:
        """The tracker finds the hand only as its gesture, or the wind-up, begins. Gives when."""
        actor, line = self._actor, self._line
        (number, performance), seen_s = self._next_performance(), line.now_s
        way = actor.pick({"opening": 0.38, "stance": 0.47, "rest": 0.15})
        stance = performance.stance() if way == "stance" else None
        if way == "rest":
            near = actor.resting_pose()
            near[POSITION] += (performance.opening - near)[POSITION] * actor.uniform(0.2, 0.8)
            actor.jump(near)
        else:
            actor.jump(performance.opening if stance is None else stance)
        actor.wait(0.1, 0.6)
        shown_s = line.now_s + actor.uniform(-0.1, 0.12)
        if way != "opening":
            performance.wind_up()
            shown_s += max(line.now_s - shown_s, 0) * actor.random.random() ** 3
        if actor.chance(0.7):
            self._freeze(seen_s, shown_s, shown_s)
            seen_s = max(seen_s, shown_s - actor.uniform(0.1, 0.6))
        self._gesture(number, performance, stance, last=last)
        return seen_s

    def _arrive_idly(self) -> float:
        """Bring the hand into view, and give the time at which it is first seen."""
        actor, seen_s = self._actor, self._line.now_s
        if actor.chance(0.35):
            aside = np.array([actor.uniform(-300, 100), -150, 0]) * actor.chance(0.3)
            actor.jump(lowered_pose(actor) + shift(aside))
            if actor.chance(0.3):
                actor.wait(0.2, 0.8)
                return seen_s
            performance = self._next_performance()[1]
            poses = performance.opening, performance.stance(), actor.resting_pose()
            seconds = actor.uniform(0.45, 0.9)
            actor.go(poses[actor.index(3)], seconds, fingers=(0, actor.uniform(0.2, 1)))
            actor.wait(0.1, 0.8)
            return seen_s + seconds * actor.uniform(0.15, 0.5)
        actor.jump(actor.resting_pose())
        shown_s = seen_s + actor.uniform(0.2, 1.2)
        if actor.chance(0.6):  # It is found in the middle of a movement.
            self._freeze(seen_s, shown_s, shown_s)
            seen_s = shown_s - actor.uniform(0, 0.5)
        while self._line.now_s < shown_s + 0.5:
            idle(actor)
        return seen_s

    def _stay(self) -> None:
        """A hand that is mostly idle, and makes a gesture now and then."""
        actor, line = self._actor, self._line
        seen_s = self._arrive_gesturing(last=False) if actor.chance(0.12) else self._arrive_idly()
        while line.now_s < CLIP_S:
            room = line.now_s < CLIP_S - 1.5 and len(self.spans) < MOST_GESTURES
            if room and actor.chance(0.42):
                self._another_gesture()
            else:
                idle(actor)
        self._vanish(seen_s, actor.uniform(0.75 * CLIP_S, 1.2 * CLIP_S))
        self.spans = [span for span in self.spans if span[1] < self.times[self.visible][-1]]

    def _visit(self) -> None:
        """A hand that comes for a gesture or two, or for none, and goes again."""
        actor, line, before = self._actor, self._line, len(self.spans)
        if actor.chance(0.66):
            again = actor.chance(0.15)
            seen_s = self._arrive_gesturing(last=not again)
        else:
            again, seen_s = actor.chance(0.3), self._arrive_idly()
            if actor.chance(0.4):
                idle(actor)
        if again:
            self._another_gesture(last=True)
        if len(self.spans) == before and actor.chance(0.5):  # It is lost in mid-movement.
            self._vanish(seen_s, line.now_s - actor.uniform(0, 0.6))
        elif len(self.spans) > before and actor.chance(0.75):
            *_, end_s, settled_s = self.spans[-1]
            early_s = (settled_s - end_s) * actor.random.random() ** 4
            late_s = actor.uniform(-0.12, 0.25) if actor.chance(0.7) else actor.uniform(0.2, 1.3)
            self._vanish(seen_s, settled_s - early_s + late_s)
        else:
            if actor.chance(0.4):
                actor.go(actor.resting_pose(), actor.uniform(0.4, 1))
            self._leave(seen_s)

    def _leave(self, seen_s: float) -> None:
        """Drop the hand out of view."""
        actor = self._actor
        actor.go(lowered_pose(actor), seconds := actor.uniform(0.25, 0.9))
        self._vanish(seen_s, self._line.now_s - seconds * actor.uniform(0.1, 0.6), held=0.25)

    def _vanish(self, seen_s: float, last_s: float, held: float = 0.75) -> None:
        """End a visit. The share `held` of trackers keep showing the last pose for a moment."""
        lost_s = last_s + self._actor.uniform(0, 0.5) * self._actor.chance(held)
        self._freeze(last_s, lost_s, last_s)
        self.visible |= (seen_s <= _TIMES) & (lost_s >= _TIMES)
        self._line.now_s = max(self._line.now_s, lost_s + 0.55) + 0.1


def _with_own_range(actor: Actor, poses: Floats) -> Floats:
    """Some people bend more at the knuckles and less beyond. Many trackers show all hands so."""
    if actor.chance(0.5):
        angles, middle = poses[:, ANGLES], np.radians(40)
        angles[:, [*sk.PIP, *sk.DIP]] *= actor.uniform(0.6, 1)
        angles[:, sk.MCP] = middle + (angles[:, sk.MCP] - middle) * actor.uniform(1, 1.3)
    return poses


@lru_cache(maxsize=2)
def repertoire_of(recipe: Recipe) -> Repertoire:
    return Repertoire(recipe.gestures, recipe.postures, recipe.source)


def clips_of(recipe: Recipe, seed: int, rows: range) -> Clips:
    return draw_clips(repertoire_of(recipe), seed, np.array(rows), recipe.settings.hands.side)


def draw_clips(repertoire: Repertoire, seed: int, indices: Ints, side: str = "either") -> Clips:
    """Each clip depends on the seed and its own index alone."""
    draws = Draws.of(seed, indices).fork("clip")
    shapes: Shapes = draw_shapes(draws, children=0.05)
    lefts = draws.chance({"either": 0.4, "right": 0, "left": 1}[side])
    clips = Clips.empty(len(indices))
    for row, index in enumerate(indices.tolist()):
        actor = Actor(np.random.default_rng([seed, index]), repertoire)
        script = _Script(actor, left=bool(lefts[row]))
        times = np.maximum.accumulate(script.times)
        posed: Floats = joints_at(
            _with_own_range(actor, actor.line.poses(times)), shapes.points[row]
        )
        posed[~script.visible] = np.nan
        clips.joints[row] = (posed * (MIRROR if lefts[row] else 1)).astype(np.float32)
        clips.spans[row, : len(script.spans)] = np.reshape(script.spans, (-1, len(SPAN)))
    return clips
