"""Exact search of a set of segments for the nearest people."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc

from fastid_ext.compare.mahalanobis cimport Form
from fastid_ext.search.findings cimport Findings
from fastid_ext.search.nearest cimport compare, keep_nearest
from fastid_ext.search.prototypes cimport filter_by_prototypes
from fastid_ext.search.query cimport load_query, start_query
from fastid_ext.search.scan cimport fetch_entries, prove, seed
from fastid_ext.text.records cimport Records, cell, check_rows

import numpy as np

ENGINES = ("auto", "prototypes", "exhaustive")

cdef enum:
    AUTO = 0
    PROTOTYPES = 1


cdef void run_query(Query* query, const Rows* segments, Py_ssize_t n_segments, int engine,
                    Progress* progress) noexcept nogil:
    cdef Py_ssize_t i, row, first = 0
    if engine == AUTO:
        fetch_entries(query, segments, n_segments)
    for i in range(n_segments if engine == AUTO else 0):
        query.stop, first = min(query.before - first, segments[i].n_rows), first + segments[i].n_rows
        if query.stop > 0:
            seed(query, segments + i, progress + i)
    first = 0
    for i in range(n_segments):
        query.stop, first = min(query.before - first, segments[i].n_rows), first + segments[i].n_rows
        if query.stop <= 0:
            continue
        if engine == AUTO:
            prove(query, segments + i, progress + i)
        elif not (engine == PROTOTYPES and segments[i].n_prototypes
                  and filter_by_prototypes(query, segments + i)):
            for row in range(segments[i].n_rows):
                compare(query, segments + i, row)


cdef Py_ssize_t search_one(Mahalanobis metric, Segments segments, const Cells* queries, Py_ssize_t row,
                           Py_ssize_t k, double radius, Hit* hits) noexcept nogil:
    # With no margin. Returns how many hits it wrote, or -1 if memory is refused.
    cdef Query query
    cdef Progress* progress = <Progress*>malloc((segments.n_segments + 1) * sizeof(Progress))
    if not progress:
        return -1
    start_query(&query, &metric.form, k, INFINITY)
    load_query(&query, queries, row, False)
    query.hits, query.radius = hits, radius
    run_query(&query, segments.each, segments.n_segments, AUTO, progress)
    free(progress)
    return query.n_hits


cdef _for_each(radius, Py_ssize_t n_queries):
    if np.ndim(radius) == 0 and not radius >= 0:
        raise ValueError("the radius must be positive")
    radii = np.empty(n_queries)
    radii[:] = radius
    return radii


def search(Mahalanobis metric not None, Segments segments not None, Records queries not None, Py_ssize_t k,
           radius, double margin, str engine, bint hide_self=False, poll=None,
           const int64_t[::1] before=None):
    """For each query, the first k people by (distance, id) within the radius and the margin of the best.

    `radius` is one number, or one a query, in which a negative one finds nobody, at once.
    Returns where each query's hits start, their distances, their (segment, row), their records, and how
    many rows were filtered and compared. `hide_self` leaves out the query's own id and entity.
    `poll` is called now and then, and may raise to stop the search.
    Query i finds only the first before[i] rows of the segments, so that a self-join meets each pair once.
    Their records are then not returned.
    """
    cdef const Form* form = &metric.form
    cdef Py_ssize_t i, n_queries = len(queries), width = form.n_fields + 2
    cdef int engine_number = ENGINES.index(engine)
    if not queries.width == segments.width == width or k < 1 or not margin >= 0:
        raise ValueError("the queries need every field, and k and margin must be positive")
    if before is not None and before.shape[0] != n_queries:
        raise ValueError("each query needs a number of rows")
    cdef const double[:] radii = _for_each(radius, n_queries)
    cdef Query query
    start_query(&query, form, min(k, segments.n_rows + 1), margin)

    cdef Py_ssize_t hit_bytes = query.k * sizeof(Hit)
    cdef uint8_t[::1] space = np.empty(hit_bytes + (segments.n_segments + 1) * sizeof(Progress), np.uint8)
    cdef Progress* progress = <Progress*>&space[hit_bytes]
    cdef Findings findings = Findings(segments, poll, before is None)
    query.hits = <Hit*>&space[0]
    with nogil:
        for i in range(n_queries):
            load_query(&query, &queries.cells, i, hide_self)
            query.radius = radii[i]
            if before is not None:
                query.before = before[i]
            if query.radius >= 0:
                run_query(&query, segments.each, segments.n_segments, engine_number, progress)
            findings.add(&query)
    return findings.parts(&query)


def nearest_of(const int64_t[::1] starts, const double[::1] distances, Records records not None,
               Py_ssize_t k, radius, double margin, Records hidden=None):
    """Where each query's candidates start, and which they are, among hits that were found some other way.

    Query i's hits lie at starts[i] to starts[i + 1], and `hidden` holds the id and entity that it leaves out.
    """
    cdef Py_ssize_t i, j, n_queries = starts.shape[0] - 1, width = records.cells.width
    check_rows(starts, min(len(records), distances.shape[0]) + 1)
    if k < 1 or width < 2 or (hidden is not None and (len(hidden), hidden.width) != (n_queries, width)):
        raise ValueError("k must be positive, and the records need an id and an entity")
    cdef Query query
    cdef const double[:] radii = _for_each(radius, n_queries)
    start_query(&query, NULL, min(k, len(records) + 1), margin)
    cdef uint8_t[::1] space = np.empty(query.k * sizeof(Hit), np.uint8)
    query.hits, kept, ends = <Hit*>&space[0], [], [0]
    for i in range(n_queries):
        query.n_hits, query.radius = 0, radii[i]
        if hidden is not None:
            query.hidden_id = cell(&hidden.cells, i, width - 2)
            query.hidden_entity = cell(&hidden.cells, i, width - 1)
        for j in range(starts[i], starts[i + 1]):
            if distances[j] <= query.radius:
                keep_nearest(&query, Hit(distances[j], NULL, j, cell(&records.cells, j, width - 2),
                                         cell(&records.cells, j, width - 1)))
        kept += [query.hits[j].row for j in range(query.n_hits)]
        ends.append(len(kept))
    return np.array(ends, np.int64), np.array(kept, np.int64)
