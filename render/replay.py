"""Replaying a user's table of poses. Sample i shows row i, and a longer corpus goes round again.

The rows are cut into clips, which are single rows unless the table is in time order. In each round
a clip has a new generated person, with whom its scene, camera and sensor are drawn too.
"""

from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np

from ..core.arrays import Array, Bools, Floats, Ints
from ..core.distances import REACH_MM
from ..core.draws import Draws
from ..core.errors import HandfarmError
from ..core.transforms import MIRROR, rotate
from ..handmodel import skeleton as sk
from ..handmodel.fitting import fit_joints
from ..handmodel.kinematics import reference_joints
from ..handmodel.population import Shapes
from . import views
from .hands import Hands, HandSampler
from .imported.poses import PoseTable, read_poses
from .recipe.files import UserFile

WORST_JOINT_MM, WORST_AT_LIMIT_MM = 12.0, 5.0
"""A row of positions is out of reach if a joint of the fitted hand is further from its place.
Less is allowed if a finger has been bent to its limit, since then noise is not the cause."""
_BENDS = [*sk.MCP, *sk.PIP, *sk.DIP, sk.ANGLE["thumb_mcp"], sk.ANGLE["thumb_ip"]]
_PAST_LIMIT = np.radians(0.5)
_LONGEST_GAP = 10  # A clip ends at a pause of so many usual intervals.
_BLOCK_ROWS, _NEAREST_MM, _ROWS_NAMED = 128, 50.0, 10
_WAYS = np.array([[0, 0, 1], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])


@dataclass(frozen=True, eq=False)
class Reached:
    """The nearest that the skeleton comes to some rows. Rows of angles have no place or shape."""

    angles: Floats
    shapes: Floats
    left: Floats  # NaN if the table leaves the side open
    linear: Floats
    centres: Floats
    error_mm: Floats
    within_reach: Bools

    def columns(self) -> list[Array]:
        return [getattr(self, column.name) for column in fields(self)]


def _clip_starts(table: PoseTable, clips: bool | None, most_frames: int) -> Ints:
    count = len(table.values)
    begins = np.zeros(count, bool)
    if clips is False or (not clips and table.times_s is None and table.takes is None):
        return np.arange(count)
    if table.takes is not None:
        begins[1:] |= np.diff(table.takes) != 0
    if table.left is not None:
        begins[1:] |= np.diff(np.nan_to_num(table.left, nan=2)) != 0
    if table.times_s is not None:
        steps = np.diff(table.times_s)
        usual = np.median(steps[steps > 0]) if (steps > 0).any() else -1
        begins[1:] |= (steps < 0) | (steps > _LONGEST_GAP * usual)
    begins[0] = True
    since = np.arange(count) - np.maximum.accumulate(np.where(begins, np.arange(count), 0))
    return np.flatnonzero(since % most_frames == 0)


