"""Reads JSON Lines, or one JSON list of objects."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import warn
from fastid.tables.patients import flattened, is_fhir
from fastid.tables.typed import from_records


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise KeyError
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_int=str, strict=False)


def read_json(blocks: Iterator[bytes], name: str) -> Iterator[pa.Table]:
    first = next((block for block in blocks if block), b"")
    blocks = chain([first], blocks)
    if first.lstrip().startswith(b"["):
        items = _decode(whole := b"".join(blocks), 1, name)
        if not (items and is_fhir(items[0])):
            return from_records(items, name)
        texts = (json.dumps(each, ensure_ascii=False) for each in json.loads(whole, strict=False))
        return from_records(flattened(zip(items, texts, strict=True), name), name)
    lines = _records(blocks, name)
    lines = chain([start := next(lines)], lines)
    if is_fhir(start[0]):
        return from_records(flattened(((each, line.decode().strip()) for each, line in lines), name), name)
    return from_records((record for record, _ in lines), name)


def _records(blocks: Iterator[bytes], name: str) -> Iterator[tuple[dict[str, Any], bytes]]:
    n_records = 0
    for number, line in enumerate(chain.from_iterable(map(bytes.splitlines, blocks)), 1):
        if line and not line.isspace():
            record, n_records = _decode(line, number, name), n_records + 1
            if not isinstance(record, dict):
                raise InputError(f"Line {number:,} of {name} is not a JSON object. Write one object a line.")
            yield record, line
    if not n_records:
        raise InputError(f"There is nothing in {name}. It needs one JSON object a line.")
    if n_records == 1 and "resourceType" not in record and _holds_a_table(record):
        warn(f"Reading {name} as one record, but it seems to hold a whole table. Write one object a line.")


def _holds_a_table(record: dict[str, Any]) -> bool:
    """Whether the object wraps a list of records, or has a list or an object for each column."""
    values = record.values()
    if any(isinstance(value, list) and value and isinstance(value[0], dict) for value in values):
        return True
    return len(values) > 1 and all(isinstance(value, list | dict) for value in values)


def _decode(text: bytes, line: int, name: str) -> Any:
    try:
        return _DECODER.decode(text.decode())
    except json.JSONDecodeError as error:
        fault = f"is not valid JSON at character {error.colno:,}. Write one object a line"
        line += error.lineno - 1
    except KeyError:
        fault = "starts a value in which an object has the same key twice. Keep one"
    except RecursionError:
        fault = "is nested too deeply. Write one flat object a line"
    raise InputError(f"Line {line:,} of {name} {fault}.")
