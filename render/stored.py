"""The arrays in which a corpus stores rendered samples."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Array
from ..handmodel import skeleton as sk
from ..handmodel.mesh import PARTS
from ..handmodel.population import SHAPE
from .corpus.layout import OF_A_HAND, ArraySpec, basic_arrays, split
from .labels import FOREARM, HAND, HELD
from .recipe import SENSORS
from .samples import Sampler
from .scene.staging import Shown

COLUMNS = {
    "parts": PARTS,
    "angles": sk.ANGLES,
    "joints": sk.JOINTS,
    "shape": SHAPE,
    "side": ("right", "left"),
    "camera": ("fx", "fy", "cx", "cy"),
    "sensor": SENSORS,
    "instances": {"hand": HAND, "forearm": FOREARM, "held": HELD},
    "visibility": ("outside", "hidden", "visible"),
    "hand_visibility": ("absent", "hidden", "visible"),
    "boxes": ("x", "y", "width", "height"),
}
"""What an array's columns, or its values, stand for."""

_REPLAY_ARRAYS = (
    ArraySpec.of("pose_row", "<i4"),
    ArraySpec.of("pose_error_mm", "<f4"),
    ArraySpec.of("pose_reached", "u1"),
    ArraySpec.of("clip", "<i4"),
    ArraySpec.of("frame_in_clip", "<i4"),
    ArraySpec.of("time_s", "<f8"),
)


def _hand_specs(sampler: Sampler) -> list[ArraySpec]:
    (height, width), hands, joints = sampler.shape, sampler.most_hands, len(sk.JOINTS)
    basic = {array.name: array for array in basic_arrays(sampler.shape)}
    return [
        ArraySpec.of("instances", "u1", y=height, x=width),
        ArraySpec.of("keypoints", "<f4", hand=hands, joint=joints, xy=2),
        ArraySpec.of("visibility", "u1", hand=hands, joint=joints),
        ArraySpec.of("boxes", "<i2", hand=hands, box=4),
        ArraySpec.of("hand_visibility", "u1", hand=hands),
        *(
            ArraySpec(f"hand_{a.name}", a.dtype, ("hand", *a.axes), (hands, *a.row))
            for a in map(basic.__getitem__, OF_A_HAND)
        ),
        ArraySpec.of("hand_holds", "u1", hand=hands),
        ArraySpec.of("hand_surface", "<f4", hand=hands, bump=6),
    ]


def sample_specs(sampler: Sampler) -> tuple[ArraySpec, ...]:
    settings, (height, width) = sampler.settings, sampler.shape
    specs = list(basic_arrays(sampler.shape))
    if settings.labels_every_hand:
        specs += _hand_specs(sampler)
    if settings.labels_every_hand or settings.poses.file:
        specs.append(ArraySpec.of("person", "<i4"))
    if settings.labels.clean_depth:
        specs.append(ArraySpec.of("clean_depth", "<u2", y=height, x=width))
    return (*specs, *(_REPLAY_ARRAYS if settings.poses.file else ()))


def _of_a_hand(shown: Shown) -> dict[str, Array]:
    hands = shown.hands
    return {
        "posture": hands.posture, "angles": hands.angles, "joints": hands.joints,
        "shape": hands.shapes.values, "side": hands.left, "rotation": hands.rotation,
    }  # fmt: skip


def _every_hand(sampler: Sampler, every: list[Shown], count: int) -> dict[str, Array]:
    specs = [spec for spec in _hand_specs(sampler) if spec.name.startswith("hand_")]
    arrays = {spec.name: np.zeros((count, *spec.row), spec.dtype) for spec in specs}
    arrays["hand_posture"][:] = -1
    for k, shown in enumerate(every):
        if not len(shown.images):
            continue
        own = _of_a_hand(shown)
        if shown.surfaces:
            own["surface"] = np.hstack(shown.surfaces)
        if k < sampler.settings.hands.count[1]:  # The other hand in a crop is drawn empty.
            held = np.asarray(shown.hands.things[..., :3].any(axis=(2, 3)))
            number = held.argmax(axis=1) * bool(sampler.hands.objects) + 1
            own["holds"] = number * held.any(axis=1)
        for name, values in own.items():
            arrays[f"hand_{name}"][shown.images, k] = values
    return arrays


def sample_pieces(sampler: Sampler, rows: range, step: int) -> Iterator[dict[str, Array]]:
    """At least the arrays of `sample_specs`, `step` rows at a time. Images last until the next."""
    shown, pieces = sampler.draw_for_corpus(indices := np.array(rows), step)
    arrays = _of_a_hand(shown[0]) | {"person": sampler.people(indices)}
    if sampler.settings.labels_every_hand:
        arrays |= _every_hand(sampler, shown, len(indices))
    if sampler.replay:
        arrays |= sampler.replay.labels(indices)
    for own, piece in zip(split(slice(0, len(rows)), step), pieces, strict=True):
        yield {name: values[own] for name, values in arrays.items()} | piece


def sample_arrays(sampler: Sampler, rows: range) -> dict[str, Array]:
    return next(sample_pieces(sampler, rows, len(rows)))
