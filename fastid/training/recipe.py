"""Chooses how to learn from whatever there is: labels, queries, or the registry alone."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from fastid.errors import InputError
from fastid.events import notice, warn
from fastid.fields.noise import invent
from fastid.fields.records import ID
from fastid.model.decision import Judge, Target, estimate_stranger_share
from fastid.model.learned import Learned
from fastid.model.scorer import DEFAULT_TREES
from fastid.model.searcher import Searcher
from fastid.search.budget import check_budget
from fastid.search.exact import Retriever
from fastid.search.metric import Metric
from fastid.search.prototypes import with_prototypes_if_they_pay
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.threads import one_blas_thread, thread_count
from fastid.training.budget import within_budget
from fastid.training.copies import with_rare_mistakes
from fastid.training.decoys import is_believable, unseen_misses
from fastid.training.grouping import Grouped, group
from fastid.training.idle import refuse_idle
from fastid.training.labels import split_labelled
from fastid.training.pairs import LabelledPairs
from fastid.training.trainer import MOST_QUERIES, Trainer
from fastid.training.unlabelled import Marks, find_copies, learn_unlabelled
from fastid_ext.text.records import Records

_LEAST_RECORDS = 300
_LEAST_LIVE_SHARE = 0.8
_FLOOD_SHARE, _LEAST_FLOOD = 0.05, 10
_OVERLAP_SHARE = 0.02
_SHARE_QUERIES = 3000
_SEEDS = 15_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    trees: int = DEFAULT_TREES
    stranger_share: float | None = None
    max_far: float | None = None
    budget: float | None = None
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        Target(max_far=self.max_far, stranger_share=self.stranger_share).check()
        check_budget(self.budget)
        thread_count(self.threads)
        if not all(isinstance(count, Integral) and count >= 0 for count in (self.trees, self.seed)):
            raise InputError(f"trees is {self.trees} and seed is {self.seed}. Pass whole numbers from 0 up.")


@one_blas_thread()
def learn(
    registry: Registry,
    labelled: Records | None,
    marks: Marks | None,
    queries: Records | None,
    settings: Settings,
    *,
    choosy: bool = False,
    least_labels: int = 150,
) -> Learned:
    """`labelled` records carry their entity. With `choosy`, it may raise IdleFieldsError."""
    rng, threads = np.random.default_rng(settings.seed), settings.threads

    def trainer_for(*segments: Segment) -> Trainer:
        metric, n_records = Metric.untrained(registry.fields), sum(segment.n_records for segment in segments)
        if n_records < _LEAST_RECORDS:
            invented = invent(metric.fields, _LEAST_RECORDS - n_records, settings.seed)
            segments = (*segments, Segment.build(metric.fields, invented))
        searched = registry.with_segments([with_prototypes_if_they_pay(part, metric) for part in segments])
        return Trainer(
            searched,
            trees=settings.trees,
            rng=rng,
            threads=threads,
            budget=settings.budget,
            n_invented=searched.n_records - n_records,
        )

    whole, registry = registry, _without_floods(registry)
    pairs, segments = None, registry.segments
    if labelled is not None:
        enrolled, pairs = split_labelled(labelled, registry, rng)
        guests = Segment.build(registry.fields, enrolled, threads=threads)
        segments = (*segments, guests)
    if sum(segment.n_records for segment in segments) < _LEAST_RECORDS:
        warn(
            f"With fewer than {_LEAST_RECORDS} people to learn from, the model rests partly on guesses, "
            "and so do its error rates. Train again once there are more."
        )
    trainer = trainer_for(*segments)
    enough = pairs is not None and len(pairs) >= least_labels
    if pairs is not None and len(enrolled) and registry.n_records:
        which, places = find_copies(trainer, enrolled.take(rng.permutation(len(enrolled))[:_SHARE_QUERIES]))
        copied = len(np.unique(which[places[:, 0] < len(registry.segments)]))
        if copied > _OVERLAP_SHARE * min(len(enrolled), _SHARE_QUERIES):
            others = _without_guests(
                registry, enrolled, pairs, trainer_for(guests) if enough else trainer, enough
            )
            trainer = trainer_for(*others.segments, guests)

    if pairs is not None and enough:
        if marks is not None:
            pairs = LabelledPairs.concatenate([marks.apply_to(trainer), pairs])
        if choosy:
            refuse_idle(trainer, pairs)
        outcomes = trainer.describe(pairs.queries, pairs.own).outcomes
        pairs = with_rare_mistakes(pairs, outcomes, registry.fields, rng)
        learned = trainer.finish(trainer.draft(pairs), pairs, labelled=True)
    else:
        _declare_unlabelled(pairs, marks, queries, least_labels)
        grouped, own = None, trainer.registry.segments[: len(registry.segments)]
        if (stored := registry.with_segments(own)).n_records and registry.fields.singles_out:
            grouped = group(trainer, stored, _SEEDS, queries.span(slice(MOST_QUERIES)) if queries else None)
            if grouped is not None and len(grouped.repeats):
                registry = _compacted(stored.without(grouped.repeats), threads)
                trainer = trainer_for(*registry.segments, *segments[len(own) :])
        learned = _checked(trainer, grouped, queries, pairs, marks, choosy=choosy)
    learned = replace(learned, max_far=settings.max_far)
    share = settings.stranger_share or _stranger_share(learned, registry, queries, rng, threads)
    learned = replace(learned, stranger_share=share or learned.stranger_share)
    served = whole.with_segments(whole.segments if whole.n_records else segments)
    return within_budget(learned, served, settings.budget)


def _checked(
    trainer: Trainer,
    grouped: Grouped | None,
    queries: Records | None,
    sure: LabelledPairs | None,
    marks: Marks | None,
    *,
    choosy: bool,
) -> Learned:
    """A model from no more labels than `sure` and `marks`, which has been tried on decoys."""
    draft, pairs = learn_unlabelled(trainer, grouped, queries, sure, marks, choosy=choosy)
    learned = trainer.finish(draft, pairs, labelled=False)
    if (grouped or queries) and not is_believable(trainer, learned.scorer, pairs):
        notice("What the records seemed to show failed a check, so fastid's own knowledge is used alone.")
        draft, pairs = learn_unlabelled(trainer, None, None, sure, marks)
        learned = trainer.finish(draft, pairs, labelled=False)
    population, unseen = learned.population, unseen_misses(trainer, learned.scorer, pairs)
    if grouped is not None and population is not None:
        population = replace(population, duplicated=grouped.odds / (1 + grouped.odds))
    return replace(learned, population=population, calibration=replace(learned.calibration, unseen=unseen))


def _compacted(registry: Registry, threads: int | None) -> Registry:
    """A search would still read the rows that were set aside."""
    return registry.with_segments(
        [
            Segment.build(registry.fields, part.take(part.live_rows()), threads=threads)
            if part.n_records < _LEAST_LIVE_SHARE * part.n_rows
            else part
            for part in registry.segments
            if part.n_records
        ]
    )


def _without_floods(registry: Registry) -> Registry:
    """A flood of copies of one record would make its values look common, and slow every search.

    Where no field singles anyone out, they may be so many look-alikes, but a few hundred show that.
    """
    segments, n_kept = list(registry.segments), 2 if registry.fields.singles_out else _LEAST_RECORDS
    for at, segment in enumerate(segments):
        codes, step = segment.arrays["codes"][:, :ID], segment.n_rows // 2000 + 1
        most = max(_FLOOD_SHARE * segment.n_rows, _LEAST_FLOOD)
        if step * np.unique(codes[::step], axis=0, return_counts=True)[1].max(initial=0) > most:
            live = segment.live_rows()
            _, kinds, sizes = np.unique(codes[live], axis=0, return_inverse=True, return_counts=True)
            order = np.argsort(kinds := kinds.ravel(), kind="stable")
            ranks = np.arange(len(order)) - np.searchsorted(kinds[order], kinds[order])
            kept = live[np.sort(order[(ranks < n_kept) | (sizes[kinds[order]] <= most)])]
            segments[at] = Segment.build(registry.fields, segment.take(kept))
    return registry.with_segments(segments)


def _without_guests(
    registry: Registry, enrolled: Records, pairs: LabelledPairs, trainer: Trainer, enough: bool
) -> Registry:
    """The registry less the labelled people, whose own records would pass for strangers."""
    notice("Some labelled people are in the registry too. Their records there are set aside while learning.")
    if not enough:
        _, places = find_copies(trainer, enrolled)
        return registry.without(places[places[:, 0] < len(registry.segments)])
    searcher = trainer.draft(pairs).searcher
    searcher = searcher._replace(retriever=Retriever(searcher.retriever.metric, registry))
    found, odds = searcher.odds(Records.concatenate([enrolled, pairs.queries]), trainer.threads)
    return registry.without(found.places[odds > 1])


def _declare_unlabelled(
    pairs: LabelledPairs | None, marks: Marks | None, queries: Records | None, least_labels: int
) -> None:
    source = "the registry and the queries" if queries is not None and len(queries) else "the records alone"
    if marks is not None:
        notice(f"Learning from {source}, held to the {len(marks.same):,} marked pairs.")
    elif pairs is not None:
        warn(
            f"The labels give {len(pairs):,} matching pairs, and {least_labels} are needed to learn "
            f"from them alone. Falling back to learning without labels, from {source}, with those pairs "
            "added."
        )
    else:
        notice(f"Learning without labels, from {source}. Labelled records (--train) would do better.")


def _stranger_share(
    learned: Learned,
    registry: Registry,
    queries: Records | None,
    rng: np.random.Generator,
    threads: int | None,
) -> float | None:
    if queries is None or not len(queries) or not registry.n_records:
        return None
    queries = queries.take(rng.permutation(len(queries))[:_SHARE_QUERIES])
    policy = Judge(learned, registry.n_records, Target(stranger_share=0.5)).policy
    found, odds = Searcher.of(learned, Retriever(learned.metric, registry), policy).odds(queries, threads)
    totals = np.bincount(found.query_rows, odds, len(queries))
    share = estimate_stranger_share(totals, 1 - learned.calibration.recall)
    notice(f"About {share:.0%} of the queries seem to be strangers to the registry.")
    return share
