"""Warns where a model's error rates cannot be trusted in a registry, whatever the queries."""

import math
from dataclasses import replace
from weakref import WeakKeyDictionary

from fastid.events import warn
from fastid.model.calibration import ErrorRates
from fastid.model.decision import Judge
from fastid.model.learned import Learned
from fastid.model.population import survey
from fastid.profiles.known import profile_of
from fastid.store.registry import Registry
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import listed

RETRAIN = "Run retrain on the index, with labels or some queries, or train a model on this registry."
UNCHECKED = (
    "Without labels, the expected error rates cannot be trusted here: with so little to compare, a member "
    "whose record differs looks like a stranger, and is not counted as missed. Labelled records (--train) "
    "would show the true rates."
)

_WEAK_F1 = 0.9
_MOST_GROWTH = 10
_LEAST_RECORDS = 500  # Fewer say little of how common values are, and crowd nobody.
_MOST_COMMONER = 3.0
_HOUSEHOLD = 8  # records
_MOST_EMPTIER = 0.3
_SIZE_STEP = 0.1  # The registry is looked at again when its size has changed by this share.

_MOST_TOPICS = 1000  # A service's callers may send ever new keys.

_found: WeakKeyDictionary[Learned, tuple[int, dict[str, str]]] = WeakKeyDictionary()
_said: WeakKeyDictionary[Learned, set[str]] = WeakKeyDictionary()


def warn_if_weak(learned: Learned, n_records: int) -> None:
    """Of a model that has just been learned."""
    warn_if_too_little(learned, n_records, joining=False)
    if needs_labels(learned, n_records):
        warn(UNCHECKED)


def warn_if_too_little(learned: Learned, n_records: int, *, joining: bool = True) -> None:
    best, profile = _best_rates(learned, n_records), profile_of(learned.fields)
    start, roles = (
        f"These fields cannot tell {profile.plural} apart",
        {field.role for field in learned.fields},
    )
    wanted = [column for column, role in profile.helpful if role not in roles][:2]
    remedy = f"A column with {' or '.join(wanted)} would help." if wanted else "Fuller columns would help."
    if joining and learned.guesses:
        warn(f"{start}, so no records are joined. {remedy} So would labelled records (--train).")
    elif best.f1 < _WEAK_F1:
        warn(
            f"{start} well: expect to miss {best.frr:.0%} of the members and to accept {best.far:.0%} of the "
            f"strangers. {remedy}"
        )


def needs_labels(learned: Learned, n_records: int) -> bool:
    # A name is one piece of evidence however many fields it fills: an alias or another script spoils all.
    return not learned.labelled and (
        learned.fields.n_pieces < 2 or _best_rates(learned, n_records).f1 < _WEAK_F1
    )


def _best_rates(learned: Learned, n_records: int) -> ErrorRates:
    return Judge(replace(learned, max_far=None), n_records or learned.calibration.n_records).rates


def warn_once(learned: Learned, topic: str, text: str) -> None:
    """Once a model, however many lookups follow."""
    said = _said.setdefault(learned, set())
    if topic not in said and len(said) < _MOST_TOPICS:
        said.add(topic)
        warn(text)


def warn_once_if_unfit(snapshot: Snapshot[Learned]) -> None:
    for topic, text in unfit(snapshot).items():
        warn_once(snapshot.learned, topic, text)


def unfit(snapshot: Snapshot[Learned]) -> dict[str, str]:
    """Why the model's error rates may not hold in this registry, by topic."""
    learned, registry = snapshot.learned, snapshot.registry
    step = int(math.log1p(registry.n_records) / _SIZE_STEP)
    known = _found.get(learned)
    if known is None or known[0] != step:
        known = _found[learned] = step, _look(learned, registry)
    return known[1]


def _look(learned: Learned, registry: Registry) -> dict[str, str]:
    n_learned, population = learned.calibration.n_records, learned.population
    # A model that had next to no records was learned on invented ones.
    if registry.n_records > (_MOST_GROWTH if n_learned > _LEAST_RECORDS else 3) * n_learned:
        size = f"{n_learned:,} records" if n_learned > _LEAST_RECORDS else "a few hundred records at most"
        return {
            "size": f"The index has outgrown its model, which was learned on {size}, so the expected error "
            f"rates cannot be trusted. {RETRAIN}"
        }
    if population is None or registry.n_records < _LEAST_RECORDS:
        return {}
    agreeing, stored = survey(registry)
    # A household shares its values however small the registry is.
    commoner = agreeing > _MOST_COMMONER * population.agreeing + _HOUSEHOLD / min(
        registry.n_records, n_learned
    )
    signs = [
        f"{listed([name for name, flag in zip(learned.fields.names, flags, strict=True) if flag])} {sign}"
        for flags, sign in (
            (commoner, "far more often the same for two people"),
            (stored < population.stored - _MOST_EMPTIER, "far more often empty"),
        )
        if flags.any()
    ]
    if not signs:
        return {}
    return {
        "people": "This registry is unlike the people that the model was learned on, with "
        f"{', and '.join(signs)}. So the expected error rates cannot be trusted. {RETRAIN}"
    }
