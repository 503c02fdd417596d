"""What a hand does when it means no gesture. The detector learns to stay silent through these."""

import math

import numpy as np

from ...core.arrays import Floats
from ...handmodel import skeleton as sk
from ...handmodel.gesture import STROKES, Gesture
from .actor import (
    FINGER_MM,
    FORWARD,
    HAND_MM,
    UP,
    Activity,
    Actor,
    Lever,
    attitude,
    cross,
    finger_axis,
    length,
    shift,
)
from .figures import main_axis
from .performing import Performance
from .repertoire import Variant, style
from .timeline import ANGLES, ATTITUDE, POSE_SIZE, POSITION, SWING, Timing

_BENDS = ANGLES.start + np.array([sk.MCP, sk.PIP, sk.DIP])
_THUMB = ANGLES.start + np.array(sk.THUMB)
_LAP_MM = np.array([-40.0, 330, 120])  # From where the hand is shown.
_IDLE_HANDS = {"relaxed": 0.52, "flat": 0.3, "free": 0.07, "gripping": 0.05, "pointing": 0.06}


def _reshape(actor: Actor, pose: Floats, angles: Floats) -> Floats:
    """The pose with these angles, unless to form them now would be a gesture."""
    if not actor.repertoire.is_gesture(actor.line.pose[ANGLES], angles):
        pose[ANGLES] = angles
    return pose


def _near(actor: Actor, change: float) -> Floats:
    """A pose that lies this share of the way to some resting one."""
    pose, rest = actor.line.pose.copy(), actor.resting_pose()
    rest[ATTITUDE] *= math.copysign(1, rest[ATTITUDE] @ pose[ATTITUDE])
    return pose + change * (rest - pose)


def rest(actor: Actor) -> None:
    actor.wait(0.2, 1.2)


def settle(actor: Actor) -> None:
    """Shift a little, and let the fingers change."""
    pose = _near(actor, actor.uniform(0.2, 1))
    pose[POSITION] += actor.scatter(30)
    actor.go(
        _reshape(actor, pose, actor.angles(style(actor.pick(_IDLE_HANDS)))),
        actor.uniform(0.35, 1.3),
    )
    actor.wait(0, 0.5)


def _oscillation(actor: Actor, fingers: Floats) -> Floats:
    """(2, POSE_SIZE): the amplitudes of a sine and a cosine."""
    parts = np.zeros((2, POSE_SIZE))
    arm, wrist, roll, bend = actor.random.random(4) ** 2 * (actor.random.random(4) < 0.7)
    roundness = actor.uniform(0, 1)
    for part, share in zip(parts, (1, roundness), strict=True):
        swing = cross(fingers, actor.scatter(0.42 * wrist * share))
        part[SWING] = swing + fingers * roll * share * actor.uniform(-0.8, 0.8)
        part[POSITION] = actor.scatter(62 * arm * share) * [0.7, 1, 1]
        part[POSITION] += HAND_MM * cross(swing, fingers) * actor.uniform(-0.5, 1)
        part[_THUMB] = bend * actor.uniform(-0.4, 0.4)
    phases = actor.uniform(0, 2 * math.pi) + np.arange(4) * actor.uniform(-1, 1) ** 3 * 2
    bends = 0.7 * bend * actor.random.uniform(0.3, 1, (3, 1)) * actor.random.uniform(0.4, 1, 4)
    parts[0, _BENDS], parts[1, _BENDS] = bends * np.cos(phases), bends * np.sin(phases)
    return parts


def _is_repeated_gesture(actor: Actor, parts: Floats, fingers: Floats) -> bool:
    """Whether the fingertips would go to and fro as in one of the recipe's gestures."""
    tips = np.array([p[POSITION] + FINGER_MM * cross(p[SWING], fingers) for p in parts])
    for variant in actor.repertoire.variants:
        if (axis := main_axis(variant.words)) is not None and not variant.steps:
            along = length(tips @ axis)
            raised = fingers @ UP > 0.6 or not axis[0]
            if raised and along > 18 and along > 0.75 * length(tips.ravel()):
                return True
    return False


def _oscillate(actor: Actor, when: Timing, parts: Floats, hertz: float) -> None:
    if not _is_repeated_gesture(actor, parts, finger_axis(actor.line.pose)):
        phase = actor.uniform(0, 2 * math.pi)
        actor.line.sway(when, parts[0], hertz, phase)
        actor.line.sway(when, parts[1], hertz, phase + math.pi / 2)


