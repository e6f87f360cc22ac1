"""What the tests of people share."""

from collections import Counter

ANN = {"first_name": "Annika", "last_name": "Vellacourt", "birth_date": "1971-04-19", "city": "Dunmere"}
BOB = {"first_name": "Robert", "last_name": "Okonedo", "birth_date": "1988-11-02", "city": "Harwick"}


def persons(index):
    """Each record's person."""
    table = index.export(people=True)
    return dict(zip(table["id"].to_pylist(), table["person_id"].to_pylist(), strict=True))


def pairwise_f1(clusters, entities):
    def n_pairs(groups):
        return sum(size * (size - 1) // 2 for size in Counter(groups).values())

    return 2 * n_pairs(zip(clusters, entities, strict=True)) / (n_pairs(clusters) + n_pairs(entities))
