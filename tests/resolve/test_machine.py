"""Any run of changes, beside a plain model of what was decided: no rule or decision is ever broken."""

import itertools
import random
from contextlib import suppress

import numpy as np
import pytest

import fastid
from fastid.index.sources import sources_of, stack
from fastid.resolve.constraints import Bounds, Constraints, Facts
from fastid.resolve.groups import links_of, named_by_first
from fastid.resolve.pool import Pool
from fastid.resolve.resolver import resolve
from fastid.resolve.rules import bounds_of
from fastid.resolve.scoring import Outside
from tests.resolve.kit import groups, persons, queue
from tests.store.kit import people, shrink_tiers, small_model, unpack_once

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RULES = {"must_agree": "sex", "one_per": "once", "in_order": ("birth_date", "died")}


class Clerk:
    """Changes one index on disk and one in memory alike, and remembers what must hold."""

    def __init__(self, seed, path):
        self.rng, self.path = random.Random(seed), path
        first = [self.variant(base, 0) | {"id": f"built{at}"} for at, base in enumerate(people(0, 4))]
        self.indexes = [
            fastid.Index.build(first, model=small_model(), path=path, shards=1 + seed % 2),
            fastid.Index.build(first, model=small_model(), shards=1 + seed % 2),
        ]
        self.records, self.decisions = {record["id"]: record for record in first}, {}
        self.people, self.dead, self.undone = persons(self.indexes[0]), set(), set()
        self.do(lambda index: index.resolve([], **RULES))

    def variant(self, base, n_changes):
        record, other = base | {"died": "", "entity": ""}, self.rng.choice(people(0, 4))
        choices = {
            "first_name": ["", base["first_name"] + "e", other["first_name"]],
            "birth_date": ["", other["birth_date"], "2015-06-01"],
            "last_name": [other["last_name"]],
            "sex": ["", "F", "M"],
            "died": ["2010-01-05", "2030"],
            "entity": ["e1", "e2", "e3"],
            "phone": ["", other["phone"]],
        }
        return record | {
            key: self.rng.choice(choices[key]) for key in self.rng.sample(sorted(choices), n_changes)
        }

    def do(self, change):
        results = []
        for index in self.indexes:
            try:
                results.append(change(index))
            except fastid.InputError as error:
                results.append(error)
        if isinstance(results[0], Exception):
            assert str(results[0]) == str(results[1]) and persons(self.indexes[0]) == self.people
            raise results[0]
        assert results[0] == results[1]
        return results[0]

    def resolve(self, adding=False):
        source = self.rng.choice(["once", "often", "often"])
        batch = [
            self.variant(self.rng.choice(people(0, 4)), self.rng.randrange(4)) | {"id": f"{source}:{key}"}
            for key in self.rng.sample(range(12), self.rng.choice([1, 1, 4]))
        ]
        last = self.indexes[0]._now().head.n_events
        result = self.do(lambda index: (index.add if adding else index.resolve)(batch, replace=True))
        for row in self.indexes[0].changes(last).to_pylist():
            if row["person_id"] is None:  # A stranger took its id.
                self.forget(row["record_id"])
                del self.people[row["record_id"]]
        self.records |= {record["id"]: record for record in batch}
        now = persons(self.indexes[0])
        assert adding or result["person_id"].to_pylist() == [now[record["id"]] for record in batch]

    def add(self):
        self.resolve(adding=True)

    def decide(self):
        a, b = self.rng.sample(sorted(self.records), 2)
        fellows = [key for key, person in self.people.items() if person == self.people[a] and key != a]
        b, same = self.rng.choice([*sorted(fellows), b]), self.rng.random() < 0.5
        try:
            event = self.do(lambda index: (index.link if same else index.unlink)(a, b))
        except fastid.InputError:
            if same:
                merged = {key: self.people[a] if p == self.people[b] else p for key, p in self.people.items()}
                assert self.faults(merged)
            else:
                assert self.tied()[a] == self.tied()[b]
            raise
        self.decisions[event] = a, b, same

    def undo(self):
        events = self.indexes[0].history(self.rng.choice(sorted(self.records))).to_pylist()
        if not events:
            return
        event = self.rng.choice(events)
        try:
            number = self.do(lambda index: index.undo(event["event"]))
        except fastid.InputError:
            assert event["event"] not in self.decisions
            raise
        assert event["event"] not in self.undone
        self.undone.add(event["event"])
        if self.decisions.pop(event["event"], None) is None:
            with self.indexes[0]._store.reading() as (_, ledger):
                a, b, same, *_ = ledger.judgements()[-1]
            assert event["action"] in ("joined", "merged") and not same
            self.decisions[number] = a, b, False

    def remove(self):
        if len(self.records) > 3:
            key = self.rng.choice(sorted(self.records))
            self.do(lambda index: index.remove(key))
            self.forget(key)

    def forget(self, key):
        del self.records[key]
        self.decisions = {event: d for event, d in self.decisions.items() if key not in d[:2]}
        if list(self.people.values()).count(person := self.people[key]) == 1 and person[0] == "P":
            self.dead.add(person)

    def keep(self):
        """None of these changes a person."""
        change = self.rng.choice([fastid.Index.compact, lambda index: index.use_model(small_model("city"))])
        self.do(change)
        self.indexes[0] = fastid.Index.open(self.path)
        assert persons(self.indexes[0]) == self.people

    def tied(self):
        """An entity that names a merged person ties its records to that person, by a link with no event."""
        with self.indexes[0]._store.reading() as (_, ledger):
            implied = [each[:3] for each in ledger.judgements() if each.event is None]
        tied = {key: record["entity"] or key for key, record in self.records.items()}
        for a, b, same in [*self.decisions.values(), *implied]:
            if same:
                tied = {key: tied[a] if group == tied[b] else group for key, group in tied.items()}
        return tied

    def faults(self, now):
        found = [d for d in self.decisions.values() if (now[d[0]] == now[d[1]]) != d[2]]
        for a, b in itertools.permutations(self.records.values(), 2):
            broken = (
                (a["sex"] and b["sex"] and a["sex"] != b["sex"])
                or (a["id"].startswith("once:") and b["id"].startswith("once:"))
                or (a["birth_date"] and b["died"] and a["birth_date"] > b["died"] + "~")
            )
            together = now[a["id"]] == now[b["id"]]
            if (together and broken) or (not together and a["entity"] and a["entity"] == b["entity"]):
                found.append((a["id"], b["id"]))
        return found

    def check(self):
        index, now = self.indexes[0], persons(self.indexes[0])
        assert now == persons(self.indexes[1]) and now.keys() == self.records.keys()
        assert not self.faults(now) and not self.dead & set(now.values())
        assert index._now().head.n_people == len(set(now.values()))
        tied = self.tied()
        for key, record in self.records.items():
            if record["entity"]:
                assert index.person(person_id=record["entity"]).id == now[key]
                others = [k for k, other in self.records.items() if other["entity"] and now[k] == now[key]]
                assert {tied[other] for other in others} == {tied[key]} or self.was_linked
        for (
            key,
            person,
        ) in self.people.items():  # An id that fastid made leads somewhere while a record stays.
            if key in now and person not in now.values() and person[0] == "P":
                stayed = {now[k] for k, p in self.people.items() if p == person and k in now}
                assert index.person(person_id=person).id in stayed
        assert all(tied[a] != tied[b] for a, b in queue(index))
        self.people = now

    def in_one_batch(self):
        """The people that the records, in a new order, and the judgements that stand make, with no index."""
        records = self.rng.sample(list(self.records.values()), len(self.records))
        with self.indexes[0]._store.reading() as (snapshot, ledger):
            learned, head, standing = snapshot.learned, snapshot.head, ledger.judgements()
        assert {each.event for each in standing} - {None} == self.decisions.keys()
        ids, tied = [record["id"] for record in records], self.tied()
        rows = stack(sources_of(records, {}), learned.fields, 1, chosen=False)
        apart = links_of([(ids.index(a), ids.index(b)) for a, b, same, *_ in standing if not same])
        entities = np.array([float(record["entity"][1:] or "nan") for record in records])
        facts = Facts(
            named_by_first(np.unique([tied[key] for key in ids], return_inverse=True)[1]),
            Constraints(bounds_of(head.rules, rows.fields, rows.records, rows.raw), apart),
            Bounds.of([[np.nan_to_num(entities, nan=end) for end in (-np.inf, np.inf)]], len(ids)),
            np.zeros(len(ids), bool),
        )
        pool = Pool(rows.fields, rows.records, facts, 1)
        clusters = resolve(pool, learned, Outside(), head.threshold).clusters
        return groups(dict(zip(ids, clusters.tolist(), strict=True)))

    def judge_everyone(self):
        self.do(lambda index: index.resolve())
        assert groups(persons(self.indexes[0])) == self.in_one_batch()
        assert not len(self.do(lambda index: index.resolve()))

    @property
    def was_linked(self):
        return bool(self.undone) or any(same for _, _, same in self.decisions.values())


