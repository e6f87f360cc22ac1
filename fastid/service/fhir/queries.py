"""What FHIR's routes take in the address, and in Parameters."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from fastid.service.fhir.outcomes import Resource
from fastid.service.web import RefusalError

_TOKEN = re.compile(r"(?:((?:[^|,\\]|\\.)*)\|)?((?:[^|,\\]|\\.)+)")


class Asking(Struct, kw_only=True, forbid_unknown_fields=True):
    format: str | None = field(default=None, name="_format")
    pretty: bool = field(default=False, name="_pretty")


class Identifying(Asking):
    identifier: str


class Searching(Identifying):
    count: Annotated[int, Meta(ge=0)] = field(default=100, name="_count")
    offset: Annotated[int, Meta(ge=0)] = field(default=0, name="_offset")


class CrossReferencing(Asking, rename="camel"):
    source_identifier: str
    target_system: list[str] = field(default_factory=list)


class Narrowing(Asking, rename="camel"):
    only_certain_matches: bool = False
    count: Annotated[int, Meta(ge=1)] | None = None


def token(text: str) -> tuple[str | None, str]:
    """The system and the value in SYSTEM|VALUE. With no bar, the system is None."""
    if not (found := _TOKEN.fullmatch(text)):
        raise RefusalError(
            400, r"Give one identifier, as SYSTEM|VALUE. Within either, write \| and \, and \\."
        )
    system, value = (part and re.sub(r"\\(.)", r"\1", part) for part in found.groups())
    return system, value


def match_parameters(body: Resource, asked: Narrowing) -> tuple[Any, bool, int | None]:
    """The Patient, whether only a certain match is wanted, and how many at most."""
    if body.get("resourceType") != "Parameters":
        return body, asked.only_certain_matches, asked.count
    given = body.get("parameter")
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        raise RefusalError(400, "The Parameters have no list 'parameter'. Give one, with the Patient.")
    named = {str(each.get("name")): each for each in given}
    if len(named) < len(given) or set(named) - {"onlyCertainMatches", "count"} != {"resource"}:
        raise RefusalError(
            400, "Give the parameter 'resource', and at most 'onlyCertainMatches' and 'count', once each."
        )
    only_certain = named["onlyCertainMatches"].get("valueBoolean") if "onlyCertainMatches" in named else False
    count = named.get("count", {}).get("valueInteger")
    if not isinstance(only_certain, bool):
        raise RefusalError(400, "'onlyCertainMatches' needs a valueBoolean.")
    if "count" in named and (type(count) is not int or count < 1):
        raise RefusalError(400, "'count' needs a valueInteger from 1 up.")
    return named["resource"].get("resource"), only_certain or asked.only_certain_matches, count or asked.count
