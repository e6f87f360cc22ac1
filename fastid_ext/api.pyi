from fastid_ext.records import Records
from fastid_ext.search import Searcher

class Queries:
    size: int

def _prepare(searcher: Searcher, records: Records) -> Queries: ...
