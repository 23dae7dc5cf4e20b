"""A table's parts on a Dask cluster."""
