"""Sixteen numbers at a time, for kernels whose loops numba would not vectorise.

Lanes hold float32, int32 or truth values. Python's arithmetic, comparisons and bitwise operators
work on them, and a plain number beside them counts for every lane. LLVM maps them to whichever
vector registers the processor has, and the results are the same on all.

These functions work only inside a kernel. Kernels are cached without regard to this file, so add
to it, and never change what a function means.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.cpython.unsafe.numbers import trailing_zeros

from .arrays import Array

# Their own annotations do not describe how they are used.
cgutils: Any = numba.core.cgutils
extending: Any = numba.extending
types: Any = numba.types

LANES, TILE = 16, 4
"""How many there are, and the side of the square of pixels that they cover as a tile."""
Lanes = Any

_WORD, _LINE_BYTES = ir.IntType(32), 64


class _Lanes(numba.types.Type):
    def __init__(self, dtype: Any, element: Any) -> None:
        self.dtype, self.vector = dtype, ir.VectorType(element, LANES)
        super().__init__(f"Lanes({dtype})")


extending.register_model(_Lanes)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, kind.vector)
)
_FLOATS, _INTS = _Lanes(types.float32, ir.FloatType()), _Lanes(types.int32, _WORD)
_TRUTHS = _Lanes(types.boolean, ir.IntType(1))


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(shape: tuple[int, ...]) -> Array:
    """Empty float32 that starts on a cache line. Lanes may be loaded from just beyond its ends."""
    size = math.prod(shape) * 4
    room = np.empty(size + 3 * _LINE_BYTES, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(room.data))
    return np.ndarray(shape, np.float32, room, _LINE_BYTES + -address % _LINE_BYTES)


def in_blocks(rows: Array) -> Array:
    """(n, ...) as (blocks, numbers, LANES) float32, with a row in each lane and 0 in the spare."""
    rows = rows.reshape(len(rows), math.prod(rows.shape[1:]))
    whole, spare = divmod(len(rows), LANES)
    blocks = aligned((whole + bool(spare), rows.shape[1], LANES))
    blocks[:whole] = rows[: whole * LANES].reshape(whole, LANES, rows.shape[1]).mT
    blocks[whole:, :, :spare], blocks[whole:, :, spare:] = rows[whole * LANES :].T, 0
    return blocks


def _picked(build: Any, first: Any, second: Any, places: Any) -> Any:
    return build.shuffle_vector(first, second, ir.VectorType(_WORD, len(places))(list(places)))


def _joined(build: Any, pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        places, pairs = range(2 * pieces[0].type.count), zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [_picked(build, *pair, places) for pair in pairs]
    return pieces[0]


def _repeated(build: Any, value: Any) -> Any:
    first = build.insert_element(ir.VectorType(value.type, LANES)(None), value, _WORD(0))
    return _picked(build, first, first, [0] * LANES)


def _called(build: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return build.call(cgutils.get_or_insert_function(build.module, kind, name), values)


def _emitter(kind: _Lanes, emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code that gives `emit` its arguments as lanes, with plain numbers as lanes of this kind."""

    def emitted(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        values = (
            value
            if isinstance(own, _Lanes)
            else _repeated(build, context.cast(build, value, own, kind.dtype))
            for value, own in zip(arguments, signature.args, strict=True)
        )
        return emit(build, *values)

    return emitted


def _shared(*kinds: Any) -> _Lanes | None:
    """The one kind of lanes among these. Whole numbers do not go with a fraction."""
    if len(found := {kind for kind in kinds if isinstance(kind, _Lanes)}) != 1:
        return None
    fraction = any(isinstance(kind, types.Float) for kind in kinds)
    return None if fraction and _FLOATS not in found else found.pop()


def _compared(sign: str, build: Any, a: Any, b: Any) -> Any:
    return (build.fcmp_ordered if a.type == _FLOATS.vector else build.icmp_signed)(sign, a, b)


def _define(symbol: Any, result: _Lanes | None, emit: Callable[..., Any]) -> None:
    def lower(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return _emitter(_shared(*signature.args) or _FLOATS, emit)(
            context, build, signature, arguments
        )

    extending.type_callable(symbol)(
        lambda _: lambda a, b: _shared(a, b) and (result or _shared(a, b))
    )
    for pair in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        extending.lower_builtin(symbol, *pair)(lower)


def _arithmetic(for_floats: str, for_others: str) -> Callable[..., Any]:
    return lambda build, a, b: getattr(
        build, for_floats if a.type == _FLOATS.vector else for_others
    )(a, b)


for _name, _instructions in {
    "add": ("fadd", "add"), "sub": ("fsub", "sub"), "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""), "and": ("", "and_"), "or": ("", "or_"), "rshift": ("", "ashr"),
}.items():  # fmt: skip
    for _form in f"__{_name}__", f"__i{_name}__":
        _define(getattr(operator, _form), None, _arithmetic(*_instructions))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _TRUTHS, lambda *own, sign=_sign: _compared(sign, *own))


def _of_one(kind: _Lanes, result: Any, emit: Callable[..., Any]) -> Any:
    return extending.intrinsic(lambda _, a: (result(a), _emitter(kind, emit)))


def _of_floats(name: str) -> Any:
    return _of_one(_FLOATS, _FLOATS, lambda b, a: _called(b, f"llvm.{name}.v16f32", a.type, a))


def _of_two(sign: str) -> Any:
    def emit(build: Any, a: Any, b: Any) -> Any:
        return build.select(_compared(sign, build, a, b), a, b)

    return extending.intrinsic(
        lambda _, a, b: (kind := _shared(a, b)) and (kind(a, b), _emitter(kind, emit))
    )


def _of_neighbours(start: int) -> Any:
    def emit(build: Any, first: Any, second: Any) -> Any:
        return _picked(build, first, second, range(start, start + LANES))

    return extending.intrinsic(lambda _, a, b: (_FLOATS(a, b), _emitter(_FLOATS, emit)))


def _emit_clip(build: Any, values: Any, low: Any, high: Any) -> Any:
    values = build.select(_compared(">", build, values, low), values, low)
    return build.select(_compared("<", build, values, high), values, high)


def _emit_running_maximum(build: Any, values: Any) -> Any:
    for step in 1, 2, 4, 8:
        before = _picked(build, values, values, [max(i - step, 0) for i in range(LANES)])
        values = build.select(_compared(">", build, before, values), before, values)
    return values


def _type_where(_: Any, truths: Any, a: Any, b: Any) -> Any:
    kind = _shared(a, b) or _FLOATS
    return kind(truths, a, b), _emitter(kind, ir.IRBuilder.select)


where: Any = extending.intrinsic(_type_where)
minimum, maximum = _of_two("<"), _of_two(">")
"""Of two. If either is NaN, they give the second."""
clip: Any = extending.intrinsic(
    lambda _, a, low, high: (_FLOATS(a, low, high), _emitter(_FLOATS, _emit_clip))
)
absolute, floor, ceil, rint, sqrt = map(_of_floats, ("fabs", "floor", "ceil", "rint", "sqrt"))
filled = _of_one(_FLOATS, _FLOATS, lambda _, number: number)
counting = _of_one(_INTS, _INTS, lambda b, first: b.add(first, _INTS.vector(list(range(LANES)))))
"""A whole number and those that follow it."""
floats = _of_one(_INTS, _FLOATS, lambda build, ints: build.sitofp(ints, _FLOATS.vector))
ints = _of_one(_FLOATS, _INTS, lambda build, floats: build.fptosi(floats, _INTS.vector))
"""Rounded towards zero."""
flipped = _of_one(_FLOATS, _FLOATS, lambda build, a: _picked(build, a, a, range(LANES)[::-1]))
to_the_left, to_the_right = _of_neighbours(LANES - 1), _of_neighbours(1)
"""Of two runs of lanes in a row: the second's neighbours on one side, or the first's."""
last = _of_one(_FLOATS, _FLOATS, lambda build, a: _picked(build, a, a, [LANES - 1] * LANES))
"""The last lane, in every lane."""
running_maximum = _of_one(_FLOATS, _FLOATS, _emit_running_maximum)
bits = _of_one(
    _TRUTHS, types.int64, lambda b, a: b.zext(b.bitcast(a, ir.IntType(LANES)), ir.IntType(64))
)
"""A whole number with a bit for each lane that is true. The first lane has the lowest."""
lowest_bit: Any = trailing_zeros


class _Place:
    """Memory from an array's index onwards. The index is not checked, and is never negative."""

    def __init__(self, context: Any, build: Any, signature: Any, arguments: Any) -> None:
        (kind, index, *_), self.build = signature.args, build
        array = context.make_array(kind)(context, build, arguments[0])
        given = [(arguments[1], index)]
        if isinstance(index, types.BaseTuple):
            given = [(build.extract_value(arguments[1], i), own) for i, own in enumerate(index)]
        at = [context.cast(build, value, own, types.intp) for value, own in given]
        self.dtype, self.element = kind.dtype, context.get_data_type(kind.dtype)
        self.first = cgutils.get_item_pointer(context, build, kind, array, at)
        self.row = build.extract_value(array.shape, kind.ndim - 1)
        self.rest = build.sub(self.row, at[-1])
        self.suffix = f"v{LANES}{self.element.intrinsic_name}.p0"

    def _pointer(self, count: int, row: int = 0) -> Any:
        start = self.build.gep(self.first, [self.build.mul(self.row, self.row.type(row))])
        return self.build.bitcast(start, ir.VectorType(self.element, count).as_pointer())

    def _branches(self) -> tuple[Any, Any]:
        """Whether whole lanes fit in the rest of the row, and which lanes do."""
        build, rest = self.build, self.build.trunc(self.rest, _WORD)
        within = build.icmp_signed("<", _INTS.vector(list(range(LANES))), _repeated(build, rest))
        return build.if_else(build.icmp_signed(">=", rest, _WORD(LANES)), likely=True), within

    def load(self) -> Any:
        return self.build.load(self._pointer(LANES), align=1)

    def store(self, values: Any) -> None:
        self.build.store(values, self._pointer(LANES), align=1)

    def load_tile(self) -> Any:
        rows = [self.build.load(self._pointer(TILE, row), align=1) for row in range(TILE)]
        return _joined(self.build, rows)

    def load_within(self) -> Any:
        build, kind = self.build, ir.VectorType(self.element, LANES)
        slot, (branches, within) = cgutils.alloca_once(build, kind), self._branches()
        with branches as (whole, part):
            with whole:
                build.store(self.load(), slot)
            with part:
                masked = self._pointer(LANES), _WORD(1), within, kind(None)
                build.store(_called(build, f"llvm.masked.load.{self.suffix}", kind, *masked), slot)
        return build.load(slot)

    def store_within(self, values: Any) -> None:
        branches, within = self._branches()
        with branches as (whole, part):
            with whole:
                self.store(values)
            with part:
                masked = values, self._pointer(LANES), _WORD(1), within
                _called(self.build, f"llvm.masked.store.{self.suffix}", ir.VoidType(), *masked)


def _held(array: Any) -> _Lanes:
    if array.layout != "C" or array.dtype.bitwidth > _WORD.width:
        raise TypeError(f"Lanes need contiguous numbers of up to 32 bits, not {array}.")
    return _FLOATS if array.dtype == types.float32 else _INTS


def _loading(load: Callable[[_Place], Any]) -> Any:
    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        values = load(place := _Place(context, build, signature, arguments))
        if place.dtype.bitwidth == _WORD.width:
            return values
        return (build.sext if place.dtype.signed else build.zext)(values, _INTS.vector)

    return extending.intrinsic(lambda _, array, index: (_held(array)(array, index), emit))


def _storing(store: Callable[[_Place, Any], None]) -> Any:
    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        place, values = _Place(context, build, signature, arguments), arguments[2]
        narrow = place.dtype.bitwidth < _WORD.width
        store(place, build.trunc(values, ir.VectorType(place.element, LANES)) if narrow else values)

    return extending.intrinsic(
        lambda _, array, index, values: (types.void(array, index, _held(array)), emit)
    )


load, store = _loading(_Place.load), _storing(_Place.store)
"""`load(array, index)` and `store(array, index, lanes)`, along the last axis."""
load_within, store_within = _loading(_Place.load_within), _storing(_Place.store_within)
"""The same, but lanes beyond the end of the last axis are read as 0 and are not written."""
load_tile = _loading(_Place.load_tile)
"""A square along the last two axes, row by row."""


def _transposed(build: Any, four: list[Any]) -> list[Any]:
    """Quad q of result i holds element i of each one's quad q."""

    def mixed(pair: list[Any], pattern: tuple[int, ...]) -> Any:
        return _picked(
            build, pair[0], pair[1], [q + i for q in range(0, LANES, 4) for i in pattern]
        )

    low, high = (
        [mixed(four[k : k + 2], (i, i + 16, i + 1, i + 17)) for k in (0, 2)] for i in (0, 2)
    )
    return [mixed(pair, (i, i + 1, i + 16, i + 17)) for pair in (low, high) for i in (0, 2)]


def _emit_gather(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
    """Lane by lane, through memory. AMD's processors are slower at their own gathers."""
    first = context.make_array(signature.args[0])(context, build, arguments[0]).data
    slot, values = cgutils.alloca_once_value(build, arguments[1]), _FLOATS.vector(None)
    for i in map(_WORD, range(LANES)):
        place = build.gep(build.bitcast(slot, _WORD.as_pointer()), [i])
        at = build.zext(build.load_atomic(place, "monotonic", 4), ir.IntType(64))
        values = build.insert_element(values, build.load(build.gep(first, [at])), i)
    return values


def _emit_store_points(context: Any, build: Any, signature: Any, arguments: Any) -> None:
    place, (x, y, z) = _Place(context, build, signature, arguments), arguments[2:]
    level, deep = _joined(build, [x, y]), _joined(build, [z, z])
    points = _picked(build, level, deep, [i + LANES * k for i in range(LANES) for k in range(4)])
    build.store(points, build.bitcast(place.first, points.type.as_pointer()), align=1)


def _emit_gather_points(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
    first = _Place(context, build, signature, arguments).first
    table = context.make_array(signature.args[2])(context, build, arguments[2]).data
    table = build.bitcast(table, ir.VectorType(ir.FloatType(), 4).as_pointer())
    rows = (build.load(build.gep(first, [_WORD(3 * i)])) for i in range(LANES))
    points = [build.load(build.gep(table, [build.zext(r, ir.IntType(64))]), align=1) for r in rows]
    lanes = _transposed(build, [_joined(build, points[i::4]) for i in range(4)])
    return context.make_tuple(build, signature.return_type, lanes[:3])


gather: Any = extending.intrinsic(lambda _, array, places: (_FLOATS(array, _INTS), _emit_gather))
"""The float32 numbers at these flat places in a contiguous array."""
store_points: Any = extending.intrinsic(
    lambda _, table, index, x, y, z: (types.void(table, index, x, y, z), _emit_store_points)
)
"""Put x, y and z in the rows of an (n, 4) float32 table, from an index on."""
gather_points: Any = extending.intrinsic(
    lambda _, triples, index, table: (
        types.UniTuple(_FLOATS, 3)(triples, index, table),
        _emit_gather_points,
    )
)
"""The x, y and z in those rows of the table that a column of (n, 3) uint32 names, from an index."""
