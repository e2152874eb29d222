"""Values that note what is done to them, so that calling a neuron once yields its equations.

Numbers and images that meet such a value become inputs of the compiled code, not parts of it. So a
constant may come from anywhere, a closure or a global too, and changing it compiles nothing.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

TRUTHS = {"<", "<=", "==", "!=", ">=", ">", "and", "or", "xor", "not", "Y"}
_ONE_NEURON = (
    "inside a neuron, a value is that of one pixel and not an array, so {} does not work on it; "
    "compute whole-image quantities beforehand, and link to neighbours through N"
)


class Value(NDArrayOperatorsMixin):
    """An operation on other values, or an input, whose `source` says which."""

    __slots__ = ("operands", "operation", "source")

    def __init__(self, operation: str, *operands: Value, source: Any = None) -> None:
        self.operation, self.operands, self.source = operation, operands, source

    @property
    def is_truth(self) -> bool:
        return self.operation in TRUTHS

    def __array_ufunc__(self, function: Any, method: str, *operands: Any, **options: Any) -> Value:
        if method != "__call__":
            raise TypeError(_ONE_NEURON.format(f"{function.__name__}.{method}"))
        # `x += y` names x as its output, and then takes the result.
        if options.keys() - {"out"} or any(
            out is not operands[0] for out in options.get("out", ())
        ):
            raise TypeError(f"inside a neuron, {function.__name__} takes no keyword arguments")
        return self.__array_function__(function, (), operands, {})

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> Value:
        if function not in _FUNCTIONS:
            known = ", ".join(sorted(each.__name__ for each in _NAMED))
            raise TypeError(
                f"a neuron cannot use np.{function.__name__}; it has arithmetic, powers, "
                f"comparisons, & | ^ ~, and NumPy's {known}"
            )
        return _FUNCTIONS[function](*operands, **options)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a neuron cannot branch on its own values: write np.where(condition, a, b) for if, "
            "& | ~ for and, or, not, and np.maximum or np.minimum for max or min"
        )

    def __float__(self) -> NoReturn:
        raise TypeError("inside a neuron use NumPy's functions, such as np.exp, not those of math")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(_ONE_NEURON.format("a function of arrays"))

    def __getitem__(self, _: Any) -> NoReturn:
        raise TypeError(_ONE_NEURON.format("indexing"))

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(_ONE_NEURON.format(f".{name}"))

    def astype(self, dtype: Any) -> Value:
        if np.dtype(dtype).kind != "f" and not self.is_truth:
            raise TypeError("a neuron's numbers are all float32")
        return self if np.dtype(dtype) == bool else number(self)


def _literal(value: float) -> Value:
    return Value("literal", source=value)


def value_of(given: Any) -> Value:
    if isinstance(given, Value):
        return given
    array = np.asarray(given)
    if array.dtype.kind not in "buif":
        raise TypeError(f"a neuron computes with numbers and images, not with {given!r:.60}")
    value = Value("image", source=array) if array.ndim else Value("constant", source=float(array))
    return Value("!=", value, _literal(0)) if array.dtype == bool else value


def number(given: Any) -> Value:
    value = value_of(given)
    return Value("where", value, _literal(1), _literal(0)) if value.is_truth else value


def _truth(given: Any) -> Value:
    value = value_of(given)
    return value if value.is_truth else Value("!=", value, _literal(0))


def _arithmetic(operation: str, *operands: Any) -> Value:
    return Value(operation, *map(number, operands))


def _logic(operation: str, *operands: Any) -> Value:
    # A variable may hold the truth that the last step left in it.
    if not all(each.is_truth or each.operation == "stored" for each in map(value_of, operands)):
        raise TypeError("& | ^ ~ work on comparisons, each in brackets; a power is written **")
    return Value(operation, *map(_truth, operands))


def _where(condition: Any, chosen: Any, other: Any) -> Value:
    test, one, two = _truth(condition), value_of(chosen), value_of(other)
    if one.is_truth and two.is_truth:
        return test & one | ~test & two
    return Value("where", test, number(one), number(two))


def _product(*factors: Any) -> Value:
    one, other = sorted(map(value_of, factors), key=lambda factor: factor.is_truth)
    return _where(other, number(one), _literal(0)) if other.is_truth else Value("*", one, other)


def _polynomial(x: Value, coefficients: list[float]) -> Value:
    return reduce(lambda total, term: total * x + term, map(_literal, reversed(coefficients)))


# LLVM would call the C library a lane at a time. These are good to a few units in the last place.
def _exp(x: Value) -> Value:
    rounder = _literal(1.5 * 2**23)
    rounded = x * _literal(1 / math.log(2)) + rounder
    twos = rounded - rounder
    rest = x - twos * _literal(0.693359375) - twos * _literal(math.log(2) - 0.693359375)
    series = _polynomial(rest, [1 / math.factorial(power) for power in range(8)])
    result = _where(x > _literal(88.3), _literal(math.inf), series * Value("2 to the", rounded))
    return _where(x < _literal(-87), _literal(0), result)


def _log(x: Value) -> Value:
    mantissa, one, infinite = Value("mantissa", x), _literal(1), _literal(math.inf)
    ratio = (mantissa - one) / (mantissa + one)
    series = ratio * _polynomial(ratio * ratio, [2 / odd for odd in range(1, 11, 2)])
    result = _where(x < infinite, series + Value("exponent", x) * _literal(math.log(2)), x)
    return _where(x == _literal(0), -infinite, _where(x < _literal(0), _literal(math.nan), result))


def _power(base: Any, exponent: Any) -> Value:
    x, y = number(base), number(exponent)
    power = y.source if y.operation == "constant" else math.nan
    if not power.is_integer():
        return _where(y == _literal(0), _literal(1), _exp(y * _log(x)))
    result = _literal(1)
    for bit in f"{abs(int(power)):b}":
        result = result * result * x if bit == "1" else result * result
    return _literal(1) / result if power < 0 else result


def _clip(x: Any, low: Any = None, high: Any = None) -> Value:
    raised = number(x) if low is None else _NAMED[np.maximum](x, low)
    return raised if high is None else _NAMED[np.minimum](raised, high)


_NAMED: dict[Any, Callable[..., Value]] = {
    np.absolute: partial(_arithmetic, "abs"),
    np.clip: _clip,
    np.exp: lambda x: _exp(number(x)),
    np.log: lambda x: _log(number(x)),
    np.maximum: lambda a, b: _where(number(a) > b, a, b),
    np.minimum: lambda a, b: _where(number(a) < b, a, b),
    np.sqrt: partial(_arithmetic, "sqrt"),
    np.square: lambda x: x * x,
    np.tanh: lambda x: _literal(1) - _literal(2) / (_exp(x + x) + _literal(1)),
    np.where: _where,
}
_ARITHMETIC: dict[Any, str] = {
    **{np.add: "+", np.subtract: "-", np.divide: "/", np.negative: "negative"},
    **{np.less: "<", np.less_equal: "<=", np.equal: "==", np.not_equal: "!="},
    **{np.greater_equal: ">=", np.greater: ">"},
}
_LOGIC: dict[Any, str] = {
    **{np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor", np.invert: "not"},
    **{np.logical_and: "and", np.logical_or: "or", np.logical_xor: "xor", np.logical_not: "not"},
}
_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **_NAMED,
    **{function: partial(_arithmetic, sign) for function, sign in _ARITHMETIC.items()},
    **{function: partial(_logic, sign) for function, sign in _LOGIC.items()},
    np.multiply: _product,
    np.power: _power,
    np.positive: number,
}
