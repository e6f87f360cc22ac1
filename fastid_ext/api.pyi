from fastid_ext.compare.mahalanobis import Mahalanobis
from fastid_ext.index.segment import Segments
from fastid_ext.text.records import Records

class Queries:
    size: int

def _prepare(metric: Mahalanobis, segments: Segments, records: Records) -> Queries: ...
