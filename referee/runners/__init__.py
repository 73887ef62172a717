"""Where matches are played: worker processes on this machine, or a Dask cluster."""
