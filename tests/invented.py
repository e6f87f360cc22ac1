"""Random metrics and cleaned records, crowded with the near misses and ties that a search finds hard."""

import struct
from dataclasses import replace

import numpy as np

from fastid.fields.kinds import KINDS
from fastid.fields.names.kind import FullNameField
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.profiles.person import with_roles
from fastid.sample import make_sample
from fastid.search.metric import Metric, bases
from fastid.search.prototypes import retriever_for
from fastid.store.registry import Registry
from fastid.tables import write_table
from fastid_ext.text.records import Records

NAME_KINDS = {"name": KINDS["name"], "whole": FullNameField}
ALPHABETS = [b"ab", b"abcde", b"0123456789", b"aeinorst 09", bytes(range(ord("a"), ord("z") + 1))]


def schema_of(fields):
    fields = list(fields)
    return Schema(with_roles(fields)[: len(fields)])


def fields_of(kinds):
    """The names are the given, the family and the middle one, and then others."""
    roles = iter([Role.GIVEN_NAME, Role.FAMILY_NAME, Role.MIDDLE_NAME])
    fields = [(KINDS | NAME_KINDS)[kind](f"{kind}{at}") for at, kind in enumerate(kinds)]
    return Schema(
        replace(field, role=next(roles, Role.OTHER_NAME)) if kind == "name" else field
        for field, kind in zip(fields, kinds, strict=True)
    )


def random_metric(rng, kinds, *, provable):
    fields, numbers = fields_of(kinds), np.random.default_rng(rng.getrandbits(32))
    tables = []
    for field in fields:
        shapes = bases(field.comparison, provable=provable)
        weights = numbers.random(len(shapes)) * (numbers.random(len(shapes)) < 0.3)
        weights[rng.randrange(len(shapes))] = 1
        tables.append((weights[:, None] * shapes).sum(axis=0) / weights.sum())
    shape = rng.choice(["alike", "diagonal", "sparse", "dense"])
    if shape == "alike":  # The tangent bound is then the distance itself, with no room for rounding.
        factor = np.ones((len(fields), 1))
    elif shape == "diagonal":
        factor = np.diag(numbers.random(len(fields)))
    else:
        factor = numbers.random((len(fields), 3))
        factor *= numbers.random(factor.shape) < (0.5 if shape == "sparse" else 1)
    return Metric(fields, np.array(tables), factor @ factor.T * rng.choice([1e-4, 1, 1, 1e4]))


def number(bin_number, rng):
    return b"%d:%d.%d" % (bin_number, bin_number, rng.choice([0, 0, 0, 5]))


def moved(rng, point, most_m):
    return b" ".join(b"%d" % (int(axis) + rng.randint(-most_m, most_m)) for axis in point.split())


def value(rng, kind, alphabet):
    if kind == "date":
        digits = b"%d%02d%02d" % (rng.randrange(1940, 2020), rng.randint(1, 12), rng.randint(1, 28))
        return rng.choices([digits, digits[:4] + b"????", b"????" + digits[4:]], [20, 1, 1])[0]
    if kind == "number":
        return number(rng.randint(-40, 80) * rng.choices([1, 10**15], [30, 1])[0], rng)
    if kind == "vector":  # Quarters add up exactly in any order.
        return struct.pack("<11f", *(rng.randint(-14, 14) / 4 for _ in range(11)))
    if kind == "point":
        return moved(rng, b"4000000 -1000000 4800000", rng.choice([300, 5000, 3_000_000]))
    if kind == "category":
        return b"%d" % rng.randrange(len(alphabet))
    if kind in ("words", "organisation"):
        words = [
            value(rng, "text", alphabet)[:9].replace(b" ", b"x")
            for _ in range(rng.choice([1, 2, 2, 3, 5, 40]))
        ]
        return b" ".join(
            rng.choice([b"", b"", b"", b"!", b"#"]) + word + rng.choice([b"A", b"F", b"P", b"P"])
            for word in words
        )
    if kind in NAME_KINDS and rng.random() < 0.5:
        return b" ".join(value(rng, "text", alphabet)[: rng.randint(1, 5)] for _ in range(rng.randint(2, 3)))
    lengths = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 17, 33, 70]
    return bytes(
        rng.choices(alphabet, k=rng.choices(lengths, [4, 4, 8, 9, 9, 9, 9, 9, 9, 4, 2, 0.5, 0.2])[0])
    )


