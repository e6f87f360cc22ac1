"""Describes the routes in OpenAPI 3.1, from the very types that check the requests."""

from collections.abc import Sequence
from typing import Any

import msgspec

from fastid.service.fhir.outcomes import MEDIA_TYPE as FHIR
from fastid.service.messages import Failure
from fastid.service.web import JSON, Access, Route
from fastid.version import __version__

_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}


def describe(routes: Sequence[Route]) -> dict[str, Any]:
    types = [Failure, *(kind for route in routes for kind in (route.takes, route.gives) if kind)]
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schema_of = dict(zip(types, schemas, strict=True))

    def content(kind: Any, media_type: str = JSON) -> dict[str, Any]:
        return {"content": {media_type.partition(";")[0]: {"schema": schema_of[kind]}}}

    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        failure = content(route.gives, route.media_type) if route.media_type == FHIR else content(Failure)
        operation: dict[str, Any] = {
            "operationId": route.answer.__name__,
            "summary": route.answer.__doc__,
            "security": [] if route.access == Access.OPEN else [{"token": []}],
            "parameters": [_ID] * ("{id}" in route.path) + _parameters(route.asks),
            "responses": {
                "200": {"description": "The answer.", **content(route.gives, route.media_type)},
                "4XX": {"description": "The request is refused, and nothing has changed.", **failure},
                "5XX": {"description": "The index is busy or damaged.", **failure},
            },
        }
        if route.access == Access.WRITE:
            operation["description"] = "Needs --writable, and a token that may write."
        if route.media_type == FHIR and route.access == Access.WRITE:
            operation["responses"]["201"] = operation["responses"]["200"] | {"description": "It is new."}
        if route.takes:
            operation["requestBody"] = {"required": True, **content(route.takes)}
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "fastid", "version": __version__, "summary": "Who in this registry is this?"},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameters(asks: Any) -> list[dict[str, Any]]:
    return [
        {
            "name": each.encode_name,
            "in": "query",
            "required": each.required,
            "schema": msgspec.json.schema(each.type),
        }
        for each in (msgspec.structs.fields(asks) if asks else ())
    ]
