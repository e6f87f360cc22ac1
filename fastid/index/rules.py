"""Reads the rules as a user gives them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from fastid.errors import InputError
from fastid.fields.schema import Schema
from fastid.store.ledger import Rules
from fastid.tables.columns import find_column, listed

Names = str | Iterable[str] | None
Orders = str | Iterable[str] | Iterable[Iterable[str]] | None


class RuleOptions(NamedTuple):
    """The rules as the user gave them."""

    must_agree: Names = None
    one_per: Names = None
    in_order: Orders = None

    def frozen(self) -> "RuleOptions":
        """Fit to be a key."""
        must_agree, one_per = (each if each is None else tuple(_listed(each)) for each in self[:2])
        return RuleOptions(must_agree, one_per, self.in_order and tuple(map(tuple, _orders(self.in_order))))

    def added_to(self, rules: Rules, fields: Schema, columns: Sequence[str]) -> Rules:
        """An empty list or name drops the rules of its kind."""

        def known(name: str) -> str:
            found = find_column(fields.names, name) or find_column(columns, name)
            if found is None:
                raise InputError(
                    f"A rule names {name!r}, but the columns are {listed(list(columns))}. Correct it, or "
                    "give the rule with the first table that has this column."
                )
            return found

        def added(old: tuple[Any, ...], asked: Any, read: Callable[[Any], Iterable[Any]]) -> tuple[Any, ...]:
            new = [] if asked in (None, "", ("",), [""]) else list(read(asked))
            return tuple(dict.fromkeys([*old, *new])) if new or asked is None else ()

        return Rules(
            added(rules.must_agree, self.must_agree, lambda names: map(known, _listed(names))),
            added(rules.one_per, self.one_per, _listed),
            added(
                rules.in_order, self.in_order, lambda given: (tuple(map(known, o)) for o in _orders(given))
            ),
        )


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _orders(given: str | Iterable[str] | Iterable[Iterable[str]]) -> list[list[str]]:
    """From "a,b", ("a", "b"), or a list of either."""
    items: list[Any] = [given] if isinstance(given, str) else list(given)
    if items and all(isinstance(item, str) and "," not in item for item in items):
        items = [list(map(str, items))]
    orders = [
        [name.strip() for name in (item.split(",") if isinstance(item, str) else item)] for item in items
    ]
    if any(len(order) < 2 for order in orders):
        raise InputError(
            "An order needs two columns or more, the earliest first, as in birth_date,death_date."
        )
    return orders
