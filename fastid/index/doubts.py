"""Warns when an index is unlike the registry on which its model's error rates were measured."""

from weakref import WeakSet

from fastid.events import warn
from fastid.score.learned import Learned
from fastid.store.snapshot import Snapshot

_MOST_GROWTH = 20

_warned: WeakSet[Learned] = WeakSet()


def warn_once_if_unfit(snapshot: Snapshot[Learned]) -> None:
    learned = snapshot.learned
    if snapshot.registry.n_records > _MOST_GROWTH * learned.calibration.n_records and learned not in _warned:
        _warned.add(learned)
        warn(
            f"The index has outgrown its model, which was learned on {learned.calibration.n_records:,} "
            "records, so its error rates cannot be trusted. Run retrain."
        )
