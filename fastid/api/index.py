"""The Index: a registry and the model that searches it."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, Unpack

from fastid.api.model import Model, learned_of
from fastid.api.people import PeopleMethods
from fastid.errors import InputError
from fastid.index import doubts, lookup
from fastid.index.answer import Match
from fastid.index.loading import CODEC
from fastid.index.lookup import Neighbor
from fastid.index.rules import Names, Orders, RuleOptions
from fastid.index.searching import judge_for, searcher_for
from fastid.model.calibration import ErrorRates
from fastid.model.decision import Target
from fastid.model.learned import Learned
from fastid.model.scorer import DEFAULT_TREES
from fastid.store.base import ClosedStore, Keep, MemoryStore, Store, in_memory
from fastid.store.folder import FolderStore
from fastid.store.snapshot import Snapshot
from fastid.tables import Source
from fastid.tables.source import Input, Reading

if TYPE_CHECKING:
    import pyarrow as pa
    from distributed import Client

    from fastid.index.repairing import Repair
    from fastid.training.inputs import TrainingInputs


class Index(PeopleMethods):
    """Answers "who in this registry is this record, if anyone?". Any number of threads may share one."""

    def __init__(self, store: Store) -> None:
        """Not for users: call `Index.build` or `Index.open`."""
        self._store = store

    @classmethod
    def build(
        cls,
        registry: Source,
        *,
        train: Source | Sequence[Source] | None = None,
        model: Model | str | os.PathLike[str] | None = None,
        path: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        force: bool = False,
        shards: int = 1,
        queries: Source | None = None,
        fields: Mapping[str, str] | None = None,
        synonyms: Mapping[str, Source] | None = None,
        stranger_share: float | None = None,
        max_far: float | None = None,
        budget: float | None = None,
        trees: int = DEFAULT_TREES,
        seed: int = 0,
        threads: int | None = None,
        scheduler: str | Client | None = None,
        **reading: Unpack[Reading],
    ) -> Index:
        """Index `registry` under `model`, or else learn one as `fastid.train` does.

        With `path` the index lives in that new folder; `overwrite` lets it replace an index that is there,
        and with `force` even one that holds clerks' decisions.
        `shards` splits it by person, for the workers of a Dask cluster. With `scheduler` they build it too.
        Neither changes an answer.
        """
        if scheduler is not None:
            from fastid.cluster.jobs import run_on_cluster

            arguments = {
                "registry": registry,
                "train": train,
                "model": model,
                "path": path,
                "overwrite": overwrite,
                "force": force,
                "shards": shards,
                "queries": queries,
                "fields": fields,
                "synonyms": synonyms,
                "stranger_share": stranger_share,
                "max_far": max_far,
                "budget": budget,
                "trees": trees,
                "seed": seed,
                "threads": threads,
            }
            return run_on_cluster(scheduler, cls.build, {**arguments, **reading})
        from fastid.index.building import apply_model, learn_model, refuse_to_lose_decisions
        from fastid.index.id_types import integer_ids, with_id_type
        from fastid.index.importing import Export
        from fastid.index.kept_labels import with_labels
        from fastid.store.changes import compacted
        from fastid.training.recipe import Settings

        settings = Settings(
            trees=trees,
            stranger_share=stranger_share,
            max_far=max_far,
            budget=budget,
            seed=seed,
            threads=threads,
        )
        if not isinstance(shards, Integral) or shards < 1:
            raise InputError(f"shards is {shards!r}. Pass a whole number from 1 up.")
        if model is not None and (train is not None or fields or synonyms):
            raise InputError(
                "A model is already trained, and fixes the fields. Pass a model or train, not both."
            )

        def make(keep: Keep) -> Snapshot:
            if path is not None and overwrite and not force:
                refuse_to_lose_decisions(FolderStore(path, CODEC))
            table = Input.of(registry, reading, "the registry")
            id_type = integer_ids(table)
            export = Export.of(table)
            snapshot = (
                export.restored(unsplit(export.usual_rows(), in_memory), keep)
                if export
                else unsplit(table, keep)
            )
            snapshot = with_id_type(snapshot, id_type)
            return (
                snapshot if shards == 1 else compacted(replace(snapshot, n_shards=int(shards)), keep, threads)
            )

        def unsplit(table: Input, keep: Keep) -> Snapshot:
            if model is None:
                inputs = _inputs(train, queries, reading, synonyms)
                return with_labels(learn_model(table, inputs, fields, settings, keep), inputs)
            learned = learned_of(model)
            learned = replace(
                learned,
                stranger_share=stranger_share or learned.stranger_share,
                max_far=max_far or learned.max_far,
            )
            snapshot = apply_model(table, learned, threads, keep)
            return replace(snapshot, learned=judge_for(snapshot, budget=budget).learned)

        if path is None:
            store: Store = MemoryStore(make(in_memory))
        else:
            store = folder = FolderStore(path, CODEC)
            folder.create(make, overwrite=overwrite)
        doubts.warn_once_if_unfit(store.now())
        return cls(store)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Index:
        """The index built at `path`. Each call on it sees every change that any process has made there."""
        store = FolderStore(path, CODEC)
        store.now()
        return cls(store)

    def close(self) -> None:
        """Let go of the files and the memory. Nothing needs saving: each change is saved as it is made."""
        self._store = ClosedStore()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def add(
        self, table: Source, *, replace: bool = False, threads: int | None = None, **reading: Unpack[Reading]
    ) -> int:
        """Add a table, or one dict, wholly or not at all. Returns the number of records that it had.

        Each record needs an id. One that the index has is an error, unless `replace` is set.
        """
        from fastid.index import resolving
        from fastid.store.changes import table_of

        n_records = resolving.add(self._store, table_of(table, reading), replacing=replace, threads=threads)
        doubts.warn_once_if_unfit(self._now())
        return n_records

    def remove(self, ids: str | int | Iterable[str | int], *, person: bool = False) -> int:
        """Remove one id or several, and with `person` every record of their people. Returns how many went.

        With `person`, an id may also be a person's. An unknown id is an error, and nothing is removed. The
        data stays in the files until `compact`.
        """
        from fastid.index.removing import remove

        return remove(self._store, ids, person=person)

    def compact(self) -> None:
        """Merge the segments, and erase removed and replaced records from every file of the index."""
        from fastid.index import erasing

        erasing.compact(self._store)

    def use_model(self, model: Model | str | os.PathLike[str]) -> None:
        """Clean and index the stored records again under `model`. Until that is done the old one serves."""
        from fastid.index.retraining import with_model

        self._store.change(partial(with_model, learned=learned_of(model)))
        doubts.warn_once_if_unfit(self._now())

    def retrain(
        self,
        train: Source | Sequence[Source] | None = None,
        queries: Source | None = None,
        *,
        force: bool | None = None,
        fields: Mapping[str, str] | None = None,
        synonyms: Mapping[str, Source] | None = None,
        stranger_share: float | None = None,
        max_far: float | None = None,
        trees: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> None:
        """Learn a model again from the stored records and their entities, and swap it in when it is whole.

        Whatever is not passed stays as it was chosen before, the labels too. It replaces a model with labels
        by one without only with `force`; or, unless `force` is False, with `queries` and a warning.
        """
        from fastid.index.retraining import retrain
        from fastid.training.recipe import Settings

        if trees is None:
            trees = 0 if self._now().learned.scorer.forest is None else DEFAULT_TREES
        settings = Settings(
            trees=trees, stranger_share=stranger_share, max_far=max_far, seed=seed, threads=threads
        )
        retrain(self._store, _inputs(train, queries, reading, synonyms), fields or {}, settings, force)

    def check(self) -> None:
        """Read every stored byte, and raise a StoreError if anything is damaged."""
        self._store.check()

    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Write a copy of one moment to a new folder, which is an index too. Others may write meanwhile."""
        from fastid.index.backup import backup

        backup(self._store, folder)

    def repair(
        self: Index | str | os.PathLike[str], *, model: Model | str | os.PathLike[str] | None = None
    ) -> Repair:
        """Rebuild a damaged index from what is whole. For one that does not open, call `Index.repair(path)`.

        The result has `was_damaged`, `lost_records` and `losses`. `model` serves if the index's own is lost.
        """
        from fastid.index.repairing import Repair, repair

        store = self._store if isinstance(self, Index) else FolderStore(self, CODEC)
        if not isinstance(store, FolderStore):
            store.check()
            return Repair()
        return repair(store, None if model is None else learned_of(model))

    def export(self, *, people: bool = False) -> pa.Table:
        """Every record as it was given: the oldest first.

        `people` adds the columns `person_id` and `person_decisions`, which `build` takes back.
        """
        import pyarrow as pa

        return pa.concat_tables(self.export_batches(people=people))

    def export_batches(self, *, people: bool = False) -> Iterator[pa.Table]:
        """What `export` gives at this moment, a piece at a time."""
        from fastid.index.exporting import export_with_people
        from fastid.store.export import export_batches

        return export_with_people(self._store) if people else export_batches(self._now())

    def _now(self) -> Snapshot[Learned]:
        return self._store.now()

    def __len__(self) -> int:
        """The number of records."""
        return self._now().registry.n_records

    def __repr__(self) -> str:
        if isinstance(self._store, ClosedStore):
            return "<fastid.Index, closed>"
        return f"<fastid.Index of {len(self):,} records>"

    @property
    def model(self) -> Model:
        """The model that answers the queries now."""
        return Model(self._now().learned)

    def error_rates(
        self,
        *,
        queries: Source | None = None,
        threshold: float | None = None,
        max_far: float | None = None,
        min_precision: float | None = None,
        stranger_share: float | None = None,
        budget: float | None = None,
        engine: str = "auto",
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> ErrorRates:
        """The errors to expect of `queries`, or else of queries like those that the model learned from."""
        from fastid.api.matching import expected_rates

        target = Target(threshold, max_far, min_precision, stranger_share)
        asked = None if queries is None else Input.of(queries, reading, "the queries")
        return expected_rates(self._now(), target, asked, budget, engine, threads)

    def identify(
        self,
        record: Mapping[str, Any],
        *,
        threshold: float | None = None,
        max_far: float | None = None,
        min_precision: float | None = None,
        stranger_share: float | None = None,
        must_agree: Names = None,
        in_order: Orders = None,
        engine: str = "auto",
        budget: float | None = None,
        approximate: bool | int = False,
        mapping: Mapping[str, str] | None = None,
        date_order: str | None = None,
    ) -> Match:
        """Who `record` is, if anyone. A field that it lacks is missing."""
        rules = (
            None
            if must_agree is None and in_order is None
            else RuleOptions(must_agree, None, in_order).frozen()
        )
        options = (
            (threshold, max_far, min_precision, stranger_share),
            engine,
            budget,
            approximate,
            date_order,
            rules,
        )
        return lookup.identify_in(self._store, record, options, mapping)

    def neighbors(
        self,
        record: Mapping[str, Any],
        k: int = 10,
        radius: float = math.inf,
        *,
        engine: str = "auto",
        mapping: Mapping[str, str] | None = None,
        date_order: str | None = None,
    ) -> list[Neighbor]:
        """The exact search alone: the first `k` people by (distance, id) that are within `radius`."""
        snapshot = self._now()
        reader = lookup.reader_for(snapshot, record, mapping, date_order)
        return lookup.neighbors(snapshot, reader.one(reader.cells(record)), k, radius, engine)

    def match(
        self,
        queries: Source,
        *,
        threshold: float | None = None,
        max_far: float | None = None,
        min_precision: float | None = None,
        stranger_share: float | None = None,
        must_agree: Names = None,
        in_order: Orders = None,
        one_to_one: bool = False,
        explain: bool = False,
        side_by_side: bool = False,
        join: bool = False,
        person_id: bool | None = None,
        review: str | os.PathLike[str] | None = None,
        report: str | os.PathLike[str] | None = None,
        engine: str = "auto",
        budget: float | None = None,
        approximate: bool | int = False,
        threads: int | None = None,
        scheduler: str | Client | None = None,
        **reading: Unpack[Reading],
    ) -> pa.Table:
        """Who each query is, if anyone: one row a query, in their order.

        The columns are query_id, registry_id, candidate_id, probability, distance and status. `explain` adds
        the reasons, and `side_by_side` both records. `one_to_one` gives a person to one query at most.
        `person_id` adds the matched person's id, as it does by default once the index keeps people.
        `join` gives the queries' own table or frame, with the answer and the matched record beside it.
        Nobody is matched against the index's rules, nor against `must_agree` and `in_order`: see `resolve`.
        `review` and `report` name files to write: the doubtful cases, and a page that shows how it went.
        """
        import pyarrow as pa

        from fastid.index.id_types import with_id_types
        from fastid.tables.own import like

        asked = Input.of(queries, reading, "the queries")
        batches = self.match_batches(
            asked,  # type: ignore[arg-type]
            threshold=threshold,
            max_far=max_far,
            min_precision=min_precision,
            stranger_share=stranger_share,
            must_agree=must_agree,
            in_order=in_order,
            one_to_one=one_to_one,
            explain=explain,
            side_by_side=side_by_side,
            join=join,
            person_id=person_id,
            review=review,
            report=report,
            engine=engine,
            budget=budget,
            approximate=approximate,
            threads=threads,
            scheduler=scheduler,
        )
        results = with_id_types(pa.concat_tables(batches), self._now(), asked)
        return results if asked.own is None else like(queries, results, asked.own.num_columns)

    def match_batches(
        self,
        queries: Source,
        *,
        threshold: float | None = None,
        max_far: float | None = None,
        min_precision: float | None = None,
        stranger_share: float | None = None,
        must_agree: Names = None,
        in_order: Orders = None,
        one_to_one: bool = False,
        explain: bool = False,
        side_by_side: bool = False,
        join: bool = False,
        person_id: bool | None = None,
        review: str | os.PathLike[str] | None = None,
        report: str | os.PathLike[str] | None = None,
        engine: str = "auto",
        budget: float | None = None,
        approximate: bool | int = False,
        threads: int | None = None,
        scheduler: str | Client | None = None,
        **reading: Unpack[Reading],
    ) -> Iterator[pa.Table]:
        """What `match` gives, a piece at a time, so that memory does not grow with the queries."""
        from fastid.api.matching import Batches
        from fastid.index.batch import Matcher
        from fastid.index.ruling import rules_for

        if scheduler is not None and approximate is not False:
            raise InputError("The approximate search runs on one machine. Leave out it or the scheduler.")
        snapshot, target = self._now(), Target(threshold, max_far, min_precision, stranger_share)
        if snapshot.head:
            self._store.verify()
        judge = judge_for(snapshot, target, budget=budget, engine=engine)
        searcher = searcher_for(
            snapshot, judge, budget=budget, engine=engine, approximate=approximate, threads=threads
        )
        rules = rules_for(snapshot, RuleOptions(must_agree, None, in_order))
        matcher = Matcher(snapshot, searcher, threads, explain, side_by_side, one_to_one, person_id, rules)
        asked = Input.of(queries, reading, "the queries")
        return Batches(matcher, judge, asked, scheduler, review, report, join)

    def candidate_pairs(
        self,
        queries: Source,
        *,
        k: int | None = None,
        radius: float | None = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> pa.Table:
        """A row of `query_id`, `registry_id`, `distance` and `probability` for each candidate.

        They are the candidates that `match` weighs. Given `k` or `radius`, they are each query's
        `neighbors` instead; `k` is then the model's unless it is given.
        """
        from fastid.index.id_types import with_id_types
        from fastid.index.pairs import candidate_pairs

        snapshot, asked = self._now(), Input.of(queries, reading, "the queries")
        return with_id_types(
            candidate_pairs(snapshot, searcher_for(snapshot), asked, (k, radius), threads), snapshot, asked
        )

    def score(
        self,
        left: Source | Mapping[str, Any],
        right: Source | Mapping[str, Any],
        *,
        stranger_share: float | None = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> pa.Table:
        """The `probability`, the `log_odds` and each field's `weight_FIELD` of two tables or dicts, by row.

        The probability is the one that `match` would give, were the left record a query and the right one its
        only candidate in this registry. So it assumes the registry's size and values, and `stranger_share`.
        """
        from fastid.index.pairs import score
        from fastid.store.changes import table_of

        snapshot = self._now()
        sides = table_of(left, reading, "left"), table_of(right, reading, "right")
        return score(snapshot, searcher_for(snapshot, Target(stranger_share=stranger_share)), sides, threads)


def snapshot_of(index: Index) -> Snapshot[Learned]:
    """For the rest of fastid; an Index shows users no Snapshot."""
    return index._now()


def store_of(index: Index) -> Store:
    return index._store


def train(
    labelled: Source | Sequence[Source],
    *,
    registry: Source | None = None,
    queries: Source | None = None,
    fields: Mapping[str, str] | None = None,
    synonyms: Mapping[str, Source] | None = None,
    stranger_share: float | None = None,
    max_far: float | None = None,
    budget: float | None = None,
    trees: int = DEFAULT_TREES,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Learn a model from records with an `entity` column, or from pairs marked in a column `same`.

    `registry` supplies look-alikes at the true size, and `queries` the share of strangers. `fields` overrides
    the kinds detected, and `synonyms` holds by field a table whose rows are equivalent texts. With `trees=0`
    the distance alone decides.
    """
    from fastid.index.building import learn_model
    from fastid.training.recipe import Settings

    settings = Settings(
        trees=trees, stranger_share=stranger_share, max_far=max_far, budget=budget, seed=seed, threads=threads
    )
    table = None if registry is None else Input.of(registry, reading, "the registry")
    return Model(learn_model(table, _inputs(labelled, queries, reading, synonyms), fields, settings).learned)


def _inputs(
    train: Source | Sequence[Source] | None,
    queries: Source | None,
    reading: Reading,
    synonyms: Mapping[str, Source] | None,
) -> TrainingInputs:
    from fastid.training.inputs import TrainingInputs

    asked = None if queries is None else Input.of(queries, reading, "the queries")
    return TrainingInputs(Input.several(train, reading, "the labelled records"), asked, reading, synonyms)
