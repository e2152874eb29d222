"""How every kernel is compiled.

Kernels are serial and release the GIL; `threads.run_all` supplies the parallelism. Numba's own
`parallel=True` dies after a fork (OpenMP layer) or under Python threads (workqueue layer).
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

# Wrappers that nothing calls only lengthen the first run. Numba's type stubs omit these options.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, **_OPTIONS}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    # With no writable folder at all, each process compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so need not count references to its arrays.

    Numba would otherwise count them, atomically, at each slice and each call of a helper.
    """
    compiled = kernel(function)
    compiled.targetoptions["_nrt"] = False
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call.

    Numba's cache watches a kernel's own file alone: after editing a helper that another file
    calls, delete `__pycache__`.
    """
    return numba.njit(forceinline=True, **_HELPER_OPTIONS)(function)
