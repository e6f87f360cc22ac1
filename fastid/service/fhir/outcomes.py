"""The one format that FHIR is spoken in here, and how a failure is told in it."""

from typing import Any

from fastid.service.web import RefusalError

BASE = "/fhir"
MEDIA_TYPE = "application/fhir+json"

_CODES = {401: "login", 403: "forbidden", 404: "not-found", 405: "not-supported", 406: "not-supported"}
_CODES |= {408: "timeout", 409: "conflict", 412: "multiple-matches", 413: "too-long", 415: "not-supported"}
_CODES |= {500: "exception", 503: "transient"}

Resource = dict[str, Any]


class UnknownSystemError(RefusalError):
    """No record has an identifier of that system."""


def failure(refusal: RefusalError) -> Resource:
    code = (
        "code-invalid" if isinstance(refusal, UnknownSystemError) else _CODES.get(refusal.status, "invalid")
    )
    return outcome("error", code, str(refusal))


def outcome(severity: str, code: str, text: str) -> Resource:
    return {
        "resourceType": "OperationOutcome",
        "issue": [{"severity": severity, "code": code, "diagnostics": text}],
    }


def check_format(asked: str | None, accepted: bytes) -> None:
    """The parameter _format overrides the header Accept."""
    wanted = (asked or accepted.decode("latin-1") or "json").lower()
    if "json" not in wanted and "/*" not in wanted:
        raise RefusalError(406, f"This service speaks only JSON. Ask for {MEDIA_TYPE}.")
