"""How every kernel is compiled.

Kernels are serial and release the GIL; `threads.run_all` supplies the parallelism. Numba's own
`parallel=True` dies after a fork (OpenMP layer) or under Python threads (workqueue layer).
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # With no writable folder at all, each process compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call.

    Numba's cache watches a kernel's own file alone: after editing a helper that another file
    calls, delete `__pycache__`.
    """
    return numba.njit(
        error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )(function)
