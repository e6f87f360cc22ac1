"""What may be dialled before a national number: a country's code that lost its plus, or a trunk prefix."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TypeAlias

Prefixes: TypeAlias = tuple[tuple[str, tuple[int, ...]], ...]  # each with the lengths of what may follow

_MOST_TRIED = 50


@cache
def all_prefixes() -> Prefixes:
    return prefixes_of(list(_plans()))


def prefixes_of(countries: Sequence[int]) -> Prefixes:
    """The shortest first. Zeros are left out, as no number keeps those that it starts with."""
    found: dict[str, set[int]] = {}
    for country in countries:
        trunk, lengths = _plans()[country]
        for prefix in {str(country), trunk.lstrip("0")} - {""}:
            found.setdefault(prefix, set()).update(lengths)
    return tuple((prefix, tuple(sorted(found[prefix]))) for prefix in sorted(found, key=int))


def countries_in(numbers: Sequence[str]) -> list[int]:
    """Those that the numbers name. If most are valid once they are given a plus, all have lost theirs."""
    from phonenumbers import NumberParseException, is_valid_number, parse

    def is_valid(number: str) -> bool:
        with suppress(NumberParseException):
            return is_valid_number(parse("+" + number))
        return False

    tried = numbers[:: len(numbers) // _MOST_TRIED + 1]
    plus = r"\W*\+\W*" if sum(map(is_valid, tried)) <= 0.8 * len(tried) else r"\W*"
    starts = {found[1] for number in numbers if (found := re.match(plus + r"([1-9]\d{0,2})", number))}
    return sorted({int(start[:size]) for start in starts for size in (1, 2, 3)} & _plans().keys())


@cache
def _plans() -> dict[int, tuple[str, set[int]]]:
    """By calling code: the trunk prefix, and the lengths of the national numbers."""
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, PhoneMetadata

    plans: dict[int, tuple[str, set[int]]] = {}
    for code, regions in COUNTRY_CODE_TO_REGION_CODE.items():
        for region in regions:
            plan = PhoneMetadata.metadata_for_region_or_calling_code(code, region)
            assert plan is not None and plan.general_desc is not None
            plans.setdefault(code, (plan.national_prefix or "", set()))[1].update(
                plan.general_desc.possible_length
            )
    return plans
