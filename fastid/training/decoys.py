"""Tries a model that had no labels on records whose answer is known without any."""

from dataclasses import replace

import numpy as np

from fastid.fields.records import ID
from fastid.model.scorer import Scorer
from fastid.training.copies import altered
from fastid.training.pairs import LabelledPairs
from fastid.training.trainer import Trainer

_TRIALS = 1000
_MOST_FAILED = 0.5
# Of the members, as many may have a value that shares nothing with their record's. Of the aliases on a list
# of sanctions, one in seven does.
_MOST_UNRELATED = 0.25


def is_believable(trainer: Trainer, scorer: Scorer, pairs: LabelledPairs) -> bool:
    """Whether it joins exact copies, and keeps invented members of their households out."""
    copies = replace(pairs, queries=pairs.own).first(_TRIALS)
    failures = [scorer.log_odds(trainer.describe(copies.queries, copies.own)) < 0]
    if trainer.look_alikes and any(trainer.fields.is_name):  # A site may well have two names at one address.
        failures.append(scorer.log_odds(trainer.kin(copies, _TRIALS, trainer.look_alikes)) > 0)
    return all(each.sum() <= _MOST_FAILED * len(each) for each in failures)


def unseen_misses(trainer: Trainer, scorer: Scorer, pairs: LabelledPairs) -> float:
    """At most, the share of members who look like strangers as one value is unrelated, as an alias is.

    No pair that was found is such a member, so no rate that rests on them counts these.
    """
    pairs, fields, rng = pairs.first(_TRIALS), trainer.fields, trainer.rng
    donors = trainer.strangers.take(rng.integers(len(trainer.strangers), size=len(pairs)))
    filled = pairs.queries.sizes()[:, :ID] > 0
    lost = np.argmax(rng.random(filled.shape) * filled * [not field.derived for field in fields], axis=1)
    columns = {
        at: np.where(
            lost == at, *(np.array(side.column(at), object) for side in (donors, pairs.queries))
        ).tolist()
        for at in range(len(fields))
    }
    evidence = trainer.describe(altered(pairs.queries, fields, columns), pairs.own)
    return _MOST_UNRELATED * float((scorer.log_odds(evidence) < 0).mean())
