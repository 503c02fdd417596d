"""A simulated person who spells a text, or performs gestures, before the stripe rig."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ...core.arrays import Bools, Floats, Ints
from ...core.draws import Draws
from ...core.errors import HandfarmError, choices
from ...core.imaging.skinning import skin
from ...core.transforms import MIRROR, affine, apply, rotate, rotation_about
from ...handmodel import skeleton as sk
from ...handmodel.kinematics import pose_frames, pose_points
from ...handmodel.population import Shapes
from ...render import views
from ...render.backends.raster import Layer
from ...render.hands import Hands, HandSampler
from ...render.motion.demonstration import POSES_A_SECOND, demonstrate, needs_room
from ...render.recipe import Recipe, SceneSettings, Settings
from ...render.scene.props import OWN_PROPS, draw_props, prop_mesh
from ...render.scene.staging import hand_layer
from ..stream import FPS, TimedFrame, prefetched
from ..stripes.reader import StripeReader
from .stripes import photograph_stripes, photograph_white, simulated_rig

MOST_POSTURES = 10_000
_MOVE_S, _HOLD_S = (0.2, 0.3), (0.4, 0.55)  # From one posture to the next, and in each.
_LOWER_S, _DOUBLE_S, _SPACE_S = 0.3, 0.05, 1.2  # Down or up, and then the rest while down.
_HOME_MM = (np.array([-60.0, -50, 660]), np.array([60.0, 10, 800]))
_LOWERED_MM, _SLIP_MM, _SWAY_MM, _TILT_DEG = np.array([0.0, 380, 40]), 12.0, 4.0, 15.0
_BACK_MM = np.array([0.0, 20, 560])  # A person who will swipe stands back, to stay in view.
_SWAY_HZ = (0.25, 0.8)
_NECK_MM = np.array([150.0, -60, 0])  # From a right hand, before the body steps back.
_RELAXED = np.radians([{"mcp": 25, "pip": 25, "dip": 12}.get(a[-3:], 0) for a in sk.ANGLES])
_UPRIGHT, _JOINTS = np.diag([1.0, -1, -1]), len(sk.JOINTS)
_SCENE = Settings(scene=SceneSettings(body=1, wall=1, desk=0, clutter=0, joined_arms=0))


def script(text: str, names: Collection[str]) -> list[str | None]:
    """The postures and gestures that `text` asks for, with None for each gap between words.

    A word that is a posture's name stands for it, and any other is spelt. A comma joins two
    words without a gap.
    """
    known = {name.casefold(): name for name in names} | {name: name for name in names}

    def posture(word: str) -> str | None:
        return known.get(word) or known.get(word.casefold())

    postures: list[str | None] = []
    for part in unicodedata.normalize("NFC", text).split(","):
        for word in (
            [part.strip()] if posture(part.strip()) else re.findall(r"\S+|(?<=\S)\s+(?=\S)", part)
        ):
            spelt = [posture(word)] if posture(word) or word.isspace() else [*map(posture, word)]
            if None in spelt and not word.isspace():
                raise HandfarmError(
                    f'sim:{text[:60]}: there is no posture "{word}" and none for its '
                    f'"{word[spelt.index(None)]}". Use {choices(names)}.'
                )
            postures += spelt
    if not 0 < len(postures) <= MOST_POSTURES:
        raise HandfarmError(f"sim: give 1 to {MOST_POSTURES} letters to spell, as in sim:hello.")
    return postures


class _OnePerson(HandSampler):
    """Forms every posture with the same hand."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        super().__init__(recipe)
        self._seed = seed

    def shapes(self, draws: Draws) -> Shapes:
        return super().shapes(Draws.of(self._seed, np.zeros(len(draws))))

    def is_left(self, draws: Draws, variants: Ints) -> Bools:
        """The hand that the first posture for one hand asks for, or else the one drawn first."""
        limited = [len(self.variants[v].sides) == 1 for v in variants]
        return np.full(len(variants), super().is_left(draws, variants)[np.argmax(limited)])


class _Typical(Draws):
    """Draws the middle of every range, so that a scene has an upright body and a square wall."""

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, *shape: int) -> Floats:
        share = np.full((len(self), *shape), 0.501)  # Exactly a half would give null rotations.
        return np.asarray(np.add(low, share * np.subtract(high, low)))


class _Key(NamedTuple):
    """A pose on the hand's way."""

    angles: Floats
    centre: Floats
    turn: Floats  # `camera_from_hand` of a right hand

    def towards(self, other: "_Key", share: float) -> "_Key":
        way = Rotation.from_matrix(other.turn @ self.turn.T).as_rotvec()
        return _Key(
            self.angles + share * (other.angles - self.angles),
            self.centre + share * (other.centre - self.centre),
            Rotation.from_rotvec(share * way).as_matrix() @ self.turn,
        )


