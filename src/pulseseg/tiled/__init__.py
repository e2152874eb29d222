"""The tasks on Dask arrays. Importing this package registers its tiling with them."""

import dask.array as da

from pulseseg.kernels.tiles import tiling_of
from pulseseg.tiled.tiling import DaskTiling

tiling_of.register(da.Array, DaskTiling)
