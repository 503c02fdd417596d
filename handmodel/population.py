"""Hands of many sizes and proportions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from ..core.arrays import Floats
from ..core.draws import Draws
from . import skeleton as sk

SHAPE = (
    "length_mm",
    "breadth_mm",
    "palm_depth",
    "finger_girth",
    "forearm_girth",
    "glove_mm",
    "mounds_mm",
    "thumb_x_mm",
    "thumb_y_mm",
    "thumb_z_mm",
    "bulge",
    *(f"{finger}_metacarpal" for finger in sk.FINGERS),
    *(f"{digit}_bone_{bone}" for digit in sk.DIGITS for bone in (1, 2, 3)),
)
"""The columns of a shape. Those without a unit are ratios to the reference hand.

`bulge` is how many times thicker the flesh is in a fist than in the flat hand.
"""
_GIRTHS = [SHAPE.index(name) for name in ("palm_depth", "finger_girth", "forearm_girth")]
_PADDING = [SHAPE.index(name) for name in ("glove_mm", "mounds_mm", "bulge")]
_THUMB = [SHAPE.index(f"thumb_{axis}_mm") for axis in "xyz"]

LENGTH_RANGE_MM = (110.0, 230.0)
_CHILD_MM = (110.0, 165.0)  # From about three years of age to about twelve.
# ANSUR II has 189.3 (SD 11.5) by 85.0 (SD 6.3). Soldiers are large, so ours is wider.
_LENGTH_MM, _LENGTH_SD_MM = 188.0, 14.5
_BREADTH_MM, _BREADTH_EXPONENT, _BREADTH_SD = 84.2, 0.75, 0.06
_TO_SKIN = np.array([1, 1, 1 + sk.RADII_MM[2, 3] / sk.LINKS_MM[2, 2]])  # The middle finger's links.


@dataclass(frozen=True)
class Shapes:
    """n hands, as (n, len(SHAPE)) values."""

    values: Floats

    @classmethod
    def reference(cls, count: int = 1) -> "Shapes":
        row = np.array([0.0 if name.endswith("_mm") else 1.0 for name in SHAPE])
        row[:2] = sk.LENGTH_MM, sk.BREADTH_MM
        return cls(np.tile(row, (count, 1)))

    @classmethod
    def with_bones(cls, breadth: Floats, thumb_mm: Floats, bones: Floats) -> "Shapes":
        """Hands of usual flesh, from ratios to the reference hand's measures.

        `thumb_mm` is (n, 3), the shift of the thumb's base. `bones` is (n, 19): the fingers'
        metacarpals, and then three bones a digit.
        """
        middle = bones[:, 4:].reshape(-1, 5, 3)[:, 2] * sk.LINKS_MM[2]
        length = sk.POINTS_MM[sk.MIDDLE_KNUCKLE, 1] * bones[:, 1] + (middle * _TO_SKIN).sum(axis=1)
        size, values = length[:, None] / sk.LENGTH_MM, cls.reference(len(bones)).values
        values[:, :2] = np.column_stack([length, breadth * sk.BREADTH_MM])
        values[:, _GIRTHS], values[:, _THUMB] = size**_BREADTH_EXPONENT, thumb_mm
        values[:, -bones.shape[1] :] = bones / size
        return cls(values)

    def fleshed_like(self, others: "Shapes") -> "Shapes":
        """These skeletons, with the plumpness and the gloves of `others`."""
        values, larger = self.values.copy(), self["length_mm"] / others["length_mm"]
        values[:, _GIRTHS] = others.values[:, _GIRTHS] * larger[:, None] ** _BREADTH_EXPONENT
        values[:, _PADDING] = others.values[:, _PADDING]
        return Shapes(values)

    def __getitem__(self, name: str) -> Floats:
        return self.values[:, SHAPE.index(name)]

    @cached_property
    def _stretch(self) -> Floats:
        """The factor that makes the middle finger's bones add up to the hand's length."""
        palm = sk.POINTS_MM[sk.MIDDLE_KNUCKLE, 1] * self["middle_metacarpal"]
        return np.asarray(self["length_mm"] / (palm + self._links[:, 2] @ _TO_SKIN))

    @property
    def _links(self) -> Floats:
        return np.asarray(self.values[:, -15:].reshape(-1, 5, 3) * sk.LINKS_MM)

    @cached_property
    def palm_scale(self) -> Floats:
        """(n, 3): the palm's size along x, y and z over the reference hand's."""
        length = self._stretch * self["middle_metacarpal"]
        return np.stack([self["breadth_mm"] / sk.BREADTH_MM, length, self["palm_depth"]], axis=1)

    @cached_property
    def points(self) -> Floats:
        """(n, 26, 3): the skeleton's points at zero angles."""
        points = sk.POINTS_MM * self.palm_scale[:, None]
        roots = points[:, 1:21:4].copy()
        roots[:, 0] += np.stack([self[f"thumb_{axis}_mm"] for axis in "xyz"], axis=1)
        metacarpals = np.stack([self[f"{finger}_metacarpal"] for finger in sk.FINGERS], axis=1)
        roots[:, 1:, 1] *= metacarpals / self["middle_metacarpal"][:, None]
        points[:, 1:21] = sk.digit_points(roots, self._links * self._stretch[:, None, None])
        return np.asarray(points)

    @cached_property
    def radii(self) -> Floats:
        """(n, 5, 4): half the breadth of each digit at its joints, glove included."""
        return np.asarray(
            sk.RADII_MM * self["finger_girth"][:, None, None] + self["glove_mm"][:, None, None]
        )


def draw_shapes(
    draws: Draws,
    length_mm: tuple[float, float] = LENGTH_RANGE_MM,
    gloves: float = 0.05,
    children: float = 0.0,
) -> Shapes:
    """Draw hands with lengths in `length_mm`, of which the share `gloves` wears one.

    `children` is their share of the whole population, before the lengths narrow it.
    """

    def spread(sd: float, *shape: int) -> Floats:
        return np.asarray(np.exp(sd * np.clip(draws.normal(*shape), -2.5, 2.5)))

    low, high = ndtr((np.array(length_mm) - _LENGTH_MM) / _LENGTH_SD_MM)
    length = np.clip(_LENGTH_MM + _LENGTH_SD_MM * ndtri(draws.uniform(low, high)), *length_mm)
    least, most = np.clip(length_mm, *_CHILD_MM)
    young = children * (most - least) / np.ptp(_CHILD_MM)
    is_child = draws.uniform(0, young + (1 - children) * (high - low)) < young
    length = np.where(is_child, draws.uniform(least, most), length)
    # A child's hand is a little broader and plumper for its length, and has shorter fingers.
    youth = np.maximum(_CHILD_MM[1] - length, 0) / np.ptp(_CHILD_MM)
    size = (length / sk.LENGTH_MM) ** _BREADTH_EXPONENT * spread(_BREADTH_SD) * (1 - 0.07 * youth)
    flesh = spread(0.055) * (1 + 0.05 * youth)
    columns = [
        length,
        _BREADTH_MM * size,
        size * flesh * spread(0.06),
        size * flesh * spread(0.025),
        0.97 * size * flesh * spread(0.075),
        draws.chance(gloves) * draws.uniform(0.3, 2.0),
        draws.uniform(-1.5, 3.0),
        draws.uniform(-2.5, 2.5, 3) * size[:, None],
        draws.uniform(1, 1.42),
        (spread(0.06) * (1 + 0.05 * youth))[:, None] * spread(0.012, 4),
        (spread(0.02, 5, 1) * spread(0.04, 5, 3)).reshape(-1, 15),
    ]
    return Shapes(np.column_stack(columns))
