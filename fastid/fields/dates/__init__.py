"""Dates: their spellings, the titles of their columns, and their kind."""
