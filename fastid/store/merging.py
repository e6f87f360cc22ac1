"""Merges neighbouring segments, so that a search has few to visit and removed rows do not pile up.

In an index with shards, each segment belongs to one, and only those of one shard are merged.
"""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from fastid.fields.records import ENTITY, ID
from fastid.store import loading
from fastid.store.loading import SegmentMaker
from fastid.store.packing import verify
from fastid.store.rows import Rows
from fastid.store.segment import SEGMENT_ROWS, Segment

TIER_RATIO = 8  # A segment stays apart from those after it while it is this many times their size.
LEAST_ROWS = 128  # Rewriting so few costs no more than starting a segment.


def in_tiers(segments: Sequence[Segment], maker: SegmentMaker) -> list[Segment]:
    """After any change. A segment is also rewritten once a quarter of it has been removed."""
    groups: list[list[Segment]] = []
    for segment in _arranged(segments, maker):
        groups.append([segment])
        while len(groups) > 1 and groups[-2][0].shard == segment.shard:
            older, newer = map(_size, groups[-2:])
            if older > max(LEAST_ROWS, TIER_RATIO * newer) or not _fits(groups[-2] + groups[-1]):
                break
            groups[-2:] = [groups[-2] + groups[-1]]
    return [_merged(group, maker, tolerated=0.25) for group in groups]


def fewest(segments: Sequence[Segment], maker: SegmentMaker) -> list[Segment]:
    """With no removed row left in any."""
    groups: list[list[Segment]] = []
    for segment in _arranged(segments, maker):
        last = groups[-1] if groups else None
        if not last or last[0].shard != segment.shard or not _fits([*last, segment]):
            groups.append([])
        groups[-1].append(segment)
    return [_merged(group, maker, tolerated=0) for group in groups]


def _arranged(segments: Sequence[Segment], maker: SegmentMaker) -> Sequence[Segment]:
    """Shard by shard. A registry keeps one segment even when it has no record."""
    pieces = [piece for segment in segments if segment.n_records for piece in _in_shards(segment, maker)]
    return sorted(pieces, key=lambda piece: piece.shard or 0) or segments[:1]


def _in_shards(segment: Segment, maker: SegmentMaker) -> Iterator[Segment]:
    """All the records of one person go to one shard, whenever they are added."""
    if maker.n_shards == 1 or segment.shard is not None:
        yield segment
        return
    verify(segment)
    rows = Rows.of(segment, segment.live_rows())
    keys = zip(rows.records.column(ENTITY), rows.records.column(ID), strict=True)
    shards = np.fromiter((zlib.crc32(entity or key) for entity, key in keys), np.int64) % maker.n_shards
    for shard in np.unique(shards).tolist():
        yield maker.make(rows.take(np.flatnonzero(shards == shard)), shard)


def _size(group: list[Segment]) -> int:
    return sum(segment.n_records for segment in group)


def _fits(group: list[Segment]) -> bool:
    n_bytes = sum(int(s.arrays["bytes"][0]) * s.n_records // s.n_rows for s in group if "bytes" in s.arrays)
    return _size(group) <= SEGMENT_ROWS and n_bytes <= loading.SEGMENT_BYTES


def _merged(group: list[Segment], maker: SegmentMaker, tolerated: float) -> Segment:
    if len(group) == 1 and len(group[0].removed) <= tolerated * group[0].n_rows:
        return group[0]
    for segment in group:
        verify(segment)
    return maker.make(Rows.concatenate([Rows.of(each, each.live_rows()) for each in group]), group[0].shard)
