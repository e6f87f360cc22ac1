"""What the tests of people share."""

from collections import Counter

from fastid.index.queue import waiting

ANN = {"first_name": "Annika", "last_name": "Vellacourt", "birth_date": "1971-04-19", "city": "Dunmere"}
BOB = {"first_name": "Robert", "last_name": "Okonedo", "birth_date": "1988-11-02", "city": "Harwick"}


def foreign(table):
    """With titles that say nothing, and other codes for the sexes."""
    codes = [{"F": "2", "M": "1"}.get(cell) for cell in table["sex"].to_pylist()]
    table = table.drop_columns("sex").append_column("c0", [codes])
    return table.rename_columns({"last_name": "c1", "birth_date": "c2", "postcode": "c3"})


def persons(index):
    """Each record's person."""
    table = index.export(people=True)
    return dict(zip(table["id"].to_pylist(), table["person_id"].to_pylist(), strict=True))


def groups(people):
    """The records of each person, whatever their ids."""
    return {frozenset(key for key in people if people[key] == person) for person in set(people.values())}


def queue(index, limit=500):
    """The ids of each pair that waits for a clerk."""
    return list(zip(*waiting(index._store, limit).ids, strict=True))


def pairwise_f1(clusters, entities):
    def n_pairs(groups):
        return sum(size * (size - 1) // 2 for size in Counter(groups).values())

    return 2 * n_pairs(zip(clusters, entities, strict=True)) / (n_pairs(clusters) + n_pairs(entities))
