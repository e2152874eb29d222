"""Load the Dask layer when a task is handed a Dask array, so that tasks need not import it."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any


def accepting_dask(task: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(task)
    def call(*args: Any, **options: Any) -> Any:
        lazy = getattr(sys.modules.get("dask.array"), "Array", ())
        if any(isinstance(value, lazy) for value in (*args, *options.values())):
            import_module("pulseseg._dask")  # registers its tiling
        return task(*args, **options)

    call.__module__ = "pulseseg"  # where pickle finds it
    return call
