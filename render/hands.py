"""The hands of a batch of samples: whose they are, how they are posed and where they stand."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.draws import Draws
from ..core.errors import HandfarmError
from ..core.transforms import MIRROR, affine, apply, compose, rotate
from ..handmodel import skeleton as sk
from ..handmodel.forms import Forms
from ..handmodel.free import free_postures
from ..handmodel.grasp import SOLIDS, draw_grasps
from ..handmodel.kinematics import pose_frames, pose_points
from ..handmodel.mesh import Skin, sculpted_skin
from ..handmodel.objects import HeldObject
from ..handmodel.perturb import attempt
from ..handmodel.population import Shapes
from ..handmodel.posture import SIDES, Posture
from . import views
from .imported.hand import RiggedHand, read_hand
from .imported.objects import read_object
from .recipe import Recipe
from .recipe.forming import formable, hand_shapes

_TRIALS, _TRIALS_A_HAND, _GRASPS_TRIED = 400, 20, 128
_WRIST_SD = np.radians([8, 5])  # On a view sphere, where no elbow hangs.


def _ways(*pairs: str) -> Floats:
    """The orientations of each "pointing palm", with the thumb's edge either way."""
    words = [dict(zip(("pointing", "palm"), pair.split(), strict=True)) for pair in pairs]
    edges = [{"thumb_edge": "any"} if "side" in pair else {} for pair in pairs]
    return np.concatenate(
        [Posture.model_validate(a | b).orientations() for a, b in zip(words, edges, strict=True)]
    )


# Unless a tilt is given, free poses are seen from anywhere. But this share is turned about as
# people show a camera their hand, or see their own.
_FREE_SHOWN, _FREE_TILT = 0.78, 55.0
_SHOWN = _ways(
    *["up camera"] * 9, *["up away"] * 3, "up side", "side away", *["side camera"] * 2, "side down",
    "camera side", "camera down", "away down", "away up",
)  # fmt: skip
# Hands at work are seen from the head, from across a table or from its side.
_AT_WORK = _ways(
    "up side", "away side", "camera side", "side down", "away down", "camera down", "side camera",
    "side away", "up away", "down away",
)  # fmt: skip
_REACHING = 0.15  # Of grasps: the hand is shaped for a thing that is not there.


@dataclass(frozen=True, eq=False)
class Hands:
    posture: Ints  # (n,) index into the recipe's names, or -1
    shapes: Shapes
    angles: Floats  # (n, angles) radians
    left: Bools
    camera_from_hand: Floats  # (n, 3, 4) from a right hand's frame: a reflection where `left`
    points: Floats  # (n, 26, 3) camera mm: the joints, the metacarpal bases and the elbow
    held: Floats | None = None  # (n, k, 3, 4) `hand_from_solid`, zero for empty hands

    @classmethod
    def at(
        cls,
        posture: Ints,
        shapes: Shapes,
        angles: Floats,
        left: Bools,
        linear: Floats,
        centres: Floats,
        held: Floats | None = None,
    ) -> "Hands":
        """Hands turned by (n, 3, 3) `linear`, with their crop centres at (n, 3) `centres`."""
        points = pose_points(pose_frames(angles, shapes.points), shapes.points)
        own_centre = sk.crop_centre(points[:, : len(sk.JOINTS)])
        placed = affine(linear, centres - rotate(linear, own_centre))
        return cls(posture, shapes, angles, left, placed, apply(placed[:, None], points), held)

    def moved(self, shift: Floats) -> "Hands":
        placed = affine(self.camera_from_hand[..., :3], self.camera_from_hand[..., 3] + shift)
        return replace(self, camera_from_hand=placed, points=self.points + shift[:, None])

    def __getitem__(self, rows: Ints) -> "Hands":
        held = None if self.held is None else self.held[rows]
        posed = self.angles[rows], self.left[rows], self.camera_from_hand[rows], self.points[rows]
        return Hands(self.posture[rows], Shapes(self.shapes.values[rows]), *posed, held)

    @property
    def holding(self) -> Bools:
        return np.asarray(self.things[..., :3].any(axis=(1, 2, 3)))

    @cached_property
    def things(self) -> Floats:
        """(n, k, 3, 4) `camera_from_solid`. A solid that is absent shrinks into the wrist."""
        held = np.zeros((len(self.left), 1, 3, 4)) if self.held is None else self.held
        return compose(self.camera_from_hand[:, None], held)

    @property
    def outline(self) -> Floats:
        """(n, k, 3): the joints, and the middles of the sides of what is held."""
        centres, arms = self.things[..., None, :, 3], self.things[..., :3].mT
        sides = np.concatenate([centres + 0.8 * arms, centres - 0.8 * arms], axis=2)
        return np.hstack([self.joints, sides.reshape(len(sides), -1, 3)])

    def reach(self, way: Floats) -> Floats:
        """How far along (n, 3) `way` the skin reaches, or what is held."""
        along = rotate(self.things.mT, way[:, None])
        things = along[..., 3] + np.linalg.norm(along[..., :3], axis=-1)
        flesh = rotate(self.joints, way).max(axis=1) + self.shapes.radii[:, 1, 2]
        return np.asarray(np.maximum(things.max(axis=1), flesh))

    @property
    def joints(self) -> Floats:
        return self.points[:, : len(sk.JOINTS)]

    @cached_property
    def centre(self) -> Floats:
        return sk.crop_centre(self.joints)

    @property
    def rotation(self) -> Floats:
        """Proper rotations, with y to the fingers and z out of the palm for either side."""
        return self.camera_from_hand[..., :3] * np.where(self.left[:, None], MIRROR, 1)[:, None]


