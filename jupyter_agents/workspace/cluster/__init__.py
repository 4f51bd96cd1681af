"""Workspaces whose commands run on the workers of a Dask cluster."""
