"""People before a kiosk, whose hands follow a script, as depth frames or as tracked joints."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from handfarm.core.draws import Draws
from handfarm.core.frames import Frame
from handfarm.core.frames.mount import Mount
from handfarm.core.imaging.skinning import skin
from handfarm.core.joints import joint_rows, read_joints
from handfarm.core.transforms import MIRROR, rotation_from_yz
from handfarm.handmodel import skeleton as sk
from handfarm.handmodel.forms import Forms
from handfarm.handmodel.pair import PARTS
from handfarm.handmodel.perturb import attempt
from handfarm.handmodel.population import Shapes
from handfarm.handmodel.posture import Posture
from handfarm.render.backends.raster import Layer, rasterise
from handfarm.render.hands import Hands
from handfarm.render.recipe import Settings
from handfarm.render.recipe.forming import hand_shapes
from handfarm.render.scene.props import draw_props, prop_mesh
from handfarm.render.scene.staging import hand_layer
from handfarm.render.sensors.artefacts import NOISE_FIELDS, TILE_PX, Sensor
from handfarm.render.sensors.models import draw_faults
from handfarm.rig.stream import FPS, TimedFrame

from .plain import plainly
from .postures import OPEN as FLAT

OPEN = FLAT | {"spread": "apart", "thumb": "out"}
PINCH = OPEN | {"index": "curved", "thumb": {"touches": "index"}}
FIST = {}
SENSORS = ("stereo", "structured-light", "time-of-flight")
UP, TO_CAMERA = (0, -1, 0), (0, 0, -1)
LENS, SHAPE, _WALL_MM = np.array([460.0, 460, 319.5, 239.5]), (480, 640), 2300
_FLESH_MM = 16
_SETTINGS = Settings.model_validate(
    plainly({"scene": {"body": 1, "wall": 0, "desk": 0, "clutter": 0}, "hands": {"gloves": 0}})
)


class Visitor:
    """One hand. Its `place` is its palm's centre, and `pointing` and `palm` are vectors."""

    def __init__(self, place, words=OPEN, side="right", seed=0, pointing=UP, palm=TO_CAMERA):
        self.side, self.seed = side, seed
        self._shape = hand_shapes(Draws.of(seed, [0]), _SETTINGS.hands)
        turn = Rotation.from_matrix(rotation_from_yz(pointing, palm))
        self._times, self._keys = [0.0], [(np.array(place, float), self._formed(words), turn)]

    def _formed(self, words):
        tries, forms = np.arange(24), Forms.of([Posture.model_validate(words)])
        shapes = Shapes(self._shape.values.repeat(len(tries), axis=0))
        draws = Draws.of(self.seed, tries).fork(self.side)
        angles, formed = attempt(draws, forms, 0 * tries, shapes)
        return angles[formed][0]

    @property
    def seconds(self):
        return self._times[-1]

    def go(self, seconds, place=None, words=None, pointing=UP, palm=None):
        """Move and change shape over so many seconds. With nothing to change, wait."""
        last_place, angles, turn = self._keys[-1]
        self._times.append(self.seconds + seconds)
        self._keys.append(
            (
                last_place if place is None else np.array(place, float),
                angles if words is None else self._formed(words),
                turn if palm is None else Rotation.from_matrix(rotation_from_yz(pointing, palm)),
            )
        )
        return self

    def until(self, time_s):
        return self.go(time_s - self.seconds)

    def hands(self, time_s):
        k, t = divmod(np.interp(time_s, self._times, np.arange(len(self._times))), 1)
        before, after = self._keys[int(k)], self._keys[int(k) + (t > 0)]
        share = t**3 * (10 - 15 * t + 6 * t**2)  # The least jerk.
        place, angles = (a + share * (b - a) for a, b in zip(before[:2], after[:2], strict=True))
        turn = Rotation.from_rotvec(share * (after[2] * before[2].inv()).as_rotvec()) * before[2]
        left = np.array([self.side == "left"])
        linear = turn.as_matrix() * (MIRROR if left[0] else 1)
        made = Hands.at(np.array([-1]), self._shape, angles[None], left, linear[None], place[None])
        return made.moved(place - sk.palm_centre(made.joints))


class Camera:
    """A depth camera of the given `sensor` model, with a body behind each of `people`'s hands."""

    def __init__(self, hands, people=1, seed=0, sensor="stereo"):
        draws, self._seed, self._bodies = Draws.of(seed, [0]), seed, []
        for k in range(people):
            props = draw_props(draws.fork(f"{k}"), [*hands[k:], *hands[:k]], _SETTINGS)
            self._bodies.append(Layer(prop_mesh(), skin(prop_mesh(), props), np.ones(1)))
        self._mm = hands[0].centre[:, 2]
        settings = _SETTINGS.sensor.model_copy(update={"model": (sensor,)})
        _, (faults,) = draw_faults(draws, settings, self._mm, self._mm / LENS[0])
        self._faults, self._sensor = faults._replace(range_mm=1e4), Sensor(SHAPE)

    def __call__(self, hands, index=0):
        layers = [*self._bodies, *map(hand_layer, hands)]
        (clean,), _ = rasterise(layers, LENS[None], np.array([SHAPE[::-1]]), SHAPE)
        clean[clean == 0] = _WALL_MM
        (offsets,) = Draws.of(self._seed, [index]).integers(TILE_PX, NOISE_FIELDS, 2)
        whole = np.s_[0 : SHAPE[0], 0 : SHAPE[1]]
        depth = self._sensor.read(clean, whole, self._faults, offsets, LENS[0], self._mm[0])
        return Frame.of(depth.round(), LENS)


