"""Merges neighbouring segments, so that a search has few to visit and removed rows do not pile up.

In an index with shards, each segment belongs to one, and only those of one shard are merged.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol

from fastid.store import loading
from fastid.store.packing import verify
from fastid.store.segment import SEGMENT_ROWS, Segment

TIER_RATIO = 8  # A segment stays apart from those after it while it is this many times their size.
LEAST_ROWS = 128  # Rewriting so few costs no more than starting a segment.


class Maker(Protocol):
    def merge(self, group: Sequence[Segment]) -> Segment:
        """One segment of their live rows."""

    def in_shards(self, segment: Segment) -> Iterable[Segment]: ...


def in_tiers(segments: Sequence[Segment], maker: Maker) -> list[Segment]:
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


def fewest(segments: Sequence[Segment], maker: Maker) -> list[Segment]:
    """With no removed row left in any."""
    groups: list[list[Segment]] = []
    for segment in _arranged(segments, maker):
        last = groups[-1] if groups else None
        if not last or last[0].shard != segment.shard or not _fits([*last, segment]):
            groups.append([])
        groups[-1].append(segment)
    return [_merged(group, maker, tolerated=0) for group in groups]


def _arranged(segments: Sequence[Segment], maker: Maker) -> Sequence[Segment]:
    """Shard by shard. A registry keeps one segment even when it has no record."""
    pieces = [piece for segment in segments if segment.n_records for piece in maker.in_shards(segment)]
    return sorted(pieces, key=lambda piece: piece.shard or 0) or segments[:1]


def _size(group: list[Segment]) -> int:
    return sum(segment.n_records for segment in group)


def _fits(group: list[Segment]) -> bool:
    n_bytes = sum(int(s.arrays["bytes"][0]) * s.n_records // s.n_rows for s in group if "bytes" in s.arrays)
    return _size(group) <= SEGMENT_ROWS and n_bytes <= loading.SEGMENT_BYTES


def _merged(group: list[Segment], maker: Maker, tolerated: float) -> Segment:
    if len(group) == 1 and len(group[0].removed) <= tolerated * group[0].n_rows:
        return group[0]
    for segment in group:
        verify(segment)
    return maker.merge(group)