def fidget(actor: Actor) -> None:
    """Drum, scratch, beat time, or roll the wrist."""
    line, hertz = actor.line, actor.typical(0.55, 4.5)
    when = Timing(line.now_s, actor.uniform(1.2, 4.5))
    actor.go(_reshape(actor, _near(actor, 0.8), actor.angles(style(actor.pick(_IDLE_HANDS)))), 0.7)
    fingers, size = finger_axis(line.pose), min(1.3, 1.9 / hertz)
    for share in (1, actor.uniform(0.1, 0.7), actor.uniform(0, 0.4)):
        _oscillate(actor, when, _oscillation(actor, fingers) * share * size, hertz)
        hertz *= actor.log_uniform(0.55, 1.5)
    line.now_s = when.end_s - actor.uniform(0, 0.55)


def wander(actor: Actor) -> None:
    """Sweep, stir and drift with a low hand, never coming to a stop."""
    line, pose = actor.line, actor.resting_pose()
    roll = actor.uniform(-25, 45) if actor.chance(0.7) else actor.uniform(45, 170)
    pose[ATTITUDE] = attitude(actor.uniform(-35, 32), actor.uniform(-20, 45), 0, roll)
    when = Timing(line.now_s + actor.uniform(0, 0.7), actor.uniform(1.2, 4))
    actor.go(_reshape(actor, pose, actor.angles(style(actor.pick(_IDLE_HANDS)))), 0.7)
    fingers, hertz = finger_axis(pose), actor.typical(0.4, 2.6)
    lever = Lever(fingers, actor.log_uniform(170, 900), fingers)
    size_mm = actor.log_uniform(15, 130) * min(1, 1.1 / hertz)
    for share in (1, actor.uniform(0, 0.7), actor.uniform(0, 0.4)):
        ellipse = np.array([[1, 0, 0], [0, actor.uniform(-1.3, 1.3), 0]]) * actor.uniform(0.2, 1)
        ellipse[1] *= actor.chance(0.6)
        ellipse += 0.28 * actor.random.standard_normal((2, 3))
        parts = np.array([lever.carry(axis * share * size_mm) for axis in ellipse])
        _oscillate(actor, when, parts, hertz)
        hertz *= actor.log_uniform(0.45, 1.9)
    _oscillate(actor, when, 0.5 * _oscillation(actor, fingers), actor.typical(0.5, 3.5))
    line.now_s = when.end_s - actor.uniform(0, 0.5)


def stray(actor: Actor) -> None:
    """Let a low hand swing out to one side and back, as when pointing out something vaguely."""
    pose, seconds = actor.resting_pose(), actor.uniform(0.5, 1.2)
    pose[ATTITUDE] = attitude(
        actor.uniform(-35, 28), actor.uniform(-20, 40), 0, actor.uniform(-25, 45)
    )
    actor.go(
        _reshape(actor, pose, actor.angles(style(actor.pick(_IDLE_HANDS)))), actor.uniform(0.4, 0.8)
    )
    lever = Lever(finger_axis(pose), actor.log_uniform(250, 900), finger_axis(pose))
    for _ in range(1 + actor.index(2)):
        way = actor.scatter(0.3) + [math.copysign(1, actor.uniform(-1, 1)), 0, 0]
        actor.go(
            pose + lever.carry(way * actor.uniform(60, 240)), seconds * actor.uniform(0.8, 1.2)
        )
        actor.wait(-0.35 * seconds, 0.15)
        actor.go(pose + shift(actor.scatter(30)), seconds * actor.uniform(0.8, 1.2))
        actor.wait(-0.3 * seconds, 0.3)


def ramble(actor: Actor) -> None:
    """Move a low hand here and there, while its wrist and its fingers each keep their own time."""
    line, pose = actor.line, actor.resting_pose()
    pose[ATTITUDE] = attitude(*map(actor.uniform, (-25, -15, -5, -20), (35, 35, 5, 45)))
    _reshape(actor, pose, actor.angles(style(actor.pick(_IDLE_HANDS))))
    actor.go(pose, actor.uniform(0.4, 0.8))
    start_s, end_s = line.now_s - 0.3, line.now_s + actor.uniform(1.2, 4.5)
    size_mm, pace = actor.log_uniform(20, 85), actor.log_uniform(0.4, 1.1)
    for part, spread, usual_s in (
        (POSITION, size_mm * np.array([1.15, 0.75, 0.8]), pace),
        (SWING, actor.uniform(0.05, 0.3), pace * actor.uniform(0.5, 1.2)),
    ):
        at_s = start_s
        while at_s < end_s - usual_s:
            change, seconds = np.zeros(POSE_SIZE), usual_s * actor.uniform(0.6, 1.5)
            change[part] = pose[part] + spread * actor.scatter(1) - line.pose[part]
            line.step(Timing(at_s, seconds, actor.uniform(-0.4, 0.4)), change)
            at_s += seconds * actor.uniform(0.45, 1.2)
    line.now_s = end_s


