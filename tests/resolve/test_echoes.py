"""What other records repeat is no mistake."""

import numpy as np
import pytest

from fastid.resolve.echoes import heeding_echoes, hints_from_echoes
from fastid_ext.compare import Outcome


def named(snapshot, names):
    """Records that differ in nothing but these given names."""
    fields = snapshot.learned.fields
    records, at = snapshot.registry.sample(1, np.random.default_rng(0)), fields.names.index("first_name")
    columns = [records.column(column) * len(names) for column in range(records.width)]
    columns[at] = [fields[at].read(name) for name in names]
    return fields.assembled(columns)


@pytest.mark.parametrize(
    ("ours", "theirs", "is_lowered"),
    [
        (["Nola", "Nola", "Nolla"], ["Arlene", "Arlene"], True),
        (["Nola", "Nola"], ["Arlene"], False),
        (["Nola", "Nola"], ["Arlene", "Mabel"], False),
        (["Nola", "Nola"], ["", ""], False),
        (["William", "William"], ["Bill", "Bill"], False),
        (["Nola", "Nola"], ["N", "N"], False),
    ],
)
def test_only_cores_that_each_repeat_an_unlike_name_are_set_apart(snapshot, ours, theirs, is_lowered):
    cores = np.repeat([0, len(ours)], [len(ours), len(theirs)])
    left, right = np.triu_indices(len(cores), 1)
    records = named(snapshot, ours + theirs)
    scores = heeding_echoes(lambda a, b: np.full(len(a), 3.0), snapshot.learned, records, cores)
    assert (scores(left, right) < 3).tolist() == ((cores[left] != cores[right]) & is_lowered).tolist()


def test_a_name_that_is_repeated_on_both_sides_hints_at_a_twin_and_a_lone_one_at_a_mistake(snapshot):
    probes, fields = np.array([0, 0, 0, 1, 1]), snapshot.learned.fields
    sides = named(snapshot, ["Nola"] * 5 + ["Nola", "Arlene", "Arlene", "Nola", "Mabel"])
    outcomes = np.full((5, len(fields)), Outcome.SAME, np.uint8)
    outcomes[[1, 2, 4], fields.names.index("first_name")] = Outcome.DIFFERENT
    assert np.sign(hints_from_echoes(fields, probes, sides, outcomes, 2)).tolist() == [0, -1, -1, 0, 1]
