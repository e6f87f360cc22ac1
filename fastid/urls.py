"""Tells a database's address from a path, and keeps its password out of sight."""

import re

_SCHEME = re.compile(r"[A-Za-z][\w+]+://")
# Greedy, since people leave the @, / or ? of a password unescaped.
_IN_FRONT = re.compile(r"(?<=://)[^:]*:(.*)@", re.DOTALL)
_AS_PARAMETER = re.compile(r"[?&]\w*password=(.*)", re.DOTALL | re.IGNORECASE)


def is_address(source: object) -> bool:
    return isinstance(source, str) and bool(_SCHEME.match(source))


def without_secrets(path: str) -> str:
    """An address as its server and database alone. A path stays as it is."""
    if not is_address(path):
        return path
    scheme, _, rest = _AS_PARAMETER.sub("", path).partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


def secrets_in(address: str) -> list[str]:
    return _AS_PARAMETER.findall(address) + _IN_FRONT.findall(_AS_PARAMETER.sub("", address))