def aim(actor: Actor) -> None:
    """Hold the hand up and let it drift slowly, as when pointing along something."""
    pose = actor.resting_pose()
    pose[POSITION] += UP * actor.uniform(0, 90)
    pose[ATTITUDE] = attitude(*map(actor.uniform, (20, -20, -10, -20), (95, 30, 20, 40)))
    _reshape(actor, pose, actor.angles(style(actor.pick({"pointing": 0.6, "flat": 0.4}))))
    actor.go(pose, actor.uniform(0.5, 0.9))
    for _ in range(1 + actor.index(3)):
        way = actor.scatter(actor.log_uniform(15, 65)) * [1.3, 0.8, 0.5]
        actor.wait(-0.25, 0.5)
        actor.go(actor.line.pose + shift(way), 0.4 + length(way) / actor.uniform(70, 150))
    actor.go(actor.resting_pose(), actor.uniform(0.5, 1))


def twiddle(actor: Actor, when: Timing) -> None:
    """Let the fingers curl and uncurl now and then, whatever the arm is doing."""
    at_s, pace = when.start_s, actor.log_uniform(0.3, 0.9)
    while at_s < when.end_s - pace:
        curl, seconds = np.zeros(POSE_SIZE), pace * actor.uniform(0.7, 1.4)
        fingers = actor.uniform(0, 1) + actor.random.uniform(-0.3, 0.3, 4)
        curl[_BENDS] = np.outer([actor.uniform(0.3, 1), actor.uniform(0.3, 1), 0.4], fingers)
        curl[_THUMB] = actor.uniform(-0.15, 0.35)
        actor.line.arc(Timing(at_s, seconds, actor.uniform(-0.4, 0.4), 0.5), curl)
        at_s += seconds * actor.uniform(0.8, 2.2)


def flex(actor: Actor) -> None:
    """Open and close the fingers absently, or rub the thumb on them, and hold none of it."""
    changes = [v.steps for v in actor.repertoire.variants if len(v.steps) > 1]
    steps = changes[actor.index(len(changes))] if changes else (style("flat"), style("free"))
    pose, pace = actor.resting_pose(), actor.log_uniform(0.2, 0.8)
    pose[ATTITUDE] = attitude(*actor.random.uniform([-50, -20, -10, -20], [35, 50, 10, 130]))
    relaxed, fullness = pose[ANGLES].copy(), actor.uniform(0.3, 0.85)
    actor.go(pose, actor.uniform(0.4, 0.8))
    for turn in range(2 + actor.index(5)):
        pose[ANGLES] = relaxed + fullness * (actor.angles(steps[turn % len(steps)]) - relaxed)
        pose[POSITION] += actor.scatter(18)
        actor.go(pose, pace * actor.uniform(0.7, 1.4))
        actor.wait(-0.3 * pace, 0.03 if fullness > 0.55 else 0.6)
    actor.go(_near(actor, 0.8), actor.uniform(0.3, 0.8))


def talk(actor: Actor) -> None:
    """Loose movements, one running into the next, as people make while they speak."""
    size, pace = actor.uniform(15, 65), actor.log_uniform(0.3, 0.9)
    for _ in range(2 + actor.index(5)):
        pose = _near(actor, actor.uniform(0.2, 0.8))
        pose[POSITION] += actor.scatter(size)
        pose[SWING] = actor.scatter(0.25)
        if actor.chance(0.5):
            _reshape(actor, pose, actor.angles(style(actor.pick(_IDLE_HANDS))))
        actor.go(pose, seconds := pace * actor.uniform(0.7, 1.4))
        actor.wait(-0.45 * seconds, 0.1)
    actor.wait(0.15, 0.4)


def reach(actor: Actor) -> None:
    """Reach for something on the desk or touch the face, and come back."""
    pose, way = actor.resting_pose(), actor.scatter(1) + 0.7 * (FORWARD - UP)
    pose[POSITION] += way / length(way) * actor.uniform(150, 400)
    pose[ATTITUDE] = attitude(
        actor.uniform(-45, 15), actor.uniform(-30, 50), 0, actor.uniform(-10, 90)
    )
    if actor.chance(0.25):
        pose[POSITION] = actor.home + [70, -220, 220] + actor.scatter(40)
        pose[ATTITUDE] = attitude(
            actor.uniform(70, 120), 0, actor.uniform(0, 40), actor.uniform(70, 170)
        )
    _reshape(actor, pose, actor.angles(style(actor.pick({"relaxed": 0.6, "gripping": 0.4}))))
    actor.go(pose, actor.uniform(0.6, 1.4))
    actor.wait(0.05, 1.0)
    actor.go(actor.resting_pose(), actor.uniform(0.6, 1.4))


