"""Sixty-four numbers as one vector inside a kernel, written in LLVM code.

Work with many variables goes in narrow vectors, of 16 lanes, or it would not fit the registers.

Vectors add, subtract, multiply and divide with each other and with plain numbers. A comparison
gives a uint64, with bit k for lane k. The vectors are generic, so LLVM splits them to suit any
processor, and the arithmetic is plain IEEE, so every processor gets the same result. Nothing checks
bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

from pulseseg._core.jit import inline
from pulseseg._core.numba_internals import bytes_on, data_of, declared, moved_on

LANES, NARROW, BYTE_LANES = 64, 16, 8
_WORD, _INT32 = ir.IntType(LANES), ir.IntType(32)


def _needs_the_compiler(*_: Any) -> None:
    raise RuntimeError("this code has no plain Python form: unset NUMBA_DISABLE_JIT")


def intrinsic(define: Callable[..., Any]) -> Any:
    disabled = config.DISABLE_JIT  # type: ignore[attr-defined]
    return _needs_the_compiler if disabled else extending.intrinsic(define)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Vector) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _shuffle(builder: Any, one: Any, other: Any, picks: Any) -> Any:
    order = ir.Constant(ir.VectorType(_INT32, len(picks)), list(picks))
    return builder.shuffle_vector(one, other, order)


def lanes_of(builder: Any, vector: Any, first: int, count: int) -> Any:
    return _shuffle(builder, vector, vector, range(first, first + count))


def joined(builder: Any, parts: list[Any]) -> Any:
    """One vector of 1, 2, 4 or 8 equal parts."""
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, *pair, range(2 * parts[0].type.count)) for pair in pairs]
    return parts[0]


def broadcast(context: Any, builder: Any, value: Any, given: Any, lanes: Vector) -> Any:
    """Vector as they are, or a plain number in every lane."""
    if isinstance(given, Vector):
        return value
    blank = ir.Constant(context.get_value_type(lanes), None)
    number = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(blank, number, _INT32(0))
    return _shuffle(builder, first, blank, [0] * lanes.count)


def _vector_among(*given: Any) -> Vector | None:
    kinds = {kind for kind in given if not isinstance(kind, types.Number)}
    return kind if len(kinds) == 1 and isinstance(kind := kinds.pop(), Vector) else None


def _define(symbol: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Give lanes a binary operator. `emit(builder, is_float, left, right)` writes its code."""

    @type_callable(symbol)
    def infer(context: Any) -> Any:
        return lambda left, right: (lanes := _vector_among(left, right)) and (result or lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes: Any = _vector_among(*signature.args)
        operands = (
            broadcast(context, builder, value, given, lanes)
            for value, given in zip(values, signature.args, strict=True)
        )
        return emit(builder, isinstance(lanes.dtype, types.Float), *operands)

    for pair in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(symbol, *pair)(lower)


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    return lambda builder, is_float, *operands: getattr(
        builder, on_floats if is_float else on_integers
    )(*operands)


def as_word(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), _WORD)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, is_float, *operands: as_word(
        builder, (builder.fcmp_ordered if is_float else builder.icmp_unsigned)(sign, *operands)
    )


for _symbol in operator.add, operator.iadd:
    _define(_symbol, _arithmetic("fadd", "add"))
for _symbol in operator.or_, operator.ior:
    _define(_symbol, _arithmetic("or_", "or_"))
for _symbol in operator.and_, operator.iand:
    _define(_symbol, _arithmetic("and_", "and_"))
_define(operator.sub, _arithmetic("fsub", "sub"))
_define(operator.mul, _arithmetic("fmul", "mul"))
_define(operator.truediv, _arithmetic("fdiv", "udiv"))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), _comparison(_sign), types.uint64)


@type_callable(abs)
def _infer_abs(context: Any) -> Any:
    return lambda value: value if _vector_among(value) and value.dtype == types.float32 else None


@lower_builtin(abs, Vector)
def _lower_abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    shape = ir.FunctionType(values[0].type, [values[0].type])
    name = f"llvm.fabs.v{values[0].type.count}f32"
    return builder.call(declared(builder.module, shape, name), values)


