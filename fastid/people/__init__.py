"""Finds the records of one table that are the same person."""
