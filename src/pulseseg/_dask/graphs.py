"""Dask arrays made straight from tasks."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import DTypeLike


def array_of(
    title: str,
    tasks: Iterable[tuple],
    chunks: Sequence[Sequence[int]],
    dtype: DTypeLike,
    inputs: Sequence[Any] = (),
) -> da.Array:
    """An array with a task for each chunk, in scan order: a function, then keys of `inputs`."""
    # A fresh name: hashing the functions and their tables would take as long as sending them.
    name = f"pulseseg-{title}-{uuid4().hex}"
    keys = product([name], *(range(len(along)) for along in chunks))
    layer: Any = dict(zip(keys, tasks, strict=True))
    graph = HighLevelGraph.from_collections(name, layer, inputs)
    return da.Array(
        graph, name, tuple(map(tuple, chunks)), meta=np.empty((0,) * len(chunks), dtype)
    )
