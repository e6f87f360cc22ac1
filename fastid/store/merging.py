"""Merges neighbouring segments, so that a search has few to visit and removed rows do not pile up."""

from collections.abc import Sequence

import numpy as np

from fastid.index.loading import SegmentMaker
from fastid.index.origins import Origins
from fastid.search.given import stack_given
from fastid.search.segment import SEGMENT_ROWS, Segment
from fastid.store.packing import verify
from fastid_ext.records import Records

TIER_RATIO = 8  # A segment stays apart from those after it while it is this many times their size.
LEAST_ROWS = 128  # Rewriting so few costs no more than starting a segment.


def in_tiers(segments: Sequence[Segment], maker: SegmentMaker) -> list[Segment]:
    """After any change. A segment is also rewritten once a quarter of it has been removed."""
    groups: list[list[Segment]] = []
    for segment in _filled(segments):
        groups.append([segment])
        while len(groups) > 1:
            older, newer = map(_size, groups[-2:])
            if older > max(LEAST_ROWS, TIER_RATIO * newer) or older + newer > SEGMENT_ROWS:
                break
            groups[-2:] = [groups[-2] + groups[-1]]
    return [_merged(group, maker, tolerated=0.25) for group in groups]


def fewest(segments: Sequence[Segment], maker: SegmentMaker) -> list[Segment]:
    """With no removed row left in any."""
    groups: list[list[Segment]] = []
    for segment in _filled(segments):
        if not groups or _size(groups[-1]) + segment.n_records > SEGMENT_ROWS:
            groups.append([])
        groups[-1].append(segment)
    return [_merged(group, maker, tolerated=0) for group in groups]


def _filled(segments: Sequence[Segment]) -> Sequence[Segment]:
    """A registry keeps one segment even when it has no record."""
    return [segment for segment in segments if segment.n_records] or segments[:1]


def _size(group: list[Segment]) -> int:
    return sum(segment.n_records for segment in group)


def _merged(group: list[Segment], maker: SegmentMaker, tolerated: float) -> Segment:
    if len(group) == 1 and len(group[0].removed) <= tolerated * group[0].n_rows:
        return group[0]
    for segment in group:
        verify(segment)
    live: list[tuple[Segment, np.ndarray]] = [(segment, segment.live_rows()) for segment in group]
    return maker.make(
        Records.concatenate([segment.take(rows) for segment, rows in live]),
        stack_given([segment.given(rows) for segment, rows in live]),
        Origins.concatenate([Origins.of(segment, rows) for segment, rows in live]),
    )
