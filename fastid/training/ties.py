"""What fastid knows before it sees a table: who resembles an entity, in which fields, and how often.

Under a tie, each field of a pair either shows one true value twice, with whatever mistakes, or two values
that are as unrelated as strangers'.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastid.fields.roles import Role, SharedBy


class Tie(NamedTuple):
    """`n_others` is how many such others a record has, until the table shows it."""

    n_others: float
    shares: Mapping[SharedBy, float]  # the chance of one true value, by who shares a field's role
    unknown: float  # and where the role is not known
    names: float = 0.0  # the chance that a name is alike in any way
    family: float | None = None  # the chance of one family name, if it is not that of a household's values
    is_close: bool = False  # whether a record has few such others, however large the table


def _tie(n_others: float, household: float, place: float, work: float, own: float, unknown: float) -> Tie:
    sharers = SharedBy.HOUSEHOLD, SharedBy.LOCALS, SharedBy.WORKPLACE, SharedBy.NOBODY
    shares = dict(zip(sharers, (household, place, work, own), strict=True))
    return Tie(n_others, shares, unknown, is_close=household > 0.1)


# An entity's own records. What names it or lasts is the same in both ties, but for mistakes.
STAYED = _tie(0.2, 0.95, 0.98, 0.9, 0.9, 0.6)
MOVED = _tie(0.05, 0.2, 0.4, 0.5, 0.7, 0.4)
# Other entities. None shares a birth, and how far they share the rest is learned.
RELATIVES = _tie(0.5, 0.3, 0.3, 0.1, 0.01, 0.3)._replace(family=0.85)  # who live apart
GROUPS = (
    _tie(1.0, 0.85, 0.95, 0.1, 0.02, 0.6),  # a household
    RELATIVES,
    _tie(0.5, 0.05, 0.95, 0.05, 0.005, 0.3),  # neighbours
    _tie(1.0, 0.01, 0.3, 0.9, 0.01, 0.7),  # colleagues, or whatever group shares the unknown columns
    _tie(5.0, 0.001, 0.8, 0.01, 0.001, 0.3),  # locals
    # Namesakes beyond what chance gives, as the parts of a name go together. One sort cannot fit them all.
    _tie(0.01, 0.0, 0.01, 0.0, 0.0, 0.01)._replace(names=0.9),
    _tie(0.01, 0.0, 0.01, 0.0, 0.0, 0.01)._replace(names=0.5),
)


def sharing(tie: Tie, roles: Sequence[Role]) -> np.ndarray:
    own = {Role.NONE: tie.unknown, Role.FAMILY_NAME: tie.family}
    return np.array([own.get(role) or tie.shares.get(role.shared_by, 0) for role in roles])


def is_own(role: Role) -> bool:
    """Whether an entity takes it along when it moves."""
    return role.names or role.single or role.lasts
