"""Grey pictures of a hand alone, which show people how a posture is formed."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Bools, Bytes, Floats, Ints
from ..core.camera import Camera
from ..core.draws import Draws
from ..core.imaging.shading import relief
from ..core.transforms import rotate, rotation_about, unit
from ..handmodel import skeleton as sk
from ..handmodel.mesh import Skin
from .backends.raster import rasterise
from .hands import Hands, HandSampler
from .recipe import HandSettings, Recipe
from .scene.staging import hand_layer

_FIELD_MM, _DISTANCE_MM = 215.0, 800.0
PORTRAIT_CENTRE = 0.0, -8.0, _DISTANCE_MM
FROM_ABOVE_DEG = 55

_CANDIDATES = 25  # The hand that is shown is the most typical of so many.
_CUFF_MM, _DOME_MM, _GATHERED_MM = 32.0, 14.0, 70.0
_TO_VIEWER = np.array([0.0, 0, -1])
# Ways from the hand to the viewer, in the hand's axes. The first shows how the fingers bend.
_PAST_THE_THUMB, _FROM_THE_PALM = unit([0.88, 0, 0.48]), np.array([0.0, 0, 1])


def plain_sampler(recipe: Recipe) -> HandSampler:
    """One that draws each posture's first variant on a bare right hand, the user's if given."""
    mesh = {key: value for key, value in recipe.settings.hands if "mesh" in key or key == "bones"}
    hands = HandSettings(side="right", vary=False).model_copy(update=mesh)
    first = {name: variants[:1] for name, variants in recipe.postures.items()}
    settings = recipe.settings.model_copy(update={"hands": hands})
    return HandSampler(replace(recipe, settings=settings, postures=first))


def centres(count: int) -> Floats:
    return np.tile(PORTRAIT_CENTRE, (count, 1))


def shown_hands(sampler: HandSampler, posture: int, count: int) -> Hands:
    """Some ways of forming a posture, held square to the camera. They depend on no other one."""
    draws, indices = Draws.of(0, np.arange(count)), np.full(count, posture)
    return sampler.draw(draws, indices, centres(count), posed_for_show=True)


def most_typical(hands: Hands) -> int:
    return int(np.abs(hands.angles - np.median(hands.angles, axis=0)).sum(axis=1).argmin())


def typical_hand(sampler: HandSampler, posture: int) -> Hands:
    hands = shown_hands(sampler, posture, _CANDIDATES)
    return hands[np.array([most_typical(hands)])]


def turned(hands: Hands, turns: Floats) -> Hands:
    """The hands after rotations about the camera's axes, one for all or (n, 3, 3)."""
    linear = turns @ hands.camera_from_hand[..., :3]
    place = centres(len(linear))
    return Hands.at(hands.posture, hands.shapes, hands.angles, hands.left, linear, place)


def is_end_on(hands: Hands) -> Bools:
    """Whether each points at the camera or away, so that its fingers cannot be made out."""
    return np.asarray(np.abs(hands.camera_from_hand[:, 2, 1]) > 0.8)


def from_the_front(hands: Hands) -> Hands:
    """As the camera sees them, but from above if they are end on."""
    return turned(hands, rotation_about(0, np.radians(FROM_ABOVE_DEG) * is_end_on(hands)))


def from_the_side(hands: Hands) -> Hands:
    """Turned the shortest way to show the thumb's edge or, if an edge shows already, the palm."""
    edge, palm = (
        rotate(hands.camera_from_hand[..., :3], way) for way in (_PAST_THE_THUMB, _FROM_THE_PALM)
    )
    way = np.where(np.abs(hands.camera_from_hand[:, 2, :1]) > 0.7, palm, edge)
    angle = np.arccos(way @ _TO_VIEWER[:, None])
    return turned(hands, Rotation.from_rotvec(unit(np.cross(way, _TO_VIEWER)) * angle).as_matrix())


def _without_forearms(vertices: Floats, hands: Hands) -> Floats:
    """Gathers the skin beyond each cuff into a dome, which hides no finger."""
    wrist = hands.points[:, None, sk.WRIST]
    axis = unit(hands.points[:, None, sk.ELBOW] - wrist)
    along = ((vertices - wrist) * axis).sum(axis=-1, keepdims=True)
    arc = np.clip((along - _CUFF_MM) / _GATHERED_MM, 0, 1) * np.pi / 2
    across = vertices - wrist - along * axis
    along = np.minimum(along, _CUFF_MM) + _DOME_MM * np.sin(arc)
    return np.asarray(wrist + along * axis + np.cos(arc) * across, np.float32)


def lit_hands(hands: Hands, pixels: int, skin: Skin | None = None) -> Bytes:
    """(n, pixels, pixels) grey pictures of hands that stand at PORTRAIT_CENTRE."""
    size, pictures = 2 * pixels, []
    lens = Camera.centred(size * _DISTANCE_MM / _FIELD_MM, size, size).lens
    for row in np.arange(len(hands.left))[:, None]:
        layer = hand_layer(hands[row], skin)
        layer = layer._replace(vertices=_without_forearms(layer.vertices, hands[row]))
        depth = rasterise([layer], lens[None], np.full((1, 2), size), (size, size))[0][0]
        lit = 255 * relief(depth, _FIELD_MM / size)
        pictures.append(cv2.resize(lit, (pixels, pixels), interpolation=cv2.INTER_AREA))
    return np.array(pictures).astype(np.uint8)


def portraits(recipe: Recipe, indices: Ints, pixels: int) -> Bytes:
    """(n, pixels, pixels): a typical hand in each of these postures, from the front."""
    sampler = plain_sampler(recipe)
    hands = (from_the_front(typical_hand(sampler, posture)) for posture in indices)
    return np.concatenate([lit_hands(hand, pixels, sampler.skin) for hand in hands])
