"""The search and its distance in plain Python, written from their definitions. Slow, and plainly right.

A record is a list of cleaned values as bytes: its fields, then its id, then its entity.
"""

import math
import re
import struct
from collections import Counter
from functools import cache
from itertools import pairwise

from fastid_ext.compare import CODES, DATES, NUMBERS, POINTS, SOUNDS, TEXTS, VECTORS, WORDS, Level

TOP, TRANSPOSED, MISSING = int(Level.TOP), int(Level.TRANSPOSED), int(Level.MISSING)
BY_EDITS = (TEXTS, CODES)


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def neighbours_swapped(a, b):
    """Whether swapping two neighbours, and nothing else, makes one of the other."""
    swaps = (a[:i] + a[i + 1 : i + 2] + a[i : i + 1] + a[i + 2 :] for i in range(len(a) - 1))
    return len(a) == len(b) and a != b and b in swaps


def date_distance(a, b):
    """Of two dates as YYYYMMDD: the digits that differ, where swapping day and month costs one."""

    def differing(x):
        return sum(p != q for p, q in zip(x, b, strict=True))

    return min(differing(a), 1 + differing(a[:4] + a[6:] + a[4:6]))


def vector(value):
    return struct.unpack(f"<{len(value) // 4}f", value)


def point_level(a, b):
    """log2(1 + hundreds of metres), drawn straight between the powers of two."""
    chord_m = math.sqrt(sum((int(x) - int(y)) ** 2 for x, y in zip(a.split(), b.split(), strict=True)))
    fraction, exponent = math.frexp(1 + chord_m / 100)
    return min(max(exponent - 2 + 2 * fraction, 1), TOP)


SPELLINGS = dict(
    rule.split(b"=")
    for rule in b"shch=s tsch=C dzh=j sch=s chr=kr tch=C dj=j zh=j sh=s sz=s ch=C cz=C ph=f th=t kh=h "
    b"gh=g dh=d ck=k ts=s tz=s ee=i oo=u ou=u ce=se ci=si cy=si x=ks c=k q=k z=s w=v y=i".split()
)


def bit_of(series, before, after):
    state = 5
    for item in (series << 16 | before << 8 | after, 0):
        state = (state ^ item) * 0x9E3779B97F4A7C15 % 2**64
        state ^= state >> 29
    return (state >> 32) * 496 >> 32


def sounds_of(text):
    sounds = re.sub(b"|".join(SPELLINGS), lambda found: SPELLINGS[found[0]], text)
    return re.sub(rb"(.)\1+", rb"\1", sounds)[:126]


def sound_bits(name):
    """A bit for each pair of neighbouring sounds, and for each pair of neighbouring consonants."""
    sounds = sounds_of(name) + b" "
    consonants = sounds.translate(bytes.maketrans(b"Cjgdpfl", b"ssktbbr"), b"aeiouhv")
    series = b" " + sounds, re.sub(rb"(.)\1+", rb"\1", b" " + consonants)
    return {bit_of(at, *pair) for at, each in enumerate(series) for pair in pairwise(each)}


def sound_level(a, b):
    ours, theirs = sound_bits(a), sound_bits(b)
    return TOP * max(1 - len(ours & theirs) / math.sqrt(len(ours) * len(theirs)), 0)


def weighed_words(value):
    """The first 32, each as its mark, its letters and its weight."""
    found = [
        re.fullmatch(rb"([!-/](?=.[A-P]|.[^A-P]|.$))?(.+?)([A-P])?", word).groups()
        for word in value.split()[:32]
    ]
    return [(mark, text, weight[0] - 64 if weight else 16) for mark, text, weight in found]


