"""Lets several columns feed one field: a second telephone, a house's number, or a name's suffix."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fastid.events import notice
from fastid.fields.address import AddressField
from fastid.fields.field import Field, Recipe
from fastid.fields.placeholders import says_nothing
from fastid.profiles.headings import meaning_of, read_title
from fastid.profiles.meaning import Meaning, Topic
from fastid.tables.columns import find_column, listed
from fastid.tables.lists import items_in, one_or_list

_PHONES = Topic.PHONE, Topic.MOBILE
_ENDING_IN_A_SUFFIX = Meaning(Topic.FAMILY), Meaning(Topic.FULL)


def with_feeders(fields: dict[str, Field], n_filled: Mapping[str, int]) -> dict[str, Field]:
    """The planned fields, less those whose columns feed another."""
    meanings = {name: meaning_of(field) for name, field in fields.items() if not field.declared}
    phones = [name for name, each in meanings.items() if each.topic in _PHONES and not each.whose]
    names = [name for name, each in meanings.items() if each in _ENDING_IN_A_SUFFIX]
    suffixes = [name for name, each in meanings.items() if each == Meaning(Topic.SUFFIX)]
    fields = dict(fields)
    for group in (sorted(phones, key=lambda name: -n_filled[name]), names[:1] and names[:1] + suffixes[:1]):
        if len(group) > 1:
            notice(f"Reading {listed(group)} as one field. To keep them apart, pass --field.")
            host = fields[group[0]]
            fields[host.name] = replace(host, columns=(*host.columns, *group[1:]))
            fields = {name: field for name, field in fields.items() if name not in group[1:]}
    return fields


def suffix_column(field: Field, titles: Sequence[str]) -> str | None:
    """The column whose cells belong at the end of this field's."""
    if meaning_of(field) not in _ENDING_IN_A_SUFFIX:
        return None
    return next(iter(_among(titles, field.columns[1:]) + _meaning(titles, Meaning(Topic.SUFFIX))), None)


def feeding_recipe(field: Field, titles: Sequence[str], alone: bool) -> Recipe | None:
    """`titles` are no other field's. `alone` says that no other field is of this kind."""
    own, (topic, whose) = _among(titles, [field.name]), meaning_of(field)
    if topic in _PHONES:
        # A column that stood beside the field's own in training, and was left out, stays out.
        others = _meaning(titles, *(Meaning(each, whose) for each in _PHONES)) if alone and not own else []
        columns = tuple(dict.fromkeys([*own, *_among(titles, field.columns), *others]))
        return Recipe(columns, _as_list) if len(columns) > 1 else None
    if isinstance(field, AddressField) and (house := _meaning(titles, Meaning(Topic.HOUSE, whose))):
        street = own or _meaning(titles, Meaning(Topic.STREET, whose))
        flat = _meaning(titles, Meaning(Topic.FLAT, whose))
        return Recipe((house[0], street[0], *flat[:1]), _as_address) if street else None
    own = own or _meaning(titles, Meaning(Topic.FAMILY))[: topic is Topic.FAMILY]
    return Recipe((own[0], suffix), with_suffix) if own and (suffix := suffix_column(field, titles)) else None


def with_suffix(name: str, suffix: str) -> str:
    return name if says_nothing(name) or says_nothing(suffix) or name.startswith("[") else f"{name} {suffix}"


def _among(titles: Sequence[str], names: Sequence[str]) -> list[str]:
    return [title for name in names if (title := find_column(titles, name))]


def _meaning(titles: Sequence[str], *meanings: Meaning) -> list[str]:
    return [title for title in titles if read_title(title) in meanings]


def _as_list(*cells: str) -> str:
    return one_or_list([item for cell in cells if not says_nothing(cell) for item in items_in(cell)])


def _as_address(house: str, street: str, flat: str = "") -> str:
    house = house.strip().removesuffix(".0")
    parts = ("" if house in street.split() else house), street, flat
    return " ".join(part for part in parts if not says_nothing(part))
