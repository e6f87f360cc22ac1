"""Reads what earlier releases wrote. Only `fastid.index.loading` imports it."""