@cache
def bag_of(value):
    """The mass of each word's sound and of each of its trigrams, and of the initials as a word."""
    bag, words = Counter(), [word for word in weighed_words(value) if word[0] != b"!"]
    for mark, text, weight in words:
        sounds = text if not mark and re.search(rb"[\0-9]", text) else sounds_of(text)
        mass = weight**2 * (min(len(text), 6) + 2) // 2
        trigrams = [(b" " + sounds + b" ")[at : at + 3] for at in range(len(sounds))][:20]
        each = (mass - mass // (2 if len(text) <= 4 else 4)) // len(trigrams)
        bag["word", sounds] += mass - each * len(trigrams)
        for trigram in trigrams:
            bag["trigram", trigram] += each
    if 3 <= len(initials := b"".join(text[:1] for _, text, weight in words if weight > 1)) <= 8:
        bag["word", sounds_of(initials)] += 200
    return bag or Counter({("word", value): 1})


def text_level(a, b):
    ours, theirs = bag_of(a), bag_of(b)
    return TOP * (1 - (ours & theirs).total() / math.sqrt(ours.total() * theirs.total()))


def values_of(comparison, cell):
    values = [cell] if comparison is VECTORS else cell.partition(b"\x1e")[0].split(b"\x1f")
    return [value for value in values if value][:8]


@cache
def level(comparison, a, b):
    """The least between a value of one cell and a value of the other."""
    levels = [
        value_level(comparison, x, y) for x in values_of(comparison, a) for y in values_of(comparison, b)
    ]
    return min(levels, key=lambda found: 1.5 if found == TRANSPOSED else found, default=MISSING)


def value_level(comparison, a, b):
    if a == b:
        return 0
    if comparison.transposes:
        return TRANSPOSED if neighbours_swapped(a, b) else min(edit_distance(a, b), TOP)
    if comparison is DATES:
        return date_distance(a, b)
    if comparison is NUMBERS:
        return min(max(abs(int(a.split(b":")[0]) - int(b.split(b":")[0])), 1), TOP)
    if comparison is VECTORS:
        return min(math.dist(vector(a), vector(b)), TOP)
    if comparison is SOUNDS:
        return sound_level(a, b)
    if comparison is WORDS:
        return text_level(a, b)
    if comparison is POINTS:
        return point_level(a, b)
    return 1


@cache
def words_of(cell):
    values = values_of(TEXTS, cell)
    words = [word for value in values for word in value.split(b" ") if len(word) >= 3 - (word == value)]
    return set(list(dict.fromkeys(words))[:16])


def field_distance(table, level):
    """The table's entry, or a straight line between two of them."""
    whole = int(level)
    if level == whole:
        return table[whole]
    return table[whole] + (level - whole) * (table[whole + 1] - table[whole])


def mahalanobis(parts, matrix):
    """Adds up in the kernels' order, so that the two agree on which distances are equal."""
    total = 0.0
    for part, row in zip(parts, matrix, strict=True):
        pull = 0.0
        for weight, other in zip(row, parts, strict=True):
            pull += weight * other
        total += part * pull
    return math.sqrt(total)


def distances(metric, query, records):
    """From `query` to each record.

    A part of a name is at most one level from any that has one of its words. The given and the family
    name may have a word of any part.
    """
    parts = metric.fields.name_parts
    comparisons = [field.comparison for field in metric.fields]
    tables, matrix = metric.tables.tolist(), metric.matrix.tolist()

    def distance(a, b):
        levels = list(map(level, comparisons, a, b))
        for at in (at for at, comparison in enumerate(comparisons) if comparison.by_words and levels[at]):
            lenders = [part for part in parts if part >= 0] if at in parts[::2] else [at]
            if any(words_of(a[lender]) & words_of(b[at]) for lender in lenders):
                levels[at] = 1
        return mahalanobis(list(map(field_distance, tables, levels)), matrix)

    return [distance(query, record) for record in records]


def people_in_order(query, records, distances, *, hide_self=False):
    """Each person's nearest record, as (distance, id), the nearest first."""
    people = {}
    for distance, key, entity in sorted((d, *r[-2:]) for d, r in zip(distances, records, strict=True)):
        if not (hide_self and (key == query[-2] or (entity and entity == query[-1]))):
            people.setdefault(entity or (key,), (distance, key))
    return list(people.values())


def candidates(people, k, radius, margin):
    """The first k people with D ≤ min(radius, the least D + margin)."""
    return [person for person in people[:k] if person[0] <= min(radius, people[0][0] + margin)]
