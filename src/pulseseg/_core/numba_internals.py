"""Every use of a name that Numba does not promise to keep. Check them at each new release."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba.cpython.hashing  # noqa: F401  (its symbols must exist before cached code loads)
from numba.core import caching, cgutils, event
from numba.core.runtime import rtsys


class _Cache(caching.FunctionCache):
    """Numba's cache, in which a damaged or outdated entry is a miss and a full disk no error."""

    def __init__(self, function: Callable[..., Any], version: Callable[[], str]) -> None:
        super().__init__(function)
        self._version = version

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), self._version()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba would first load every typing rule, which takes a quarter of a second.
            rtsys.initialize(target_context)
            compiled = self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file may raise anything
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once may give one file to two signatures.
        return compiled if compiled and tuple(compiled.signature.args) == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def cache_on_disk(compiled: Any, version: Callable[[], str]) -> None:
    """Keep the machine code for as long as `version()` and the function's own file stay as is."""
    # With no writable folder at all, each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _Cache(compiled.py_func, version)


def stop_counting_references(compiled: Any) -> None:
    compiled.targetoptions["_nrt"] = False


def python_source_of(value: Any) -> Any:
    """The Python function behind a compiled function or an intrinsic; else the value itself."""
    return getattr(value, "py_func", None) or getattr(value, "_defn", value)


def on_compiling(notify: Callable[[], None]) -> None:
    """Call `notify` whenever a function that is not in the cache starts to compile."""

    class Listener(event.Listener):
        def on_start(self, event: Any) -> None:
            notify()

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", Listener())


def data_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """In an intrinsic, the pointer to an array's first element."""
    return context.make_array(kind)(context, builder, array).data


def moved_on(context: Any, builder: Any, kind: Any, array: Any, elements: Any) -> Any:
    """In an intrinsic, the same array with its pointer so many elements further."""
    moved = context.make_array(kind)(context, builder, array)
    moved.data = builder.gep(moved.data, [elements])
    return moved._getvalue()


bytes_on = cgutils.pointer_add
declared = cgutils.get_or_insert_function
