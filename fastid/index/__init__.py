"""The Index: building it, asking it and keeping it."""
