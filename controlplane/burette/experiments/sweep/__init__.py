"""Many experiments on a Dask cluster, into a folder that can be resumed."""
