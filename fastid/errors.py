"""What fastid raises. Each message says what was found, where, and what to do next."""


class FastidError(Exception):
    """The base of every error that a user can mend."""


class InputError(FastidError, ValueError):
    """A table, a record or an option cannot be used as given."""


class StoreError(FastidError):
    """A saved index or model is damaged, busy, unwritable or of a newer format."""


class NewerFormatError(StoreError):
    """A file holds something from a later release. The message names it, and the loader adds the remedy."""
