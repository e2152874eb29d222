"""The tiling that runs a method's passes on Dask arrays."""
