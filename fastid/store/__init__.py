"""Keeps an index, in memory or in a folder, and changes it one whole step at a time."""
