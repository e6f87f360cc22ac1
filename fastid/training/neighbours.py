"""Looks at who stands beside the registry's records: second records of them, or their relatives."""

from typing import NamedTuple

import numpy as np

from fastid.fields.records import ID
from fastid.fields.roles import NAME_ROLES, Role
from fastid.model.evidence import COMMON, Evidence
from fastid.model.searcher import Searcher
from fastid.model.weights import differs
from fastid.store.registry import Registry
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

PROBES = 1500

_OWN_ROLES = Role.GIVEN_NAME, Role.BIRTH, Role.IDENTIFIER, Role.CONTACT  # Relatives differ in one of these.
_BY_CHANCE = np.log(1e-4)


class Company(NamedTuple):
    """For each record: whether another seems to be of its person, and whether one is of a relative."""

    copied: np.ndarray
    related: np.ndarray


def log_look_alikes(evidence: Evidence, registry: Registry) -> np.ndarray:
    """The log of how many records would share each pair's equal values by chance."""
    size, own = np.log(registry.n_records + 1), [not field.derived for field in registry.fields]
    log_shares = evidence.measures[:, :, COMMON] - size
    return size + ((evidence.outcomes == Outcome.SAME) * own * log_shares).sum(axis=1)


def are_close(evidence: Evidence, registry: Registry) -> np.ndarray:
    """Which pairs agree on more than chance explains, as relatives do."""
    return log_look_alikes(evidence, registry) < _BY_CHANCE


def company_of(searcher: Searcher, records: Records, threads: int | None) -> Company:
    registry = searcher.retriever.registry
    telling, naming = map(registry.fields.having, (_OWN_ROLES, {*NAME_ROLES, Role.IDENTIFIER, Role.CONTACT}))

    def some(rows: slice) -> np.ndarray:
        probes = records.span(rows)
        answers = searcher.answer(probes, probes)
        close = are_close(answers.evidence, registry)
        unlike = differs(answers.evidence.outcomes[:, telling]).any(axis=1)
        # Categories hang together, so that without a name even strangers agree beyond chance.
        named = (answers.evidence.outcomes[:, naming] != Outcome.MISSING).any(axis=1)
        kinds = close & named & ~unlike & (answers.odds > 1), close & unlike
        return np.array([np.bincount(answers.candidates.query_rows, kind, len(probes)) > 0 for kind in kinds])

    return Company(*np.hstack(list(searcher.retriever.in_chunks(some, len(records), threads))))


def own_records(registry: Registry, count: int, rng: np.random.Generator) -> Records:
    """Up to `count` records, none of them a labelled person's or invented."""
    drawn = registry.sample(count, rng)
    return drawn.take(np.flatnonzero([key[:1] < b"\xfe" for key in drawn.column(ID)]))


def has_more_relatives(ours: Company, theirs: Company) -> bool:
    """By half as many again, and by more than luck."""
    shares = np.array([ours.related.mean(), theirs.related.mean()])
    luck = np.sqrt((shares * (1 - shares) / [len(ours.related), len(theirs.related)]).sum())
    return bool(shares[0] > 1.5 * shares[1] + 3 * luck + 0.01)
