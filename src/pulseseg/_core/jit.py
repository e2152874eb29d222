"""How every kernel is compiled.

Kernels are serial and release the GIL; `threads.run_all` supplies the parallelism. Numba's own
`parallel=True` dies after a fork (OpenMP layer) or under Python threads (workqueue layer).
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from numbers import Number
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from pulseseg._core.numba_internals import (
    cache_on_disk,
    python_source_of,
    stop_counting_references,
)

# Wrappers that nothing calls only lengthen the first run. Numba's type stubs omit these options.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, **_OPTIONS}


def _ingredients(value: Any, names: dict[str, Any], seen: set[Any]) -> Iterator[Any]:
    """The code and constants that compiling a value draws on, helpers in other files included."""
    value = python_source_of(value)
    if isinstance(value, FunctionType):
        if value not in seen:
            seen.add(value)
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = value.__code__, value.__defaults__, *captured
            yield from _ingredients(parts, value.__globals__, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients((*value.co_consts, *map(names.get, value.co_names)), names, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, Number | str):
        yield value


def _version_of(function: Callable[..., Any]) -> str:
    """Numba itself watches only a kernel's own file."""
    return hashlib.sha256(repr([*_ingredients(function, {}, set())]).encode()).hexdigest()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if is_jitted(compiled):  # not under NUMBA_DISABLE_JIT
        cache_on_disk(compiled, cache(partial(_version_of, function)))
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so need not count references to its arrays.

    Numba would otherwise count them, atomically, at each slice and each call of a helper.
    """
    compiled = kernel(function)
    if is_jitted(compiled):
        stop_counting_references(compiled)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call."""
    return numba.njit(forceinline=True, **_HELPER_OPTIONS)(function)
