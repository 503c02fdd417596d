"""Running tasks on local cores or a Dask cluster, and caching their results."""
