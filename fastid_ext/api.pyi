from fastid_ext.mahalanobis import Mahalanobis
from fastid_ext.records import Records
from fastid_ext.segment import Segments

class Queries:
    size: int

def _prepare(metric: Mahalanobis, segments: Segments, records: Records) -> Queries: ...