@pytest.mark.parametrize("seed", range(2, 5))
def test_no_rule_or_decision_is_ever_broken_and_judging_everyone_equals_one_batch(
    seed, tmp_path, monkeypatch
):
    shrink_tiers(monkeypatch)
    unpack_once(monkeypatch)
    clerk = Clerk(seed, tmp_path / "index")
    steps = (
        [clerk.resolve] * 5 + [clerk.decide] * 4 + [clerk.undo] * 3 + [clerk.add, clerk.remove, clerk.keep]
    )
    for turn in range(1, 61):
        with suppress(fastid.InputError):
            clerk.rng.choice(steps)()
        if not turn % 15:
            clerk.check()
            clerk.judge_everyone()
        clerk.check()
    assert clerk.decisions and len(set(clerk.people.values())) < len(clerk.people)
    if seed == 2:
        clerk.indexes[0].retrain(force=True, trees=0)
        clerk.indexes[1].use_model(clerk.indexes[0].model)
        clerk.indexes[1].resolve()
        assert groups(persons(clerk.indexes[0])) == clerk.in_one_batch()
        clerk.check()
        for step in steps:
            with suppress(fastid.InputError):
                step()
            clerk.check()
    rebuilt = fastid.Index.build(clerk.indexes[0].export(people=True), model=clerk.indexes[0].model)
    assert persons(rebuilt) == clerk.people and rebuilt.people() == clerk.indexes[0].people()
    assert queue(rebuilt) == queue(clerk.indexes[0])
