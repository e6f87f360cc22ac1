"""Makes the answers obey the marks of a review file."""

from __future__ import annotations

from collections import defaultdict
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from fastid.events import warn
from fastid.fields.records import ID
from fastid.model.evidence import Evidence
from fastid.model.rivals import MATCH, hold_contest
from fastid.model.searcher import Answers, Searcher
from fastid.search.candidates import Candidates, people_of
from fastid.store.ledger import Entries, Judgement, Verdicts
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    from fastid.training.unlabelled import Marks

_CERTAIN = 1e120  # odds, beyond any that a model gives


def _digests(queries: Records) -> list[bytes]:
    """A mark holds for any query with the same cleaned values, whatever its id."""
    return [
        blake2b(repr(queries.row(row)[:ID]).encode(), digest_size=12).digest() for row in range(len(queries))
    ]


def with_marks(snapshot: Snapshot, marks: Marks | None) -> Snapshot:
    """New marks replace older ones on the same pair. Those that contradict each other bind nothing."""
    if marks is None:
        return snapshot
    found: dict[bytes, dict[str, set[bool]]] = defaultdict(lambda: defaultdict(set))
    for digest, key, same in zip(
        _digests(marks.queries), marks.records.column(ID), marks.same.tolist(), strict=True
    ):
        found[digest][key.decode()].add(same)
    people = dict(zip(map(bytes.decode, marks.records.column(ID)), people_of(marks.records), strict=True))
    entries, n_torn = Entries(), 0
    for digest, said in found.items():
        chosen, refused = ({people[key] for key in said if same in said[key]} for same in (True, False))
        if len(chosen) > 1 or chosen & refused:
            n_torn += 1
        else:
            older = snapshot.verdicts.marked.get(digest, {}).items()
            entries.retract(
                Judgement(digest, key, same) for key, same in older if key in said or (same and chosen)
            )
            entries.judge(Judgement(digest, key, True in each) for key, each in said.items())
    if n_torn:
        warn(
            f"The marks contradict each other for {n_torn:,} queries, counting those with equal values "
            "as one: each is marked as two people, or both ways. The model decides those. Correct the marks."
        )
    return snapshot.writing(entries)


def obeyed(verdicts: Verdicts, searcher: Searcher, queries: Records, answers: Answers) -> Answers:
    """The people who were marked leave a query's candidates, and the record marked the same is put in."""
    said = [
        (row, key, same)
        for row, digest in enumerate(_digests(queries))
        for key, same in verdicts.marked.get(digest, {}).items()
    ]
    if not said:
        return answers
    registry, found = searcher.retriever.registry, answers.candidates
    which, places = registry.find(ID, Records.from_cells([key.encode() for _, key, _ in said], 1))
    rows = np.array([row for row, _, _ in said], np.int64)[which]
    same = np.array([verdict for _, _, verdict in said], bool)[which]
    records = registry.take(places)
    marked = set(zip(rows.tolist(), people_of(records), strict=True))
    pairs = zip(found.query_rows.tolist(), people_of(found.records), strict=True)
    kept = np.flatnonzero([pair not in marked for pair in pairs])
    chosen = np.flatnonzero(same)[np.unique(rows[same], return_index=True)[1]]
    rows, records = rows[chosen], records.take(chosen)
    evidence = Evidence.concatenate([answers.evidence.take(kept), searcher.describe(queries, rows, records)])
    asked = np.append(found.query_rows[kept], rows)
    order = np.lexsort((evidence.distances, asked))
    candidates = Candidates(
        np.searchsorted(asked[order], np.arange(len(queries) + 1)),
        evidence.distances[order],
        np.concatenate([found.places[kept], places[chosen]])[order],
        Records.concatenate([found.records.take(kept), records]).take(order),
    )
    odds, claims = (
        np.append(each[kept], np.full(len(rows), _CERTAIN))[order] for each in (answers.odds, answers.claims)
    )
    winners, contest = hold_contest(claims, candidates.starts)
    chances = contest.probability()
    statuses = contest.statuses(answers.policy, contest.best, chances)
    statuses[rows] = MATCH
    answers = answers._replace(candidates=candidates, evidence=evidence.take(order), odds=odds, claims=claims)
    return answers._replace(winners=winners, contest=contest, probabilities=chances, statuses=statuses)
