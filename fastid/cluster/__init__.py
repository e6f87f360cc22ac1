"""Spreads work over a Dask cluster."""