@intrinsic
def signs(typing: Any, lanes: Any) -> Any:
    """The float32 lanes that have a minus sign, which 0 can have too."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.VectorType(_INT32, LANES))
        return as_word(builder, builder.icmp_signed("<", whole, whole.type(None)))

    return types.uint64(lanes), emit


def _items(builder: Any, value: Any, kind: Any) -> list[tuple[Any, Any]]:
    """The values and types in a tuple, or those of a lone value."""
    if isinstance(kind, types.Tuple | types.UniTuple):
        return [(builder.extract_value(value, order), kind[order]) for order in range(len(kind))]
    return [(value, kind)]


def _pointers(context: Any, builder: Any, signature: Any, values: Any, count: int) -> list[Any]:
    """Pointers to the parts that a call's first two arguments, an array and starts, name."""
    array, starts = signature.args[:2]
    data = data_of(context, builder, array, values[0])
    places = [context.cast(builder, *at, types.intp) for at in _items(builder, values[1], starts)]
    part = ir.VectorType(context.get_data_type(array.dtype), count // len(places))
    return [builder.bitcast(builder.gep(data, [at]), part.as_pointer()) for at in places]


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointers = _pointers(context, builder, signature, values, signature.return_type.count)
    return joined(builder, [builder.load(at, align=1) for at in pointers])


@intrinsic
def load(typing: Any, array: Any, starts: Any) -> Any:
    """The 64 items from a flat index on, or equal parts from each of a tuple of 2, 4 or 8."""
    return Vector(array.dtype)(array, starts), _load


@intrinsic
def load_narrow(typing: Any, array: Any, start: Any) -> Any:
    """Only 16 items, which combine with other narrow vectors and with plain numbers."""
    return Vector(array.dtype, NARROW)(array, start), _load


@intrinsic
def store(typing: Any, array: Any, starts: Any, lanes: Any) -> Any:
    """Undo `load` or `load_narrow`. A plain number fills 64 places."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _vector_among(lanes) or Vector(array.dtype)
        vector = broadcast(context, builder, values[2], lanes, kind)
        pointers = _pointers(context, builder, signature, values, kind.count)
        length = kind.count // len(pointers)
        for part, pointer in enumerate(pointers):
            builder.store(lanes_of(builder, vector, part * length, length), pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, starts, lanes), emit


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """A number in each of 64 float32 lanes."""
    lanes = Vector(types.float32)
    return lanes(number), lambda context, builder, _, values: broadcast(
        context, builder, values[0], number, lanes
    )


@intrinsic
def where(typing: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bit is set, else `other`. Plain numbers give 16 float32."""
    lanes = _vector_among(chosen, other) or Vector(types.float32, NARROW)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        used = builder.trunc(values[0], ir.IntType(lanes.count))
        return builder.select(
            builder.bitcast(used, ir.VectorType(ir.IntType(1), lanes.count)),
            broadcast(context, builder, values[1], chosen, lanes),
            broadcast(context, builder, values[2], other, lanes),
        )

    return lanes(types.uint64, chosen, other), emit


def _folded(builder: Any, sums: Any, count: int) -> Any:
    """Add up each half of a vector, until `count` lanes are left in all."""
    while sums.type.count > count:
        stride = sums.type.count // 4
        lower = [lane for lane in range(sums.type.count) if not lane & stride]
        halves = lower, [lane + stride for lane in lower]
        sums = builder.fadd(*(_shuffle(builder, sums, sums, picks) for picks in halves))
    return sums


@intrinsic
def subtotals(typing: Any, one: Any, other: Any) -> Any:
    """A narrow vector whose halves add up to the same as two sets of float lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _folded(builder, _shuffle(builder, values[0], values[1], range(2 * LANES)), NARROW)

    return Vector(one.dtype, NARROW)(one, other), emit


@intrinsic
def totals(typing: Any, part: Any) -> Any:
    """The sums of a narrow vector's two halves."""
    result = types.UniTuple(part.dtype, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = _folded(builder, values[0], 2)
        items = [builder.extract_element(sums, _INT32(lane)) for lane in (0, 1)]
        return context.make_tuple(builder, result, items)

    return result(part), emit


@intrinsic
def greatest(typing: Any, lanes: Any) -> Any:
    """The largest of some float32 lanes, none of which is NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (rest,) = values
        while (half := rest.type.count // 2) > 0:
            one, other = (lanes_of(builder, rest, first, half) for first in (0, half))
            rest = builder.select(builder.fcmp_ordered(">", one, other), one, other)
        return builder.extract_element(rest, _INT32(0))

    return lanes.dtype(lanes), emit


@inline
def total(lanes: Any) -> float:
    return totals(subtotals(lanes, lanes))[0]


@intrinsic
def bit_count(typing: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(*values)


def _pointer(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    data = data_of(context, builder, signature.args[0], values[0])
    return bytes_on(builder, data, values[1], context.get_value_type(kind).as_pointer())


def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _pointer(context, builder, signature, values, signature.return_type)
    return builder.load(pointer, align=1)


@intrinsic
def word_at(typing: Any, array: Any, byte: Any) -> Any:
    """The 64 bits that begin at any byte of an array, as an int64."""
    return types.int64(array, types.intp), _read


@intrinsic
def words_at(typing: Any, array: Any, byte: Any) -> Any:
    """Sixteen such words from that byte on."""
    return Vector(types.int64, NARROW)(array, types.intp), _read


@intrinsic
def from_item(typing: Any, array: Any, start: Any) -> Any:
    """`array[start:]` for `load` alone, without the cost of keeping its length right."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return moved_on(context, builder, array, *values)

    return array(array, types.intp), emit


@intrinsic
def flip_bits(typing: Any, array: Any, byte: Any, bits: Any) -> Any:
    """Flip some of the 16 bits that begin at any byte of an array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values, types.int16)
        flips = builder.trunc(values[2], ir.IntType(16))
        builder.store(builder.xor(builder.load(pointer, align=1), flips), pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.int64), emit


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest set bit, or 64 if there is none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(*values, ir.IntType(1)(0))

    return types.int64(types.uint64), emit


@inline
def without_lowest(bits: Any) -> Any:
    return bits & (bits - types.uint64(1))
