"""Performing a gesture: the wind-up, the gesture itself, and what the hand does afterwards."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...handmodel.gesture import STROKES, TURNS
from .actor import FORWARD, UP, Actor, Lever, attitude, finger_axis, length, shift
from .figures import corners, draw_plane, draw_size, draw_strokes
from .flicks import Flick
from .repertoire import Variant, style
from .timeline import ANGLES, ATTITUDE, POSE_SIZE, POSITION, SWING, Timing

_STROKE_S, _SWIPE_S, _BEAT_S, _CIRCLE_S = (0.13, 1.3), (0.16, 1.3), (0.09, 0.5), (0.6, 3.0)
_CHANGE_S, _TWIST_S, _TWIST_DEG = (0.12, 0.9), (0.25, 1.2), (55.0, 130.0)
_LONGEST_S, _FASTEST_MM_S = 5.0, 2300.0  # The second is a mean. The peak is nearly twice that.
_MOST_SWING_DEG = 115.0
_NEARLY_OVER = 0.9  # Of the last stroke's time, by when it has all but arrived.


@dataclass(frozen=True)
class Moments:
    """The times of one performance."""

    start_s: float
    complete_s: float  # It has done all that the words ask. It may go on, as a wave does.
    end_s: float


class Performance:
    """One person's way with a gesture, this time. It begins at `opening`."""

    def __init__(self, actor: Actor, variant: Variant) -> None:
        self._actor, self._variant, words = actor, variant, variant.words
        self._path, self._rounds = words.path, words.repeat
        self._to_and_fro = words.repeat > 1 and len(words.path) > 1
        if words.repeat > 1:
            self._rounds += actor.index(2) + int(4 * actor.random.random() ** 3)
        if (
            self._to_and_fro
            and not np.sum([STROKES.get(w, (0, 0, 0)) for w in words.path], 0).any()
        ):
            first = actor.index(len(words.path))  # A closed loop may be entered anywhere.
            self._path = words.path[first:] + words.path[:first]
        self._size_mm = draw_size(actor, words) if words.path else 0.0
        self._strokes = draw_strokes(actor, self._path, self._size_mm).reshape(-1, 3)
        self._plane = draw_plane(actor) * self._size_mm / 2.15
        self._phase = actor.uniform(0, 2 * math.pi)

        self._seconds = self._durations()
        self.opening = pose = np.zeros(POSE_SIZE)
        ends = corners(self._strokes)
        height_mm = self._size_mm if set(self._path) & set(TURNS) else float(np.ptp(ends[:, 1]))
        # The wrist often does part of the way down, so the hand ends up pointing at the camera.
        nods = height_mm > 0.6 * self._size_mm and not variant.steps and actor.chance(0.4)
        nod = actor.uniform(0.3, min(1.6, 0.3 + height_mm / 130)) if nods else 0.0
        flat = self._shape_hand(pose, nod) == "flat"
        self._lever = self._draw_lever(finger_axis(pose), nod / max(height_mm, 1))
        self._twist = self._draw_twist(finger_axis(pose))
        offset = -(ends.min(axis=0) + ends.max(axis=0)) / 2
        if self._path and self._path[0] in TURNS:
            offset += np.array([math.cos(self._phase), math.sin(self._phase), 0]) @ self._plane
        offset[2] *= actor.uniform(0, 1)  # A push needs little drawing back.
        pose[POSITION] = actor.home + actor.uniform(-20, 130) * UP + actor.scatter(30)
        if len(self._variant.steps) > 1 and actor.chance(0.3):
            # The first posture is often only touched on, and the fingers never quite get there.
            relaxed = actor.angles(style("relaxed"))
            pose[ANGLES] += actor.uniform(0, 0.3) * (relaxed - pose[ANGLES])
        self._middle, self._flick = pose.copy(), None
        sideways = words.strokes in (("left",), ("right",)) and not (words.size_mm or variant.steps)
        if sideways and flat and self._seconds[0] < 0.65 and actor.chance(0.4):
            self._flick = Flick.draw(actor, self._strokes[0])
            pose[ATTITUDE] = self._flick.first[ATTITUDE]
            pose[POSITION] += self._flick.first[POSITION] - self._flick.middle[POSITION]
        else:
            pose += self._lever.carry(offset * actor.uniform(0.6, 1.1))
        pose -= self._twist * actor.uniform(0, 0.55) * (not words.path)

    def _shape_hand(self, pose: Floats, nod: float) -> str:
        """Give `pose` its fingers and attitude, and say which style of hand was picked."""
        actor, words, steps = self._actor, self._variant.words, self._variant.steps
        single = words.path[0] if len(words.path) == 1 and words.path[0] in STROKES else None
        odds = {"pointing": 0.55, "flat": 0.41, "relaxed": 0.03, "free": 0.03}
        if single:
            odds |= {"pointing": 0.2 if STROKES[single][2] else 0.35, "flat": 0.6}
        if not words.path:
            odds = {"gripping": 0.7, "flat": 0.15, "pointing": 0.15}
        name = actor.pick(odds)
        hands = steps[0] if steps else style(name)
        pose[ANGLES] = actor.angles(hands)
        elevation, roll = actor.uniform(-15, 100), actor.uniform(-20, 45)
        if (
            name != "pointing"
            and not steps
            and single not in ("up", "down")
            and (single or actor.chance(0.8))
        ):
            elevation = actor.uniform(35, 100)  # A hand that lies flat and level is idle.
        if steps and (words.path or words.twist) and actor.chance(0.6):
            elevation = actor.uniform(50, 100)  # Upright, as the still posture is shown.
        elif self._to_and_fro:
            elevation = actor.uniform(25 if name == "pointing" else 50, 100)
        elif single and STROKES[single][2]:
            elevation = actor.uniform(0 if name == "pointing" else 50, 100)
        elif single and not steps and STROKES[single][0] and actor.chance(0.55):
            elevation, roll = actor.uniform(-5, 70), actor.uniform(45, 110)  # It sweeps edge on.
        elif single == "up" and not steps and actor.chance(0.25):
            elevation, roll = actor.uniform(-20, 60), actor.uniform(120, 180)
        elif not words.path and not words.twist and actor.chance(0.2):
            roll = actor.uniform(30, 170)
        elif words.twist and not steps:
            elevation, roll = actor.uniform(5, 85), actor.uniform(0, 60)
        if nod:
            elevation, roll = actor.uniform(55, 105) - math.degrees(nod / 2), actor.uniform(-20, 45)
        pose[ATTITUDE] = attitude(elevation, actor.uniform(-20, 35), actor.uniform(-12, 22), roll)
        if any(step.directed for step in steps):
            pose[ATTITUDE] = hands.attitudes[actor.index(len(hands.attitudes))]
        return name

    def _draw_lever(self, fingers: Floats, nod: float) -> Lever:
        actor = self._actor
        limb = fingers + actor.uniform(0, 1.5) * (FORWARD + actor.uniform(0, 0.7) * UP)
        reach = actor.log_uniform(150 if len(self._path) == 1 else 200, 1300)
        if self._to_and_fro or (self._variant.steps and actor.chance(0.4)):
            limb, reach = fingers + actor.uniform(0, 0.4) * FORWARD, actor.log_uniform(100, 550)
        most = math.radians(_MOST_SWING_DEG if len(self._path) == 1 else 0.7 * _MOST_SWING_DEG)
        flexion = roll = 0.0
        if self._path and not self._variant.steps and actor.chance(0.3):
            flexion = actor.uniform(0, 1.0) / self._size_mm  # The finger joins in, as with a pen.
        if len(self._path) == 1 and not self._variant.steps and actor.chance(0.4):
            roll = actor.uniform(-0.4, 1.3) / self._size_mm
        reach = max(reach, self._size_mm / most * (2.5 if nod else 1))
        return Lever(limb / max(length(limb), 0.1), reach, fingers, flexion, nod, roll)

    def _draw_twist(self, fingers: Floats) -> Floats:
        """The change of pose that turns the hand about the forearm."""
        change, actor = np.zeros(POSE_SIZE), self._actor
        if twist := self._variant.words.twist:
            forearm = fingers * actor.uniform(0.2, 1.3) + FORWARD * actor.uniform(0.3, 1)
            angle = -TURNS[twist] * math.radians(actor.uniform(*_TWIST_DEG))
            change[SWING] = angle * forearm / max(length(forearm), 0.1)
            change[POSITION] = actor.scatter(10)
        return change

    def stance(self) -> Floats:
        """Where someone who holds the hand up in readiness has it before and after the gesture."""
        actor, pose = self._actor, self.opening.copy()
        share = actor.uniform(0, 1.15)
        for part in (POSITION, SWING):
            pose[part] += share * (self._middle[part] - pose[part])
        pose[POSITION] += actor.scatter(20) - FORWARD * actor.uniform(-25, 110)
        if actor.chance(0.65):
            pose[ATTITUDE] = attitude(*map(actor.uniform, (55, -15, -10, -15), (100, 25, 15, 30)))
            pose[POSITION] += UP * actor.uniform(-10, 50)
            pose[SWING] = 0
        if (changes := len(self._variant.steps) > 1) or actor.chance(0.35):
            pose[ANGLES] = actor.angles(style("relaxed" if changes else "flat"))
        return pose

    def wind_up(self) -> None:
        actor = self._actor
        before = actor.line.pose
        if actor.repertoire.is_gesture(before[ANGLES], self.opening[ANGLES]):
            actor.go(actor.resting_pose(), actor.uniform(0.4, 0.8))
            actor.wait(0.1, 0.4)
        far_mm = length(self.opening[POSITION] - actor.line.pose[POSITION])
        # Someone who is quick about the gesture is quick about the wind-up too.
        seconds = actor.log_uniform(0.25, 0.9) * min(self._seconds[0] / 0.5, 1.2) ** 0.5
        seconds += 0.7 * far_mm / _FASTEST_MM_S
        actor.go(self.opening, seconds, fingers=(actor.uniform(0, 0.5), actor.uniform(0.8, 1.1)))
        if actor.chance(0.7 if self._seconds[0] < 0.35 else 0.45):
            actor.wait(-0.35 * seconds, 0.05)
        else:
            actor.wait(0.05, 0.5 if self._path else 0.9)

    def _durations(self) -> list[float]:
        """Of the strokes of one round, or of the one movement of a gesture that has no path."""
        actor, words = self._actor, self._variant.words
        if not self._path:
            span = _TWIST_S if words.twist else _CHANGE_S
            seconds = [actor.typical(*span) * max(len(self._variant.steps) - 1, 1)]
        else:
            pace = actor.log_uniform(*_STROKE_S)
            if words.repeat > 1:
                pace = actor.typical(*_BEAT_S) * (self._size_mm / 110) ** 0.3
            elif len(self._path) == 1:
                pace = actor.log_uniform(*_SWIPE_S) * (self._size_mm / 300) ** 0.3
            seconds = [
                actor.typical(*_CIRCLE_S)
                if word in TURNS
                else max(pace * (length(by) / self._size_mm) ** 0.4, length(by) / _FASTEST_MM_S)
                for word, by in zip(self._path, self._strokes, strict=True)
            ]
        total = sum(seconds) * words.repeat
        wanted = actor.log_uniform(*words.seconds) if words.seconds else min(total, _LONGEST_S)
        return [part * wanted / total for part in seconds]

    def _stroke(self, word: str, by_mm: Floats, seconds: float) -> Timing:
        actor, line, lever = self._actor, self._actor.line, self._lever
        when = actor.timing(seconds)
        if word in TURNS:
            when = Timing(when.start_s, seconds, when.skew, actor.uniform(0.3, 1))
            turn = TURNS[word] * 2 * math.pi * actor.uniform(0.88, 1.2)
            line.arc(when, lever.carry(self._plane[0]), turn, self._phase + math.pi / 2)
            line.arc(when, lever.carry(self._plane[1]), turn, self._phase)
            line.step(when, shift(actor.scatter(0.08 * self._size_mm)))
            self._phase += turn
            return when
        if self._flick:
            self._flick.perform(line, when)
            return when
        far_mm = length(by_mm)
        line.step(when, lever.carry(by_mm + actor.scatter(0.03 * far_mm)))
        # A limb that swings carries the fingertips along an arc about its pivot.
        bow = lever.limb * min(far_mm**2 / (8 * lever.length_mm), 0.2 * far_mm)
        loose = 0.035
        if len(self._path) == 1:
            # A swipe may also scoop or arch, the more so when it is flung from the wrist.
            loose, sideways = 0.06, abs(by_mm[0]) * actor.chance(0.6 if seconds < 0.5 else 0.3)
            line.arc(when, lever.carry(UP * sideways * actor.uniform(-0.38, 0.2)))
            line.arc(when, shift(FORWARD * sideways * actor.uniform(0, 0.35)))
        line.arc(when, shift(bow * actor.uniform(0, 1.2) + actor.scatter(loose * far_mm)))
        return when

    def _change_hand(self, whole: Timing) -> None:
        """The twist, and each change of posture, over one round's time."""
        actor, line, steps = self._actor, self._actor.line, self._variant.steps
        late = actor.uniform(0, 0.5) * bool(self._path)
        line.step(
            Timing(whole.start_s + late * whole.seconds, (1 - late) * whole.seconds), self._twist
        )
        for i, hands in enumerate(steps[1:]):
            seconds, pose = whole.seconds / (len(steps) - 1), line.pose.copy()
            short = actor.uniform(0, 0.18) * actor.chance(0.3)  # Nor do they reach the last.
            pose[ANGLES] += (1 - short) * (actor.angles(hands) - pose[ANGLES])
            if any(step.directed for step in steps):
                few = hands.attitudes[actor.random.integers(len(hands.attitudes), size=6)]
                pose[ATTITUDE] = few[np.abs(few @ pose[ATTITUDE]).argmax()]
            line.step_to(Timing(whole.start_s + i * seconds, seconds, whole.skew), pose)
        # The rest of the hand is never quite still meanwhile.
        change = np.zeros(POSE_SIZE)
        change[SWING] = actor.scatter(actor.uniform(0, 0.2))
        if not self._path and not self._variant.words.twist:
            change[POSITION] = (actor.scatter(35) + [0, 35, 25]) * actor.uniform(0, 1.8)
            change[POSITION] -= UP * actor.uniform(0, 90) * actor.chance(0.25)
            if actor.chance(0.2):  # It snatches, as at a fly.
                change += self._lever.carry(actor.scatter(45) + [actor.uniform(0, 220), 0, 0])
            change[SWING][0] += actor.uniform(-0.1, 0.75)
        elif not steps and actor.chance(0.3):
            change[ANGLES] = actor.angles(style("relaxed")) - line.pose[ANGLES]
            change[ANGLES] *= actor.uniform(0, 0.5)
        line.step(
            Timing(whole.start_s, whole.seconds * actor.uniform(1, 1.3)), change / self._rounds
        )

    def perform(self) -> Moments:
        actor, line, words = self._actor, self._actor.line, self._variant.words
        start_s, durations = line.now_s, self._seconds
        # Quick strokes run into each other. Careful ones have a pause at each corner.
        overlap = actor.uniform(0.1, 0.5) if actor.chance(0.65) else actor.uniform(-0.4, 0.1)
        if words.repeat > 1:
            overlap = actor.uniform(0.25, 0.5)
        complete_s = end_s = start_s
        for done in range(1, self._rounds + 1):
            round_s, before = line.now_s, line.pose.copy()
            last = actor.timing(durations[0])
            for word, by_mm, seconds in zip(self._path, self._strokes, durations, strict=False):
                seconds *= actor.uniform(0.88, 1.12)
                last = self._stroke(
                    word, by_mm, seconds * (1 + max(overlap, 0) * (len(self._path) > 1))
                )
                line.now_s += seconds * (1 - min(overlap, 0))
            self._change_hand(Timing(round_s, last.end_s - round_s, last.skew))
            end_s = last.start_s + _NEARLY_OVER * last.seconds
            complete_s = end_s if done <= words.repeat else complete_s
            if done == self._rounds or (done >= words.repeat and end_s - start_s > _LONGEST_S):
                break
            if self._to_and_fro:
                drift = (before - line.pose) * (
                    length((before - line.pose)[POSITION]) < 0.5 * self._size_mm
                )
                line.step(Timing(round_s, last.end_s - round_s), drift)
            elif not (self._path and self._path[0] in TURNS):
                line.now_s = last.end_s
                actor.go(before, durations[0] * actor.uniform(1, 1.5))
        line.now_s = last.end_s
        if len(self._variant.steps) > 1 and actor.chance(0.9):
            actor.wait(0.1, 0.3)  # Fingers that close on purpose stay closed for a moment.
        return Moments(start_s, complete_s, end_s)

    def return_s(self) -> float:
        """How long the way back takes."""
        return min(max(self._seconds[-1] * self._actor.uniform(0.75, 1.6), 0.35), 1.5)

    def retrace(self) -> None:
        """Go straight back towards the start, or along the last stroke, with the hand as it is."""
        actor = self._actor
        goal = self.opening.copy()
        goal[ATTITUDE] *= math.copysign(1, goal[ATTITUDE] @ actor.line.pose[ATTITUDE])
        if len(self._path) > 1 and not self._to_and_fro and actor.chance(0.6):
            goal = actor.line.pose - self._lever.carry(self._strokes[-1] * actor.uniform(0.5, 0.8))
        pose = actor.line.pose + (goal - actor.line.pose) * actor.uniform(0.45, 1.2)
        pose[POSITION] += actor.scatter(15)
        relaxed = actor.angles(style("relaxed"))
        slack = (
            actor.uniform(0.7, 1) if len(self._variant.steps) > 1 else actor.random.random() ** 3
        )
        pose[ANGLES] = actor.line.pose[ANGLES] + slack * (relaxed - actor.line.pose[ANGLES])
        actor.go(pose, self.return_s())
