"""Keeps the roster, which says whose a record is: segments of record ids and person ids, with no fields."""

from collections.abc import Sequence
from typing import NamedTuple

from fastid.fields.records import ID
from fastid.store import merging
from fastid.store.base import Keep
from fastid.store.registry import NO_FIELDS, Registry
from fastid.store.segment import SEGMENT_ROWS, Segment
from fastid.threads import spans
from fastid_ext.text.records import Records


class _Maker(NamedTuple):
    keep: Keep

    def make(self, entries: Records) -> Segment:
        return self.keep(Segment.build(NO_FIELDS, entries))

    def merge(self, group: Sequence[Segment]) -> Segment:
        return self.make(Records.concatenate([part.take(part.live_rows()) for part in group]))

    def in_shards(self, segment: Segment) -> list[Segment]:
        return [segment]


def without(roster: Registry | None, ids: Records) -> Registry | None:
    """The entries stay in its files until it is next changed or compacted."""
    return roster and roster.without(roster.find(ID, ids)[1])


def with_people(roster: Registry | None, ids: Records, people: Records, keep: Keep) -> Registry | None:
    entries, maker, rest = Records.from_columns([ids, people]), _Maker(keep), without(roster, ids)
    new = [maker.make(entries.span(at)) for at in spans(len(ids), SEGMENT_ROWS)]
    segments = [*(rest.segments if rest else ()), *new]
    return Registry(NO_FIELDS, merging.in_tiers(segments, maker)) if segments else None


def compacted(roster: Registry | None, keep: Keep) -> Registry | None:
    return roster and roster.with_segments(merging.fewest(roster.segments, _Maker(keep)))