def slipped(rng, kind, original, alphabet):
    """`original` with one mistake, of any shape that its kind knows."""
    if not original or kind == "category":
        return value(rng, kind, alphabet)
    if kind == "number":
        return number(int(original.split(b":")[0]) + rng.randint(-1, 1), rng)
    if kind == "vector":
        return struct.pack("<11f", *(x + rng.randint(-1, 1) / 4 for x in struct.unpack("<11f", original)))
    if kind == "point":
        return moved(rng, original, rng.choice([30, 200, 1500]))
    if kind in ("words", "organisation") and rng.random() < 0.5:
        words = original.split() + value(rng, kind, alphabet).split()[:1]
        return b" ".join(rng.sample(words, max(len(words) - rng.randint(0, 2), 1)))
    at = rng.randrange(len(original))
    head = original[:at]
    rest = original[at:]
    wrong = bytes([rng.choice(b"0123456789" if kind == "date" else alphabet)])
    mistakes = [head + wrong + rest[1:], head + rest[1:2] + rest[:1] + rest[2:]]
    if kind == "date":
        return rng.choice([*mistakes, original[:4] + original[6:] + original[4:6]])
    return rng.choice([*mistakes, head + wrong + rest, head + rest[1:], original + wrong])


def cluster(rng, kind, size):
    """Values of one kind, most of them a few mistakes from another."""
    alphabet = rng.choice(ALPHABETS)
    values = [value(rng, kind, alphabet)]
    while len(values) < size:
        fresh = rng.random() < 0.25
        values.append(
            value(rng, kind, alphabet) if fresh else slipped(rng, kind, rng.choice(values), alphabet)
        )
    return values


def damaged(rng, kinds, record, rate):
    """A copy of the record's fields, with mistakes, gaps and sometimes its names swapped."""
    copy = list(record[: len(kinds)])
    for at, kind in enumerate(kinds):
        while rng.random() < rate:
            copy[at] = b"" if rng.random() < 0.15 else slipped(rng, kind, copy[at], b"abe01")
    names = [at for at, kind in enumerate(kinds) if kind == "name"]
    if len(names) > 1 and rng.random() < 0.2:
        copy[names[0]], copy[names[1]] = copy[names[1]], copy[names[0]]
    if len(names) > 1 and rng.random() < 0.3:
        source, target = rng.sample(names, 2)
        copy[target] = (copy[target] + b" " + copy[source]).strip()
    return copy


def people(rng, kinds, count, *, variety):
    """Records with ids, in no order. Some are near copies of others, and some share an entity."""
    pools = {kind: cluster(rng, kind, variety) for kind in dict.fromkeys(kinds)}
    records = []
    for key in rng.sample(range(3 * count), count):
        if records and rng.random() < 0.4:
            other = rng.choice(records)
            fields, entity = damaged(rng, kinds, other, rng.choice([0, 0.2, 0.4])), other[-1]
        else:
            fields = [b"" if rng.random() < 0.05 else rng.choice(pools[kind]) for kind in kinds]
            entity = b"%d" % rng.randrange(count)
        records.append([*fields, b"%d" % key, entity if rng.random() < 0.6 else b""])
    return records


def with_several(rng, kinds, records):
    """The records, with some cells that hold another's value too, or marks, or marks alone."""
    changed = [list(record) for record in records]
    for record in changed:
        for at in (at for at, kind in enumerate(kinds) if kind != "vector" and rng.random() < 0.2):
            others = [other[at] for other in rng.choices(records, k=rng.choice([0, 1, 1, 2, 9]))]
            record[at] = b"\x1f".join(filter(None, [record[at], *others])) + rng.choice([b"", b"\x1eab"])
    return changed


def packed(records, width):
    return Records.from_cells([cell for record in records for cell in record], width)


def retriever_of(metric, segments, engine="auto"):
    return retriever_for(metric, Registry(metric.fields, segments), engine)


def write_sample(folder, **sizes):
    """Write the tables of `make_sample` to CSV files in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in make_sample(**sizes).items():
        write_table(table, folder / f"{name}.csv")
