"""The version, apart from the public names so that any package may read it."""

__version__ = "0.1.0"