def people_of(recipe: Recipe, indices: Ints) -> Ints:
    """The number of each drawn sample's person. Most recipes have a new one for every sample."""
    if not (count := recipe.settings.hands.perturbations):
        return indices
    # A hand keeps its form while it is seen from each place in turn.
    postures = len(recipe.postures) or 1
    rounds, groups = np.divmod(indices, postures)
    return np.asarray(rounds // (recipe.settings.views.sphere or 1) % count * postures + groups)


class HandSampler:
    """Draws a recipe's hands. Postures take turns by sample index."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.settings = recipe, recipe.settings
        self.free = not recipe.postures  # Then poses are made up, and have no names.
        groups = [free_postures()] if self.free else list(recipe.postures.values())
        self.variants = [variant for group in groups for variant in group]
        self.first_variant = np.cumsum([0, *map(len, groups)])

    @cached_property
    def forms(self) -> Forms:
        return Forms.of(self.variants)

    @cached_property
    def rigged(self) -> RiggedHand | None:
        """The user's own hand, if the recipe names one."""
        return read_hand(mesh, self.settings.hands) if (mesh := self.settings.hands.mesh) else None

    @property
    def skin(self) -> Skin:
        return self.rigged.skin if self.rigged else sculpted_skin()

    @cached_property
    def objects(self) -> list[HeldObject]:
        hands = self.settings.hands
        return [read_object(file, hands.object_scale) for file in hands.objects]

    @cached_property
    def _orientations(self) -> list[list[Floats]]:
        """For each variant, those of a right hand and of a left one."""
        return [
            [v.orientations(side) for side in SIDES] if v.is_lateral else [v.orientations()] * 2
            for v in self.variants
        ]

    @cached_property
    def _tilts(self) -> Floats:
        return np.array([v.tilts(self.settings.views.usual_tilt) for v in self.variants])

    @cached_property
    def _states_more(self) -> Bools:
        return np.array([bool(v.wrist_degrees() or v.thumb_pointing) for v in self.variants])

    @cached_property
    def _left_shares(self) -> Floats:
        usual = {"either": 0.5, "right": 0.0, "left": 1.0}[self.settings.hands.side]
        own: dict[tuple[str, ...], float] = {("right",): 0.0, ("left",): 1.0}
        return np.array([own.get(variant.sides, usual) for variant in self.variants])

    def possible(self, tries: int = 48, least: float = 0.1) -> Bools:
        """For each variant, whether the share `least` of `tries` hands forms it at once."""
        return formable(self.variants, self.settings.hands, tries, least)

    def check(self) -> None:
        """Refuse a posture that hands cannot form, a bad mesh, or an object that none can hold."""
        draws = Draws.of(0, np.arange(_GRASPS_TRIED))
        shapes = self.shapes(draws)
        for k, file in enumerate(self.settings.hands.objects):
            *_, holds = draw_grasps(draws, shapes, self.objects, np.full(len(draws), k))
            if not holds.any():
                raise HandfarmError(
                    f"{file}: none of {_GRASPS_TRIED} tries at holding it succeeded. "
                    "Drop it, or change object_scale under [hands]."
                )
        if not self.free and not (possible := self.possible()).all():
            faults = (str(self._impossible(int(v))) for v in np.flatnonzero(~possible))
            raise HandfarmError(*dict.fromkeys(faults))

    def _impossible(self, variant: int) -> HandfarmError:
        name = self.recipe.names[np.searchsorted(self.first_variant, variant, side="right") - 1]
        return HandfarmError(
            f'{self.recipe.source}, posture "{name}": it is impossible: the thumb cannot reach its '
            "place, or fingers would pass through each other. Bend the finger that the thumb "
            "touches, or change the thumb or the degrees."
        )

    def shapes(self, draws: Draws) -> Shapes:
        if self.rigged and not self.settings.hands.vary:
            return Shapes(self.rigged.shape.values.repeat(len(draws), axis=0))
        return hand_shapes(draws, self.settings.hands)

    def _form(self, draws: Draws, groups: Ints) -> tuple[Ints, Shapes, Floats]:
        """Each hand's variant, shape and angles. A hand that keeps failing gives way to another."""
        shapes = self.shapes(draws.fork("shape")).values
        variants = self.first_variant[groups] + draws.integers(np.diff(self.first_variant)[groups])
        angles, todo = np.empty((len(groups), len(sk.ANGLES))), np.arange(len(groups))
        for trial in range(_TRIALS):
            retry = draws.fork(f"trial {trial}", todo)
            if self.free and trial % 3 == 2:
                variants[todo] = retry.integers(len(self.variants))
            if trial % _TRIALS_A_HAND == _TRIALS_A_HAND - 1:
                shapes[todo] = self.shapes(retry).values
            angles[todo], formed = attempt(retry, self.forms, variants[todo], Shapes(shapes[todo]))
            if not len(todo := todo[~formed]):
                return variants, Shapes(shapes), angles
        raise self._impossible(variants[todo[0]])

    def _grasp(self, draws: Draws, shapes: Shapes, angles: Floats) -> tuple[Bools, Floats | None]:
        """Turn some free poses into grasps. Gives which, and what each hand holds."""
        share = self.settings.hands.holding * self.free
        working = draws.chance(share / (1 - _REACHING))
        if not share:
            return working, None
        held = np.zeros((len(angles), len(self.objects or SOLIDS), 3, 4))
        chosen = draws.fork("object").integers(len(self.objects))
        reaching = working & ~draws.chance(max(1 - _REACHING, share))
        todo = np.flatnonzero(working)
        for trial in range(_TRIALS):
            if not len(todo):
                break
            retry = draws.fork(f"trial {trial}", todo)
            angles[todo], things, holds = draw_grasps(
                retry,
                Shapes(shapes.values[todo]),
                self.objects,
                chosen[todo] if self.objects else None,
            )
            held[todo] = things * (holds & ~reaching[todo])[:, None, None, None]
            todo = todo[~holds & ~reaching[todo]]
        return working, held

    def _rotations(self, draws: Draws, variants: Ints, working: Bools, left: Bools) -> Floats:
        anyhow, pick = views.any_rotation(draws), draws.uniform()
        if self.free and self.settings.views.tilt is None:
            square = _SHOWN[(pick * len(_SHOWN)).astype(int)]
            square[working] = _AT_WORK[(pick[working] * len(_AT_WORK)).astype(int)]
            tilts, loose = np.full(len(pick), _FREE_TILT), ~draws.chance(_FREE_SHOWN)
        else:
            ways = [self._orientations[v][int(own)] for v, own in zip(variants, left, strict=True)]
            square = np.array([w[int(p * len(w))] for w, p in zip(ways, pick, strict=True)])
            tilts = self._tilts[variants]
            loose = np.array([len(w) == 24 for w in ways])
        return np.where(
            loose[:, None, None], anyhow, views.tilted(draws, square, np.radians(tilts))
        )

    def any_view(self, draws: Draws) -> Floats:
        """(n, 3, 3): right hands that are turned as free poses are."""
        never = np.zeros(len(draws), bool)
        return self._rotations(draws, np.zeros(len(draws), int), never, never)

    def is_left(self, draws: Draws, variants: Ints) -> Bools:
        return draws.chance(self._left_shares[variants])

    def _as_stated(self, draws: Draws, variants: Ints, angles: Floats, linear: Floats) -> None:
        """Bend each wrist and aim each thumb whose posture says how."""
        shares = draws.uniform(0, 1, 2)
        for row in np.flatnonzero(self._states_more[variants]):
            posture = self.variants[variants[row]]
            for name, (least, most) in posture.wrist_degrees().items():
                degrees = least + (most - least) * shares[row, sk.ANGLE[name]]
                angles[row, sk.ANGLE[name]] = np.radians(degrees)
            if posture.thumb_pointing not in (None, "any") and not posture.pointing:
                linear[row] @= views.thumb_aimed(angles[[row]], np.array([posture.thumb_axis]))[0]

    def draw(
        self, draws: Draws, indices: Ints, centres: Floats, *, posed_for_show: bool = False
    ) -> Hands:
        """Hands for these samples, with their crop centres at (n, 3) `centres`.

        Posed for show, a hand takes its posture's first direction exactly, with a straight wrist.
        """
        groups = indices % (len(self.first_variant) - 1)
        rounds, sphere = indices // (len(self.first_variant) - 1), self.settings.views.sphere
        forming = draws
        if self.settings.hands.perturbations:
            forming = Draws.of(draws.seed, people_of(self.recipe, indices))
        variants, shapes, angles = self._form(forming.fork("form"), groups)
        working, held = self._grasp(forming.fork("grasp"), shapes, angles)
        left = self.is_left(forming, variants)
        if posed_for_show:
            ways = zip(variants, left.tolist(), strict=True)
            linear = np.array([self._orientations[v][own][0] for v, own in ways])
        elif sphere:
            linear = views.on_sphere(rounds % sphere, sphere)
            angles[:, :2] = np.clip(_WRIST_SD * forming.fork("wrist").normal(2), *sk.LIMITS[:, :2])
        else:
            linear = self._rotations(draws.fork("turn"), variants, working, left)
            angles[:, :2] = views.wrist_angles(draws.fork("wrist"), linear)
        self._as_stated(forming.fork("stated"), variants, angles, linear)
        linear[left] *= MIRROR[:, None]
        # Near zero, a corpus's single precision would keep last bits in which processors differ.
        angles, linear = angles.round(9) + 0.0, linear.round(12) + 0.0
        return Hands.at(groups - self.free, shapes, angles, left, linear, centres, held)
