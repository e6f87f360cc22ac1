"""Who may ask what: tokens, the Host header, and pages of other sites."""

import hmac
import os
import re
from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from pathlib import Path

from fastid.errors import InputError
from fastid.service.web import Access, RefusalError

VARIABLES = {Access.READ: "FASTID_READ_TOKEN", Access.WRITE: "FASTID_WRITE_TOKEN"}

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")
_CHALLENGE = {b"www-authenticate": b"Bearer"}


def read_tokens(environment: Mapping[str, str] = os.environ) -> dict[Access, bytes]:
    """A variable that is set and empty is an error: it would leave the service open by accident."""
    tokens = {}
    for access, name in VARIABLES.items():
        if name in environment and f"{name}_FILE" in environment:
            raise InputError(f"Both {name} and {name}_FILE are set. Keep one.")
        if name in environment:
            token = os.fsencode(environment[name])
        elif (name := f"{name}_FILE") in environment:
            token = Path(environment[name]).read_bytes().removeprefix(b"\xef\xbb\xbf")
        else:
            continue
        if not re.fullmatch(rb"[!-~]+", token := token.strip()):
            raise InputError(f"{name} gives no token. Give one word of ASCII letters, digits and signs.")
        tokens[access] = token
    return tokens


class Guard:
    """Once any token is set, every route that is not open needs one. The write token reads too."""

    def __init__(
        self, host: str, names: Iterable[str], tokens: Mapping[Access, bytes], *, writable: bool
    ) -> None:
        self.writable, self._tokens, self._local = writable, tokens, _is_loopback(host.lower())
        self._names = {name.lower().strip("[]") for name in ("localhost", host, *names)}
        read, write = VARIABLES.values()
        if not tokens and not all(map(_is_loopback, self._names)):
            raise InputError(
                "With --no-token other machines could read these records. Leave it out, or serve on "
                "127.0.0.1 under no other name."
            )
        if writable and tokens and Access.WRITE not in tokens:
            raise InputError(f"Writing needs a token of its own. Set {write} or {write}_FILE.")
        if len(set(tokens.values())) < len(tokens):
            raise InputError(f"{read} and {write} are the same, so every reader could write. Change one.")

    def check_host(self, host: str) -> None:
        """A page elsewhere can point its own name at this address, but cannot hide that name."""
        found = _HOST.fullmatch(host.lower())
        name = (found[1] or found[2]) if found else ""
        if name not in self._names and not (_is_loopback(name) if self._local else _is_address(name)):
            raise RefusalError(
                403, "The Host header is not a name of this service. Add it with --allow-host."
            )

    def check(self, needed: Access, method: str, headers: Mapping[bytes, bytes]) -> None:
        if method != "GET" and _is_from_elsewhere(headers):
            raise RefusalError(403, "This request comes from a page of another origin. Use /review.")
        if needed == Access.OPEN:
            return
        held = self._access(headers.get(b"authorization", b""))
        if held == Access.OPEN:
            raise RefusalError(
                401,
                "This needs a token. Send 'Authorization: Bearer TOKEN', with the one that the service "
                "printed as it started, or was given.",
                _CHALLENGE,
            )
        if needed == Access.WRITE and not self.writable:
            raise RefusalError(403, "The service is read-only. Start it with --writable.")
        if held < needed:
            raise RefusalError(403, "This token may only read. Use the write token.")

    def _access(self, authorization: bytes) -> Access:
        if not self._tokens:
            return Access.WRITE
        scheme, _, given = authorization.partition(b" ")
        given = given.strip() if scheme.lower() == b"bearer" else b""
        allowed = [access for access, token in self._tokens.items() if hmac.compare_digest(given, token)]
        return max(allowed, default=Access.OPEN)


def _is_from_elsewhere(headers: Mapping[bytes, bytes]) -> bool:
    if headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        return True
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2].lower() != headers[b"host"].lower()


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ip_address(name).is_loopback)
