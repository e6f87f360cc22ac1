"""Tells a record that updates a stored one from a stranger's that only has the same id."""

import numpy as np

from fastid.model.learned import Learned
from fastid.store.registry import Registry
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

_ALIKE = "SAME SLIP NEIGHBOURS_SWAPPED NICKNAME SHORTENED WORDS_WITHIN WORDS_ALIKE SOUNDS_SAME MOVED"
_ALIKE += " DAY_MONTH_SWAPPED PARTS_AGREE START_OF_YEAR YEAR_SLIP"
_UNLIKE = "DIFFERENT FAINT NEAR OTHER_INITIAL SAME_YEAR SAME_BIRTHDAY OTHER_GENERATION OTHER_BIRTH_ORDER"
_VOTES = np.array([(each.name in _ALIKE.split()) - (each.name in _UNLIKE.split()) for each in Outcome])


def are_strangers(learned: Learned, registry: Registry, ours: Records, theirs: Records) -> np.ndarray:
    """Row by row: whether more of the fields that say who someone is differ than agree.

    The other fields settle a tie. The model's odds are not asked: they are made for records that nothing else
    connects, so they would doubt whoever moves and marries, or is admitted with no name.
    """
    rows, fields = np.arange(len(ours)), learned.fields
    counts = registry.count(ours, words=True), registry.count(theirs, words=True)
    votes = _VOTES[learned.describer.describe(ours, rows, theirs, rows, *counts, 1.0)[0]]
    own = np.array([not field.derived for field in fields])
    who = own & [field.role.lasts or (field.role.names and field.role.single) for field in fields]
    who = who if who.any() else own
    lead, rest = votes[:, who].sum(axis=1), votes[:, own & ~who].sum(axis=1)
    return (lead < 0) | ((lead == 0) & votes[:, who].any(axis=1) & (rest < 0))
