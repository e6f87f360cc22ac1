"""Asks an index everything that a release's fixture records. The recording and the tests both use it."""

import fastid

MODEL_ATTRIBUTES = ("fields", "k", "radius", "margin", "labelled", "recall")


def only(options, *names):
    return {name: options[name] for name in names if name in options}


def rounded(distance):
    return None if distance is None else round(distance, 7)


def chance(probability):
    """With enough digits to tell two near certainties apart."""
    return round(probability, 7 if 1e-4 < probability < 1 - 1e-4 else 12)


def answer(id, candidate_id, probability, distance, status):
    return [id, candidate_id, chance(probability), rounded(distance), status]


def identified(index, record, options, engine):
    found = index.identify(record, engine=engine, **options)
    best = answer(found.id, found.candidate_id, found.probability, found.distance, found.status)
    return [best, [[c.id, rounded(c.distance), chance(c.probability)] for c in found.candidates]]


def matched(index, records, options, engine):
    results = index.match(records, engine=engine, **options)
    columns = ["registry_id", "candidate_id", "probability", "distance", "status"]
    return [answer(*row.values()) for row in results.select(columns).to_pylist()]


def nearest(index, record, options, engine):
    found = index.neighbors(record, k=2, engine=engine, **only(options, "mapping", "date_order"))
    return [[near.id, rounded(near.distance)] for near in found]


def observe(index, tables, engine="auto"):
    """The model's attributes, the records, and the answers to each table of queries."""
    seen = {
        "model": {name: getattr(index.model, name) for name in MODEL_ATTRIBUTES},
        "size": len(index),
        "records": index.export().to_pydict(),
        "answers": {},
    }
    for title, (records, options) in tables.items():
        seen["answers"][title] = {
            "identify": [identified(index, record, options, engine) for record in records],
            "match": matched(index, records, options, engine),
            "neighbors": [nearest(index, record, options, engine) for record in records],
        }
    return seen


def rebuilt(index, model, reading, path=None):
    """A new index of the exported records, under a saved model."""
    return fastid.Index.build(index.export(), model=model, path=path, **reading)


def change(index, changes):
    """Makes each call, and returns what they returned."""
    return [getattr(index, method)(argument, **options) for method, argument, options in changes]