def lowered_pose(actor: Actor) -> Floats:
    pose = actor.resting_pose()
    pose[POSITION] += _LAP_MM * actor.uniform(0.5, 1.3) + actor.scatter(50)
    pose[ATTITUDE] = attitude(
        actor.uniform(-70, 40), actor.uniform(-10, 50), 0, actor.uniform(-10, 90)
    )
    return pose


def show(actor: Actor) -> None:
    """Raise the hand and hold still postures, one after another, as in spelling."""
    postures = list(actor.repertoire.postures.values())
    place = actor.home + actor.uniform(0, 170) * UP + actor.scatter(30)
    for turn in range(2 + actor.index(4) if postures else 1 + actor.index(2)):
        pose = actor.resting_pose()
        pose[POSITION] = place + actor.scatter(12)
        if postures and actor.chance(0.85):
            hands = postures[actor.index(len(postures))]
            pose[ATTITUDE] = hands.attitudes[actor.index(len(hands.attitudes))]
        else:
            hands = style(actor.pick({"free": 0.6, "flat": 0.2, "pointing": 0.2}))
            pose[ATTITUDE] = attitude(*actor.random.uniform([20, -20, -10, -20], [100, 30, 20, 40]))
        seconds = actor.uniform(0.18, 0.5) if turn else actor.uniform(0.3, 0.9)
        actor.go(_reshape(actor, pose, actor.angles(hands)), seconds)
        actor.wait(0.2, 0.8 if postures else 1.6)
    actor.go(
        lowered_pose(actor) if actor.chance(0.3) else actor.resting_pose(), actor.uniform(0.3, 1)
    )


def _holds(path: tuple[str, ...], part: tuple[str, ...]) -> bool:
    return any(path[i : i + len(part)] == part for i in range(len(path)))


def _near_miss(actor: Actor) -> Variant | None:
    """A deliberate movement that is not in the recipe, though it may be much like one that is."""
    variants = actor.repertoire.variants
    model = variants[actor.index(len(variants))]
    words, steps = model.words, model.steps[:1]
    if steps and words.path and actor.chance(0.5):  # The right path with the wrong hand.
        others = [*actor.repertoire.postures.values(), style("flat"), style("relaxed")]
        steps = (others[actor.index(len(others))],)
        if model.steps[0].includes(steps[0].tips[:24]).mean() > 0.15:
            return None
        variants = [variant for variant in variants if variant is not model]
    elif len(words.path) > 1 and actor.chance(0.5):  # Given up part of the way through.
        words = words.model_copy(
            update={
                "path": words.path[: 1 + actor.index(len(words.path) - 1)],
                "repeat": 1,
                "twist": None,
            }
        )
    else:
        strokes = [word for word in STROKES if "-" not in word]
        words = Gesture(path=(strokes[actor.index(len(strokes))],))
    for other in (variant.words for variant in variants):
        if other.path and other.repeat == 1 and _holds(words.path, other.path):
            return None
    return Variant(words, steps)


def nearly_gesture(actor: Actor) -> None:
    if variant := _near_miss(actor):
        performance = Performance(actor, variant)
        performance.wind_up()
        performance.perform()
        actor.wait(0.3, 1.0)
        actor.go(actor.resting_pose(), actor.uniform(0.5, 1.2))


_ODDS: dict[Activity, float] = {
    rest: 0.05, settle: 0.08, fidget: 0.17, wander: 0.19, ramble: 0.15, stray: 0.07, talk: 0.09,
    flex: 0.09, reach: 0.04, aim: 0.05, show: 0.09, nearly_gesture: 0.06,
}  # fmt: skip
_SPELLING_ODDS = _ODDS | {show: 0.6, nearly_gesture: 0.2}
_ABSENT_MINDED = {wander, ramble, stray, talk}


def idle(actor: Actor) -> None:
    """Do one idle thing. Each person has favourites."""
    if not actor.habits:
        odds = _SPELLING_ODDS if actor.repertoire.postures else _ODDS
        actor.habits = {doing: share * actor.log_uniform(0.1, 1) for doing, share in odds.items()}
    activity, start_s = actor.pick(actor.habits), actor.line.now_s
    activity(actor)
    if activity in _ABSENT_MINDED and actor.chance(0.35):
        twiddle(actor, Timing(start_s, actor.line.now_s - start_s))
