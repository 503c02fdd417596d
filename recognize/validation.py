"""Whether a model's parts fit each other. Checksums cannot tell, and kernels check no bounds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array
from ..core.errors import HandfarmError
from ..core.imaging.crop import HAND_CUBE, SEARCH_CUBE
from ..handmodel import skeleton as sk
from .descriptors import shape_context
from .descriptors.vectors import TAIL, learned_vectors
from .finders.network.networks import Networks
from .index.maps import POSE, Atlas
from .index.search import LEAF, UNUSED
from .stages import DESCRIPTORS, FINDERS, METHODS, PCAS

if TYPE_CHECKING:
    from .model import Model

_LARGEST, _MOST_NEIGHBOURS = 1e15, 10_000
_FLOATS, _INTEGERS = ("f4", "f8"), ("i2", "i4", "i8")


@contextmanager
def refusing_unsound(path: str) -> Iterator[None]:
    """Around the making of a model from a file's members, and its `check_sound`."""
    try:
        yield
    except HandfarmError:
        raise
    except Exception as error:  # JSON, NumPy and ONNX Runtime raise a dozen unrelated types.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise HandfarmError(
            f"{path}: the model's contents are wrong ({' '.join(cause.split())[:120]}). "
            "Train it again."
        ) from error


def _require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} does not fit the rest")


def _sized(name: str, array: Array, types: tuple[str, ...], *shape: int | None) -> tuple[int, ...]:
    """The array's shape, if it is sound. None stands for any length above 0."""
    _require(array.dtype in map(np.dtype, types) and array.ndim == len(shape), name)
    _require(
        all(n == m or (m is None and n) for n, m in zip(array.shape, shape, strict=True)), name
    )
    _require(array.min(initial=0) > -_LARGEST and array.max(initial=0) < _LARGEST, name)
    return array.shape


def _learned_size(networks: Networks) -> int:
    """Try both networks on two blank crops."""
    place = np.zeros((2, 3)), np.tile(np.eye(3), (2, 1, 1))
    blank = (np.ones((2, cube.pixels, cube.pixels), np.uint8) for cube in (SEARCH_CUBE, HAND_CUBE))
    votes, read = networks.search(next(blank), *place), networks.read(next(blank), *place)
    joints, angles = len(sk.JOINTS), len(sk.ANGLES)
    shapes = (), (3,), (), (), (joints, 3), (2, 3), (joints,), (None,), (angles,), (joints,), (), ()
    for output, shape in zip((*votes, *read[1:]), shapes, strict=True):
        _sized("a network", output, _FLOATS, 2, *shape)
    return int(learned_vectors(read).shape[1])


def _vector_size(model: "Model") -> int:
    stages = model.stages
    words = (stages.finder, FINDERS), (stages.descriptor, DESCRIPTORS), (stages.method, METHODS)
    _require(all(word in known for word, known in (*words, (stages.pca, (None, *PCAS)))), "stages")
    sized = stages.descriptor in ("pixels", "fourier")
    _require(type(stages.size) is int and stages.size >= sized, "stages")
    _require((stages.finder == "network") == (model.networks is not None), "the finder")
    _require((stages.method == "isosom") == (model.index.atlas is not None), "the method")
    pixels = stages.size**2
    if model.networks:
        learned = _learned_size(model.networks)
        sizes = {"learned": learned, "pixels": pixels, "shape-context": shape_context.SIZE}
    else:
        sizes = {"pixels": pixels + TAIL, "fourier": 4 * stages.size + TAIL}
    _require(stages.descriptor in sizes, "the descriptor")
    return sizes[stages.descriptor]


def _check_tree(atlas: Atlas, axes: int) -> int:
    """How many units there are, if every descent ends among them."""
    units, width = _sized("units", atlas.units, ("f4",), None, None)
    _require(0 < width - POSE <= axes, "units")
    _sized("scale", atlas.scale, _FLOATS, width)
    _require(atlas.scale.min() > 0, "scale")
    maps, _ = _sized("maps", atlas.maps, _INTEGERS, None, 3)
    _require(atlas.maps[:, 1:].min() > 0 and atlas.maps.max() <= units, "maps")
    sizes = atlas.maps[:, 1:].prod(axis=1, dtype=np.int64)
    _require(np.array_equal(np.cumsum(sizes), [*atlas.maps[1:, 0], units]), "maps")
    _require(atlas.maps[0, 0] == 0, "maps")
    _sized("below", atlas.below, _INTEGERS, units)
    # Each map but the top one hangs from one unit of an earlier map.
    above = atlas.below >= 0
    _require(np.array_equal(np.sort(atlas.below[above]), np.arange(1, maps)), "below")
    _require((atlas.below > np.repeat(np.arange(maps), sizes))[above].all(), "below")
    _require(atlas.below.min() >= UNUSED and LEAF in atlas.below, "below")
    return units


def _check_index(model: "Model") -> None:
    index, postures, size = model.index, len(model.postures), _vector_size(model)
    _sized("mean", index.mean, _FLOATS, size)
    _, axes = _sized("basis", index.basis, _FLOATS, size, None)
    if model.stages.descriptor == "pixels":
        _sized("loadings", index.loadings, _FLOATS, model.stages.size**2, None)
    else:
        _sized("loadings", index.loadings, _FLOATS, 0, 0)
    _sized("neighbours", np.asarray(index.neighbours), _INTEGERS)
    _require(0 < index.neighbours <= _MOST_NEIGHBOURS, "neighbours")
    if index.atlas:
        count = _check_tree(index.atlas, axes)
    else:
        rows, count = _sized("exemplars", index.exemplars, _FLOATS, None, None)
        _require(1 < rows <= axes + 1, "exemplars")
    _sized("labels", index.labels, _INTEGERS, count)
    _require(index.labels.min() >= 0 and index.labels.max() < postures, "labels")
    if index.hidden.size:
        _, hidden = _sized("hidden", index.hidden, _FLOATS, axes + 1, None)
        _sized("output", index.output, _FLOATS, hidden + 1, postures + 1)
    else:
        _sized("strangers", index.strangers, _FLOATS, axes + 1, None)
        _sized("reach", np.asarray(index.reach), _FLOATS)
        _require(index.reach > 0, "reach")


def check_sound(model: "Model") -> None:
    """Raise ValueError, naming the part, unless recognition can run on this model."""
    names, record = model.postures, model.provenance
    _require(type(names) is list and all(type(name) is str and name for name in names), "postures")
    _require(0 < len(names) == len(set(names)), "postures")
    _require(type(model.threshold) in (int, float) and 0 <= model.threshold <= 1, "threshold")
    _require(model.side in ("either", "right", "left"), "side")
    _require(type(record) is dict and type(record.get("recipe") or {}) is dict, "provenance")
    _require(
        all(type(record.get(key, 0)) is int for key in ("samples", "real_frames")), "provenance"
    )
    _sized("icons", model.icons, ("u1",), len(names), None, None)
    _sized("smoke_depth", model.smoke_depth, ("u2",), len(names), None, None)
    _sized("smoke_cameras", model.smoke_cameras, _FLOATS, len(names), 4)
    _require(model.smoke_cameras[:, :2].min() > 0, "smoke_cameras")
    _check_index(model)
