"""What a card of the page shows: one variant of a posture, of a pair of hands or of a gesture."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Bytes, Floats
from ..core.draws import Draws
from ..core.imaging.pictures import data_url
from ..core.transforms import rotation_about
from ..handmodel import skeleton as sk
from ..handmodel.gesture import Gesture
from ..handmodel.pair import Pair
from ..render.hands import Hands, HandSampler
from ..render.motion.preview import FPS, in_a_mirror, path_tile, performed
from ..render.motion.repertoire import Repertoire
from ..render.portraits import (
    FROM_ABOVE_DEG,
    centres,
    is_end_on,
    lit_hands,
    plain_sampler,
    shown_hands,
    turned,
    typical_hand,
)
from ..render.recipe import Recipe
from ..rig.outputs.legend import gesture_words, pair_words, posture_words

_PICTURE_PX, _EXAMPLE_PX, _EXAMPLES = 320, 128, 4
_DRAWN, _STEPS = 65, 9


def _turn(yaw_deg: float, pitch_deg: float) -> Floats:
    """The near side follows a drag to the right, and one downwards."""
    return rotation_about(0, np.radians(pitch_deg)) @ rotation_about(1, -np.radians(yaw_deg))


class Subject(ABC):
    """Nothing is drawn until a page asks. One that hands cannot form raises `HandfarmError`."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """Its `words`, the `steps` of its slider, the `step` to begin at, and any more."""

    @abstractmethod
    def picture(self, step: int, yaw_deg: float, pitch_deg: float) -> Bytes: ...


@dataclass(frozen=True)
class PostureSubject(Subject):
    recipe: Recipe  # with this variant alone

    @cached_property
    def _sampler(self) -> HandSampler:
        (sampler := plain_sampler(self.recipe)).check()
        return sampler

    @cached_property
    def typical(self) -> Hands:
        return typical_hand(self._sampler, 0)

    @cached_property
    def _range(self) -> list[Hands]:
        """From the most open of some hands, through the typical one, to the most closed."""
        hands = shown_hands(self._sampler, 0, _DRAWN)
        order = hands.angles[:, [*sk.MCP, *sk.PIP, *sk.DIP]].sum(axis=1).argsort()
        steps = [hands[row] for row in order[:: (_DRAWN - 1) // (_STEPS - 1), None]]
        steps[_STEPS // 2] = self.typical
        return steps

    def _examples(self) -> list[str]:
        """Different people's hands, turned and tilted as the model will learn them."""
        sampler, rows = HandSampler(self.recipe), np.arange(_EXAMPLES)
        hands = sampler.draw(Draws.of(0, rows), rows, centres(_EXAMPLES))
        return [data_url(own, "jpeg") for own in lit_hands(hands, _EXAMPLE_PX, sampler.skin)]

    def _degrees(self) -> list[list[str]]:
        spans = np.degrees(np.clip(self._sampler.forms.spans, *sk.LIMITS[..., None]))
        ends = zip(spans.min(axis=(0, 2)).round(), spans.max(axis=(0, 2)).round(), strict=True)
        ranges = [f"{int(least)} to {int(most)}" for least, most in ends]
        joints = zip(sk.FINGERS, sk.MCP, sk.PIP, sk.DIP, strict=True)
        rows = [[finger, *(ranges[k] for k in own)] for finger, *own in joints]
        return [["", "mcp", "pip", "dip"], *rows]

    def _views(self) -> str:
        (posture,), views = self._sampler.variants, self.recipe.settings.views
        if views.sphere:
            return f"Seen from {views.sphere} places all round."
        ways, tilts = len(posture.orientations()), posture.tilts(views.usual_tilt)
        held = "Held one way" if ways == 1 else f"Held {ways} ways"
        return f"{held}, and tilted by up to {', '.join(dict.fromkeys(f'{t:g}°' for t in tilts))}."

    def facts(self) -> dict[str, Any]:
        return {
            "words": posture_words(self._sampler.variants[0]),
            "steps": _STEPS,
            "step": _STEPS // 2,
            "pitch": FROM_ABOVE_DEG * bool(is_end_on(self.typical)[0]),
            "examples": self._examples(),
            "views": self._views(),
            "degrees": self._degrees(),
        }

    def picture(self, step: int, yaw_deg: float, pitch_deg: float) -> Bytes:
        hand = self.typical if step == _STEPS // 2 else self._range[np.clip(step, 0, _STEPS - 1)]
        shown = turned(hand, _turn(yaw_deg, pitch_deg))
        return np.asarray(lit_hands(shown, _PICTURE_PX, self._sampler.skin)[0])


@dataclass(frozen=True)
class PairSubject(Subject):
    """Its hands are drawn side by side, wherever its words put them."""

    pair: Pair
    hands: tuple[PostureSubject, PostureSubject]

    def facts(self) -> dict[str, Any]:
        return self.hands[0].facts() | {
            "words": pair_words(self.pair),
            "examples": [],
            "degrees": [],
            "views": "",
        }

    def picture(self, step: int, yaw_deg: float, pitch_deg: float) -> Bytes:
        return np.hstack([hand.picture(step, yaw_deg, pitch_deg) for hand in self.hands])


@dataclass(frozen=True)
class GestureSubject(Subject):
    name: str
    gesture: Gesture
    source: str

    @cached_property
    def _performances(self) -> list[Floats]:
        repertoire = Repertoire({self.name: [self.gesture]}, {}, self.source)
        return [performed(repertoire, 0, person) for person in range(1 + _EXAMPLES)]

    def facts(self) -> dict[str, Any]:
        shown, *others = self._performances
        paths = [
            path_tile(in_a_mirror(own, _EXAMPLE_PX), len(own) - 1, _EXAMPLE_PX) for own in others
        ]
        return {
            "words": gesture_words(self.gesture),
            "steps": len(shown),
            "step": len(shown) - 1,
            "fps": FPS,
            "examples": [data_url(path, "jpeg") for path in paths],
        }

    def picture(self, step: int, yaw_deg: float, pitch_deg: float) -> Bytes:
        pixels = in_a_mirror(self._performances[0] @ _turn(-yaw_deg, pitch_deg).T, _PICTURE_PX)
        return path_tile(pixels, int(np.clip(step, 0, len(pixels) - 1)), _PICTURE_PX)


def subjects_of(recipe: Recipe) -> dict[tuple[str, str], list[Subject]]:
    """The variants of each kind and name. A subject is equal to itself through other edits."""
    unnamed = {section: dict[str, Any]() for section in ("postures", "gestures", "pairs")}
    bare = Recipe(recipe.source, recipe.settings.model_copy(update=unnamed), {})
    postures = {
        name: [PostureSubject(replace(bare, postures={name: (own,)})) for own in variants]
        for name, variants in recipe.postures.items()
    }
    found: dict[tuple[str, str], list[Subject]] = {
        ("posture", k): [*own] for k, own in postures.items()
    }
    for name, pairs in recipe.pairs.items():
        found["pair", name] = [
            PairSubject(own, (postures[own.first[0]][0], postures[own.second[0]][0]))
            for own in pairs
        ]
    for name, gestures in recipe.gestures.items():
        found["gesture", name] = [GestureSubject(name, own, recipe.source) for own in gestures]
    return found
