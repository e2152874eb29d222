"""A neuron's equations as a list of instructions, and as the LLVM code that runs 64 neurons."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from pulseseg._core.jit import lean_kernel
from pulseseg._core.numba_internals import data_of, declared
from pulseseg._core.simd import (
    LANES,
    NARROW,
    Vector,
    as_word,
    broadcast,
    intrinsic,
    joined,
    lanes_of,
)
from pulseseg.models._engine.expressions import TRUTHS, Value, number

# An operation, its slot or literal value, and the instructions whose results it takes.
Instruction = tuple[str, Any, tuple[int, ...]]

_FLOATS = Vector(types.float32, NARROW)
_FLOAT_VECTOR, _INT_VECTOR = (
    ir.VectorType(kind, NARROW) for kind in (ir.FloatType(), ir.IntType(32))
)
_METHODS = {
    **{"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv", "negative": "fneg", "where": "select"},
    **{"and": "and_", "or": "or_", "xor": "xor", "not": "not_"},
}
_ONE, _ROOT_OF_HALF, _MANTISSA_BITS = 0x3F800000, 0x3F3504F3, 23  # float32's bits


class Program(NamedTuple):
    """All that the compiled code depends on."""

    begin: tuple[Instruction, ...]  # writes the starting state
    advance: tuple[Instruction, ...]  # takes a step


class Inputs(NamedTuple):
    """What a program reads and writes, besides the state."""

    constants: tuple[np.float32, ...]
    images: tuple[np.ndarray, ...]  # float32, by site
    history: np.ndarray  # [variable, step, spot], flat
    spots: np.ndarray  # where each word's lanes are recorded, or -1
    strides: tuple[int, int]  # of the history's first two axes


class Assembler:
    """Lists instructions, and collects the constants and images that they name by slot."""

    def __init__(self, variables: Sequence[str]) -> None:
        self._variables = list(variables)
        self.constants: list[float] = []
        self.images: list[Any] = []

    def _slot(self, value: Value) -> Any:
        match value.operation:
            case "stored" | "store":
                return self._variables.index(value.source)
            case "constant":
                self.constants.append(value.source)
                return len(self.constants) - 1
            case "image":
                if not any(image is value.source for image in self.images):
                    self.images.append(value.source)
                return [image is value.source for image in self.images].index(True)
        return value.source

    def listed(
        self, stores: Mapping[str, Any], records: Iterable[Any] = (), result: Value | None = None
    ) -> tuple[Instruction, ...]:
        """The instructions that these outputs need. All reading comes before any writing."""
        outputs = [Value("store", number(value), source=name) for name, value in stores.items()]
        outputs += [Value("record", number(it), source=slot) for slot, it in enumerate(records)]
        outputs += [] if result is None else [Value("return", result)]
        order: dict[int, int] = {}
        instructions: list[Instruction] = []
        waiting = [*(output.operands[0] for output in outputs), *outputs][::-1]
        while waiting:
            value = waiting.pop()
            if missing := [each for each in value.operands if id(each) not in order]:
                waiting += value, *missing
            elif id(value) not in order:
                order[id(value)] = len(instructions)
                operands = tuple(order[id(each)] for each in value.operands)
                instructions.append((value.operation, self._slot(value), operands))
        return tuple(instructions)


def _filled(kind: Any, value: Any) -> Any:
    return ir.Constant(kind, [value] * NARROW)


def _computed(builder: Any, operation: str, *operands: Any) -> Any:
    if operation in _METHODS:
        return getattr(builder, _METHODS[operation])(*operands)
    if operation in ("abs", "sqrt"):
        name = f"llvm.{'fabs' if operation == 'abs' else operation}.v{NARROW}f32"
        shape = ir.FunctionType(_FLOAT_VECTOR, [_FLOAT_VECTOR])
        return builder.call(declared(builder.module, shape, name), operands)
    if len(operands) == 2:
        compare = builder.fcmp_unordered if operation == "!=" else builder.fcmp_ordered
        return compare(operation, *operands)
    bits, shift = builder.bitcast(*operands, _INT_VECTOR), _filled(_INT_VECTOR, _MANTISSA_BITS)
    if operation == "2 to the":  # the whole number in the lowest bits
        bits = builder.add(builder.shl(bits, shift), _filled(_INT_VECTOR, _ONE))
        return builder.bitcast(bits, _FLOAT_VECTOR)
    exponent = builder.ashr(builder.sub(bits, _filled(_INT_VECTOR, _ROOT_OF_HALF)), shift)
    if operation == "exponent":
        return builder.sitofp(exponent, _FLOAT_VECTOR)
    return builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), _FLOAT_VECTOR)


def _emit(
    instructions: tuple[Instruction, ...],
    first_lane: int,
    context: Any,
    builder: Any,
    signature: Any,
    values: Any,
) -> Any:
    """Write the code for the narrow vector from this lane on, and return its result."""
    inputs, state, at, word, *of_step = values
    step, links, pulses = of_step or [None] * 3
    lane = word.type(first_lane)
    constants, images, history, spots, strides = (
        builder.extract_value(inputs, field) for field in range(len(Inputs._fields))
    )
    floats, whole = signature.args[1], word.type

    def pointer(array: Any, *offsets: Any) -> Any:
        element = data_of(context, builder, floats, array)
        for offset in offsets:
            element = builder.gep(element, [offset])
        return builder.bitcast(element, _FLOAT_VECTOR.as_pointer())

    def record(slot: int, value: Any) -> None:
        first = data_of(context, builder, signature.args[0][3], spots)
        spot = builder.load(builder.gep(first, [word]))
        counts = whole(slot), builder.sub(step, whole(1))
        skipped = (builder.mul(n, builder.extract_value(strides, k)) for k, n in enumerate(counts))
        with builder.if_then(builder.icmp_signed(">=", spot, whole(0))):
            builder.store(value, pointer(history, spot, lane, *skipped), align=1)

    results: list[Any] = []
    for operation, slot, places in instructions:
        operands, result = [results[place] for place in places], None
        match operation:
            case "literal":
                result = _filled(_FLOAT_VECTOR, slot)
            case "constant":
                constant = builder.extract_value(constants, slot)
                result = broadcast(context, builder, constant, types.float32, _FLOATS)
            case "step":
                result = broadcast(context, builder, step, types.int64, _FLOATS)
            case "image":
                image, site = builder.extract_value(images, slot), builder.mul(word, whole(LANES))
                result = builder.load(pointer(image, site, lane), align=1)
            case "N":
                result = lanes_of(builder, links, first_lane, NARROW)
            case "Y":
                bits = builder.trunc(builder.lshr(pulses, lane), ir.IntType(NARROW))
                result = builder.bitcast(bits, ir.VectorType(ir.IntType(1), NARROW))
            case "stored":
                result = builder.load(pointer(state, at, lane, whole(slot * LANES)), align=1)
            case "store":
                builder.store(*operands, pointer(state, at, lane, whole(slot * LANES)), align=1)
            case "record":
                record(slot, *operands)
            case "return":
                return operands[0]
            case _:
                result = _computed(builder, operation, *operands)
        results.append(result)
    return None


def _emit_word(instructions: tuple[Instruction, ...], *call: Any) -> Any:
    context, builder, signature, _ = call
    parts = [_emit(instructions, lane, *call) for lane in range(0, LANES, NARROW)]
    if signature.return_type == types.none:
        return context.get_dummy_value()
    whole = joined(builder, parts)
    return as_word(builder, whole) if signature.return_type == types.uint64 else whole


@lru_cache(maxsize=256)
def specialised(template: Any, program: Program) -> Callable[..., None]:
    """A kernel that is `template`, with this program in place of `BEGIN` and `ADVANCE`.

    `at` is where a word's state lies. `ADVANCE` returns truths as bits, and numbers as a vector.
    Numba cannot keep a function argument on disk, and files a kernel under its name, so each
    program has a name of its own.
    """
    gives_truths = program.advance[program.advance[-1][2][0]][0] in TRUTHS

    def begin(typing: Any, inputs: Any, state: Any, at: Any, word: Any) -> Any:
        signature = types.none(inputs, state, types.int64, types.int64)
        return signature, lambda *call: _emit_word(program.begin, *call)

    def advance(
        typing: Any, inputs: Any, state: Any, at: Any, word: Any, step: Any, N: Any, Y: Any
    ) -> Any:
        result = types.uint64 if gives_truths else Vector(types.float32)
        signature = result(inputs, state, *[types.int64] * 3, N, types.uint64)
        return signature, lambda *call: _emit_word(program.advance, *call)

    names = template.__globals__ | {"BEGIN": intrinsic(begin), "ADVANCE": intrinsic(advance)}
    function = FunctionType(template.__code__, names)
    digest = hashlib.sha256(repr(program).encode()).hexdigest()[:16]
    function.__qualname__ = f"{template.__name__}_{digest}"
    return lean_kernel(function)
