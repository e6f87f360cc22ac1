"""The Index: building it and asking it."""