def _times(visitors, fps=FPS):
    return np.arange(int(fps * max(visitor.seconds for visitor in visitors)) + 1) / fps


def filmed(*visitors, people=1, seed=0, sensor="stereo", fps=FPS):
    """Depth frames. The first so many hands have a body each."""
    camera = Camera([visitor.hands(0) for visitor in visitors], people, seed, sensor)
    for index, time_s in enumerate(_times(visitors, fps).tolist()):
        yield TimedFrame(index, time_s, camera([v.hands(time_s) for v in visitors], index))


def as_tracked(hands, time_s=0.0, noise=0.0):
    """A line of a joint stream."""
    sides = ["left" if hand.left[0] else "right" for hand in hands]
    rows = [joint_rows(hand.joints[0] + noise) for hand in hands]
    listed = [{"joints_mm": own, "side": side} for own, side in zip(rows, sides, strict=True)]
    return {"time_s": time_s, "hands": listed}


def tracked(*visitors, noise_mm=1.0):
    random = np.random.default_rng(0)
    for time_s in _times(visitors).tolist():
        hands = [visitor.hands(time_s) for visitor in visitors]
        yield as_tracked(hands, time_s, noise_mm * random.normal(size=(21, 3)))


def wake(visitor):
    return visitor.go(0.4, words=OPEN).go(1.6)


def swipe(visitor, way, home, size_mm=300, seconds=0.35):
    """A stroke to the person's left (1) or right (-1), with a slow approach and a slow return."""
    half, lean = np.array([way * size_mm / 2, 0, 0]), np.array([0.35 * way, 0, 0])
    visitor.go(1.0, home - half, pointing=UP - lean, palm=TO_CAMERA).go(0.15)
    visitor.go(seconds, home + half, pointing=UP + lean, palm=TO_CAMERA).go(0.4)
    return visitor.go(1.2, home, palm=TO_CAMERA).go(0.3)


def single(name, seed):
    """One hand in a posture of benchmarks/lateral.toml, placed by geometry."""
    random, side = np.random.default_rng(seed), ("right", "left")[seed % 2]
    way, (aside, turn) = (1 if "left" in name else -1), 0.2 * random.normal(size=(2, 3))
    place = random.uniform([-80, -40, 550], [80, 40, 850])
    if name.endswith("fist"):
        return [Visitor(place, FIST, name[:-5], seed, aside + UP, turn + TO_CAMERA).hands(0)]
    words = {"index": "straight", "middle": "straight"}
    palm = turn + [0, 0, way if side == "right" else -way]  # So that the thumb's edge is up.
    return [Visitor(place, words, side, seed, aside + [way, 0, 0], palm).hands(0)]


def sights(hands, seed):
    """One frame as a depth camera, a mirroring one that says so, and a tracker give it."""
    frame = Camera(hands, seed=seed, sensor=SENSORS[seed % 3])(hands)
    mirror = Frame.of(frame.depth[:, ::-1].copy(), frame.camera.lens)
    noise = 2 * np.random.default_rng(seed).normal(size=(21, 3))
    return {
        "depth": frame,
        "mirrored": mirror.mounted(Mount(mirrored=True)),
        "joints": next(iter(read_joints([as_tracked(hands, noise=noise)]))),
    }


def pair(name, seed, instead=None):
    """The two hands of one person in a posture of the recipe `two-hands`, placed by geometry.

    The right hand may show the words `instead`, in the same place. They may then pass through each
    other.
    """
    random = np.random.default_rng(seed)
    while True:
        first, second = hands = _placed(name, random, instead)
        bones = PARTS["hand"] @ first.joints[0], PARTS["hand"] @ second.joints[0]
        if instead is not None or cdist(*bones).min() > _FLESH_MM:
            return hands


def _placed(name, random, instead):
    seed = random.integers(2**31)
    place = random.uniform([-80, -40, 550], [80, 40, 850])
    sides = ["right", "left"][:: random.choice([1, -1])]
    across = 1 if sides[0] == "right" else -1  # From the first hand's shoulder towards the other.

    def formed(words, side, pointing, palm):
        pointing, palm = np.array([pointing, palm]) + 0.12 * random.normal(size=(2, 3))
        words = words if instead is None or side != "right" else instead
        return Visitor(place, words, side, seed, pointing, palm).hands(0)

    if name == "time-out":
        words = FLAT | {"thumb": "alongside"}
        first = formed(words, sides[0], (across, 0, 0), (0, 1, 0))
        second = formed(words, sides[1], UP, (-across, 0, -random.uniform(0, 0.7)))
        shift = second.joints[0, 12] + [0, -22, 0] - first.joints[0, [0, 9, 9]].mean(axis=0)
    elif name == "frame":
        words = {"index": "straight", "thumb": "out"}
        first = formed(words, sides[0], UP, TO_CAMERA)
        second = formed(words, sides[1], UP, TO_CAMERA)
        gap = [-across * random.uniform(20, 150), 0, 0]
        shift = second.joints[0, 4] + gap - first.joints[0, 4]
    else:
        words, palm = {"index": "straight"}, (0, 0, random.choice([1, -1]))
        lean = across * random.uniform(0.8, 1.3)  # The fingers cross at about a right angle.
        first = formed(words, sides[0], (lean, -1, 0), palm)
        second = formed(words, sides[1], (-lean, -1, 0), palm)
        shift = second.joints[0, 6:8].mean(axis=0) + [0, 0, -19] - first.joints[0, 6:8].mean(axis=0)
    return [first.moved(shift[None]), second]