class Speller:
    """One person, who forms each posture anew, and whose hand sways.

    The hand is lowered for a moment between doubled letters, and for longer between words.
    """

    def __init__(self, postures: list[str | None], recipe: Recipe, seed: int = 0) -> None:
        own, names = (
            Draws.of(seed, [0]).fork("person"),
            [n for n in postures if n in recipe.postures],
        )
        groups = np.array([recipe.names.index(name) for name in names] or [0])
        draws, home = Draws.of(seed, np.arange(len(groups))), own.uniform(*_HOME_MM, 3)[0]
        if any(needs_room(recipe.gestures.get(name or "", ())) for name in postures):
            home = home * [0.3, 0.3, 0.5] + _BACK_MM
        places = home + _SLIP_MM * draws.normal(3)
        shown = _OnePerson(recipe.with_a_posture(), seed).draw(
            draws, groups, places, posed_for_show=True
        )
        self._shape, self._left = Shapes(shown.shapes.values[:1]), shown.left[:1]
        self._sway = own.uniform(*_SWAY_HZ, 3)[0], own.uniform(0, 1, 3)[0]
        square = shown.camera_from_hand[..., :3].copy()
        square[shown.left] *= MIRROR[:, None]
        turns = views.tilted(draws, square, np.radians(np.full(len(groups), _TILT_DEG)))
        shown.angles[:, :2] = views.wrist_angles(draws, turns)
        keys = map(_Key, shown.angles, places, turns)

        down = _Key(_RELAXED, home + _LOWERED_MM, rotation_about(0, np.radians(50)) @ _UPRIGHT)
        paces = zip(draws.uniform(*_MOVE_S), draws.uniform(*_HOLD_S), strict=True)
        path: list[tuple[float, _Key, str | None]] = [(0.0, down, None)]
        for last, name in pairwise([None, *postures, None]):
            if last and name in (None, last):
                path += [(_LOWER_S, down, None), (_DOUBLE_S if name else _SPACE_S, down, None)]
            if name and name in recipe.gestures:
                random = np.random.default_rng([seed, len(path)])
                made = demonstrate(recipe, name, random, home, self._shape, left=self._left[0])
                first, *rest = map(_Key, made.angles, made.centres, made.turns)
                path += [(made.approach_s, first, None)]
                path += [(1 / POSES_A_SECOND, key, None) for key in rest]
            elif name:
                key, (move_s, hold_s) = next(keys), next(paces)
                path += [(_LOWER_S if last in (None, name) else move_s, key, None)]
                path += [(hold_s, key, name)]
        lengths, self._keys, self._held = zip(*path, strict=True)
        self._times = np.cumsum(lengths)

        # The scene puts a body behind a hand, so a hand that is not drawn stands in for the neck.
        neck = home + _NECK_MM * np.where(self._left, MIRROR, 1)
        self._anchor = self._placed(_Key(_RELAXED, neck, _UPRIGHT))
        self._props = draw_props(_Typical.of(0, [0]), [self._anchor], _SCENE)

    def __len__(self) -> int:
        """The frames that the spelling takes."""
        return int(self._times[-1] * FPS)

    def _key_after(self, time_s: float) -> int:
        return max(int(np.searchsorted(self._times, time_s)), 1)

    def held(self, time_s: float) -> str | None:
        """The posture that is held at this time, or None while the hand moves or is down."""
        name: str | None = self._held[self._key_after(time_s)]
        return name

    def _placed(self, key: _Key) -> Hands:
        angles, linear = key.angles[None], key.turn[None].copy()
        linear[self._left] *= MIRROR[:, None]
        points = pose_points(pose_frames(angles, self._shape.points), self._shape.points)
        placed = affine(linear, key.centre - rotate(linear, sk.crop_centre(points[:, :_JOINTS])))
        points = apply(placed[:, None], points)
        return Hands(np.array([-1]), self._shape, angles, self._left, placed, points)

    def hands(self, time_s: float) -> Hands:
        k = self._key_after(time_s)
        t = (time_s - self._times[k - 1]) / (self._times[k] - self._times[k - 1])
        # People move with the least jerk (Flash and Hogan 1985).
        key = self._keys[k - 1].towards(self._keys[k], t**3 * (10 - 15 * t + 6 * t**2))
        sway = _SWAY_MM * np.sin(2 * np.pi * (self._sway[0] * time_s + self._sway[1]))
        return self._placed(key._replace(centre=key.centre + sway))

    def layers(self, time_s: float) -> list[Layer]:
        """The scene at this time. The upper arm follows the elbow, and the body stands still."""
        hands, props, points = self.hands(time_s), self._props.copy(), self._anchor.points.copy()
        points[:, sk.ELBOW] = hands.points[:, sk.ELBOW]
        reaching = draw_props(_Typical.of(0, [0]), [replace(self._anchor, points=points)], _SCENE)
        props[:, :OWN_PROPS] = reaching[:, :OWN_PROPS]
        return [Layer(prop_mesh(), skin(prop_mesh(), props), np.ones(1)), hand_layer(hands)]


def spelling_frames(
    text: str, recipe: Recipe | dict[str, Any] | None = None, seed: int = 0, *, colour: bool = False
) -> Iterator[TimedFrame]:
    """The person spells `text` under the projector, and each picture goes through the decoder.

    The postures and gestures are those of `recipe`, or else ASL's letters and digits. `seed` picks
    the person. With `colour`, a picture under white light follows each striped one by half a frame.
    """
    if seed < 0:
        raise HandfarmError(f"`seed=` is {seed}. Give 0 or more.")
    if not isinstance(recipe, Recipe):
        recipe = Recipe.from_dict(recipe or {"include": ["asl", "asl-digits"]})
    speller, rig = Speller(script(text, recipe.vocabulary), recipe, seed), simulated_rig()
    decode = StripeReader(rig)

    def step(index: int) -> TimedFrame:
        picture = photograph_stripes(rig, speller.layers(index / FPS), index)
        white = None
        if colour:
            white = photograph_white(rig, speller.layers((index + 0.5) / FPS), len(speller) + index)
        return TimedFrame(
            index, index / FPS, decode(picture, "sim", white), speller.held(index / FPS)
        )

    return prefetched(step, range(len(speller)))
