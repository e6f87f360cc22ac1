"""Tells a database's address from a path, and keeps its password out of sight."""

import re
from urllib.parse import unquote

_SCHEME = re.compile(r"[A-Za-z][\w+:]+:/")  # A pathlib.Path leaves one slash of the two.
# Greedy, since people leave the @, / or ? of a password unescaped.
_IN_FRONT = re.compile(r"(?<=\w\w:/)[^:]*:(.*)@", re.DOTALL)
# In a URL's parameters, or in the keywords of libpq, JDBC or ODBC
_AS_PARAMETER = re.compile(r"(?:^|[?&;\s])(?:\w*password|pwd)\s*=(.*)", re.DOTALL | re.IGNORECASE)
_PASSWORD_END = re.compile(r"[&;\s]+\w[\w ]*=.*", re.DOTALL)
_LEAST_INSIDE = 4  # A shorter piece of a password is hidden only where it is a word of its own.


def is_address(source: object) -> bool:
    return isinstance(source, str) and bool(_SCHEME.match(source) or _AS_PARAMETER.search(source))


def without_secrets(path: str) -> str:
    """An address as its server and database alone. A path stays as it is."""
    if not is_address(path):
        return path
    rest = _AS_PARAMETER.sub("", path)
    scheme = "".join(re.findall(r"^[\w+:]+:/+", rest))
    return scheme + rest.removeprefix(scheme).rpartition("@")[2].partition("?")[0] or "the database"


def shows_secrets(text: str) -> bool:
    return bool(_IN_FRONT.search(text)) or any(map(_AS_PARAMETER.search, re.split(r"['\"(]", text)))


def hiding_secrets(text: str, address: str) -> str:
    """`text` without any piece of the password that `address` may hold."""
    secrets = [_PASSWORD_END.sub("", rest) for rest in _AS_PARAMETER.findall(address)]
    secrets += _IN_FRONT.findall(_AS_PARAMETER.sub("", address))
    text = text.replace(address, without_secrets(address)) if secrets else text
    pieces = {piece for secret in secrets for piece in re.findall(r"\w+", f"{secret} {unquote(secret)}")}
    for piece in sorted(pieces, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){piece}(?!\w)" if len(piece) < _LEAST_INSIDE else piece, "***", text)
    return text