class Replay:
    def __init__(self, sampler: HandSampler, file: UserFile) -> None:
        self.sampler, self.file, self.settings = sampler, file, sampler.settings.poses
        self.table = table = read_poses(file, self.settings.unit)
        self.rows = len(table.values)
        starts = _clip_starts(table, self.settings.clips, self.settings.clip_frames)
        self.clips, self._bounds = len(starts), np.append(starts, self.rows)
        self._clip = np.repeat(np.arange(self.clips), np.diff(self._bounds))
        self._block = starts[self._clip] // _BLOCK_ROWS  # Whole clips are fitted together.
        self._fit_block = lru_cache(maxsize=32)(self._fitted)
        side = {"either": np.nan, "right": 0.0, "left": 1.0}[sampler.settings.hands.side]
        left = np.full(self.rows, np.nan) if table.left is None else table.left
        self._left = np.where(np.isnan(left), side, left)
        self._has_wrists = not table.has_positions and bool(table.values[:, :2].any())

        if not table.has_positions and "recorded" in (self.settings.views, self.settings.people):
            raise HandfarmError(f'{file}: angles record no view or person. Drop "recorded".')
        self._new_views = self.settings.views == "new" or not table.has_positions
        self._centres, self._placed = np.zeros((self.rows, 3)), False
        if table.has_positions:
            self._centres = np.nanmean(table.values, axis=1, dtype=float)
            in_view = not table.in_pixels and np.median(self._centres[:, 2]) >= REACH_MM[0]
            self._placed = bool(in_view) and not self._new_views
        if self._placed and len(near := np.flatnonzero(self._centres[:, 2] < _NEAREST_MM)):
            raise HandfarmError(
                f"{file}: the hand is not before the camera in {self._named(near)}. "
                'Delete those, or set views = "new" under [poses].'
            )

    def _named(self, rows: Ints) -> str:
        numbers = ", ".join(map(str, self.table.numbers[rows[:_ROWS_NAMED]]))
        more = f" and {len(rows) - _ROWS_NAMED:,} more" if len(rows) > _ROWS_NAMED else ""
        return f"{self.table.row_word}{'s' * (len(rows) > 1)} {numbers}{more}"

    def out_of_reach(self, rows: Ints, among: int) -> str:
        """What to tell the user of these rows, which the skeleton could not reach."""
        return (
            f"{self.file}: no hand can reach {len(rows):,} of {among:,} poses: "
            f"{self._named(rows)}. Each is drawn as the nearest pose within the joints' limits, "
            "and has pose_reached = 0."
        )

    def _fitted(self, block: int) -> Reached:
        rows = slice(*np.searchsorted(self._block, [block, block + 1]))
        values, left = self.table.values[rows].astype(float), self._left[rows]
        if self.table.has_positions:
            fit = fit_joints(values, left, self._clip[rows])
            errors, centres = fit.errors_mm, sk.crop_centre(fit.joints)
            at_limit = (fit.angles[:, None] == sk.EXTREMES)[..., _BENDS].any(axis=(1, 2))
            allowed_mm = np.where(at_limit, WORST_AT_LIMIT_MM, WORST_JOINT_MM)
            within = np.nanmax(errors, axis=1) <= allowed_mm
            # Processors differ in the last bits of a fit.
            posed = fit.angles, fit.shapes.values, 1.0 * fit.left, fit.linear, centres
            angles, shapes, left, linear, centres = (part.round(6) + 0.0 for part in posed)
            return Reached(
                angles, shapes, left, linear, centres, np.nanmean(errors, axis=1).round(3), within
            )
        angles, count = np.clip(values, *sk.EXTREMES), len(values)
        errors = np.linalg.norm(reference_joints(angles) - reference_joints(values), axis=-1)
        within = (abs(angles - values) <= _PAST_LIMIT).all(axis=1)
        shapes, turns = Shapes.reference(count).values, np.tile(np.eye(3), (count, 1, 1))
        return Reached(
            angles, shapes, left, turns, np.zeros((count, 3)), errors.mean(axis=1).round(3), within
        )

    def reached(self, rows: Ints) -> Reached:
        blocks, which = np.unique(self._block[rows], return_inverse=True)
        fits = [self._fit_block(int(block)) for block in blocks]
        offsets = np.cumsum([0, *(len(fit.angles) for fit in fits)])[:-1]
        places = rows + (offsets - np.searchsorted(self._block, blocks))[which]
        columns = zip(*(fit.columns() for fit in fits), strict=True)
        return Reached(*(np.concatenate(column)[places] for column in columns))

    def people(self, indices: Ints) -> Ints:
        """The number of each sample's person, which is that of its clip."""
        return np.asarray(indices // self.rows * self.clips + self._clip[indices % self.rows])

    def _middles(self, rows: Ints) -> Ints:
        return np.asarray(
            (self._bounds[self._clip[rows]] + self._bounds[self._clip[rows] + 1]) // 2
        )

    def hands(self, draws: Draws, rows: Ints, centres: Floats) -> Hands:
        """These rows' hands. `draws` are their people's, and `centres` places drawn for those."""
        own, middle = self.reached(rows), self.reached(self._middles(rows))
        left = np.where(np.isnan(own.left), draws.fork("side").chance(0.5), own.left > 0)
        shapes = self.sampler.shapes(draws.fork("shape"))
        if self.table.has_positions and self.settings.people != "new":
            recorded = Shapes(own.shapes)
            shapes = recorded.fleshed_like(shapes) if self.sampler.settings.hands.vary else recorded
        jitter = np.radians(self.settings.jitter) * draws.fork("jitter").normal(len(sk.ANGLES))
        angles = np.clip(own.angles + jitter, *sk.EXTREMES)

        flip, turn = np.where(left[:, None, None], MIRROR[:, None], 1), np.eye(3)
        if self._new_views:
            turn = (flip * self.sampler.any_view(draws.fork("turn"))) @ middle.linear.mT
        linear, centres = turn @ own.linear, centres + rotate(turn, own.centres - middle.centres)
        centres[:, 2] = np.maximum(centres[:, 2], REACH_MM[0])
        if not self._has_wrists:
            usual = flip * (turn @ middle.linear)
            angles[:, :2] = views.wrist_angles(draws.fork("wrist"), flip * linear, usual)
        centres, angles = own.centres if self._placed else centres, angles.round(9) + 0.0
        return Hands.at(
            np.full(len(rows), -1), shapes, angles, left, linear.round(9) + 0.0, centres
        )

    def course(self, draws: Draws, rows: Ints, centres: Floats) -> list[Hands] | None:
        """The hands in the middle of these rows' clips, and where they go furthest each way.

        A scene that is built around all of them holds still, and keeps out of the hand's way.
        """
        if self.clips == self.rows:
            return None
        clips, which = np.unique(self._clip[rows], return_inverse=True)
        spans = zip(self._bounds[clips], self._bounds[clips + 1], strict=True)
        far = np.array([a + (self._centres[a:b] @ _WAYS.T).argmax(axis=0) for a, b in spans])
        return [self.hands(draws, key, centres) for key in (self._middles(rows), *far[which].T)]

    def labels(self, indices: Ints) -> dict[str, Array]:
        rows, times = indices % self.rows, self.table.times_s
        reached = self.reached(rows)
        return {
            "pose_row": self.table.numbers[rows],
            "pose_error_mm": reached.error_mm,
            "pose_reached": reached.within_reach,
            "clip": self._clip[rows],
            "frame_in_clip": rows - self._bounds[self._clip[rows]],
            "time_s": np.zeros(len(rows)) if times is None else times[rows],
        }
