"""Exact search of a set of segments for the nearest people."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from fastid_ext.cpu cimport cpu_level
from fastid_ext.dictionary cimport bucket_bounds, bucket_of, find_code, rows_of, whole_key
from fastid_ext.levels cimport signature
from fastid_ext.mahalanobis cimport N_LANES, Form, variant_field
from fastid_ext.nearest cimport Hit, Query, compare
from fastid_ext.prototypes cimport filter_by_prototypes
from fastid_ext.records cimport Cells, Records, Text, cell, records_of, same_text
from fastid_ext.scan cimport Progress, prove, seed
from fastid_ext.segment cimport SegmentView, stored
from fastid_ext.sketch cimport prefetch

import numpy as np

ENGINES = ("auto", "prototypes", "exhaustive")

cdef enum:
    AUTO = 0
    PROTOTYPES = 1
    POLL_ROWS = 1_000_000  # filtered between two looks for Ctrl-C; a distance counts as eight


cdef void start_query(Query* query, const Form* form, Py_ssize_t k, double margin) noexcept nogil:
    memset(query, 0, sizeof(Query))
    query.form, query.cpu, query.k, query.margin = form, cpu_level(), k, margin
    query.probe.n_lanes = min(form.n_fields, N_LANES)
    memcpy(query.probe.costs, form.lane_costs, sizeof(form.lane_costs))
    memcpy(query.probe.missing, form.lane_missing, sizeof(form.lane_missing))


cdef void load_query(Query* query, const Cells* cells, Py_ssize_t row) noexcept nogil:
    cdef const Form* form = query.form
    cdef int variant, field
    cdef Text text
    query.n_hits, query.n_variants, query.known_segment = 0, 1, NULL
    if form.first_name >= 0:
        query.n_variants += not same_text(cell(cells, row, form.first_name), cell(cells, row, form.last_name))
    query.probe.n_variants = query.n_variants
    for field in range(form.n_fields):
        text = query.values[0][field] = cell(cells, row, field)
        query.keys[0][field] = whole_key(text)
        if field < N_LANES:
            query.probe.signatures[0][field] = signature(form.comparisons[field], text)
    for variant in range(1, query.n_variants):
        for field in range(form.n_fields):
            text = query.values[variant][field] = query.values[0][variant_field(form, field, True)]
            query.keys[variant][field] = query.keys[0][variant_field(form, field, True)]
            if field < N_LANES:
                query.probe.signatures[variant][field] = (
                    query.probe.signatures[0][field] if variant_field(form, field, True) == field
                    else signature(form.comparisons[field], text))


cdef void run_query(Query* query, const Rows* segments, Py_ssize_t n_segments, int engine,
                    Progress* progress) noexcept nogil:
    cdef Py_ssize_t i, row
    if engine == AUTO:
        for i in range(n_segments):
            seed(query, segments + i, progress + i)
    for i in range(n_segments):
        if engine == AUTO:
            prove(query, segments + i, progress + i)
        elif engine == PROTOTYPES and segments[i].n_prototypes:
            filter_by_prototypes(query, segments + i)
        else:
            for row in range(segments[i].n_rows):
                compare(query, segments + i, row)
    while query.n_hits and query.hits[query.n_hits - 1].distance > query.radius:
        query.n_hits -= 1


cdef class Searcher:
    """A metric and the segments to search with it. Immutable, so any number of threads may share it."""

    def __cinit__(self, Mahalanobis metric not None, views):
        cdef SegmentView view
        self.metric, self.views = metric, tuple(views)
        self.segments = <Rows*>calloc(len(self.views) + 1, sizeof(Rows))
        if not self.segments:
            raise MemoryError
        for view in self.views:
            if view is None or view.rows.width != metric.form.n_fields + 2:
                raise ValueError("a segment does not hold this metric's fields")
            self.segments[self.n_segments] = view.rows
            self.n_segments += 1
            self.n_rows += view.rows.n_rows

    def __dealloc__(self):
        free(self.segments)

    cdef Py_ssize_t search_one(self, const Cells* queries, Py_ssize_t row, Py_ssize_t k, double radius,
                               Hit* hits) noexcept nogil:
        # With no margin. Returns how many hits it wrote, or -1 if memory is refused.
        cdef Query query
        cdef Progress* progress = <Progress*>malloc((self.n_segments + 1) * sizeof(Progress))
        if not progress:
            return -1
        start_query(&query, &self.metric.form, k, INFINITY)
        load_query(&query, queries, row)
        query.hits, query.radius = hits, radius
        run_query(&query, self.segments, self.n_segments, AUTO, progress)
        free(progress)
        return query.n_hits

    def search(self, Records queries not None, Py_ssize_t k, double radius, double margin, str engine,
               bint hide_self=False, poll=None):
        """For each query, the first k people by (distance, id) within the radius and the margin of the best.

        Returns where each query's hits start, their distances, their (segment, row), their records, and how
        many rows were filtered and compared. `hide_self` leaves out the query's own id and entity.
        `poll` is called now and then, and may raise to stop the search.
        """
        cdef const Form* form = &self.metric.form
        cdef Py_ssize_t i, j, n_hits, n_queries = len(queries), width = form.n_fields + 2
        cdef int engine_number = ENGINES.index(engine)
        if queries.width != width or k < 1 or not radius >= 0 or not margin >= 0:
            raise ValueError("the queries need every field, and k, radius and margin must be positive")
        cdef Query query
        start_query(&query, form, min(k, self.n_rows + 1), margin)

        cdef Py_ssize_t hit_bytes = n_queries * query.k * sizeof(Hit)
        cdef uint8_t[::1] space = np.empty(hit_bytes + (self.n_segments + 1) * sizeof(Progress), np.uint8)
        cdef Hit* hits = <Hit*>&space[0]
        cdef Progress* progress = <Progress*>&space[hit_bytes]
        starts = np.zeros(n_queries + 1, np.int64)
        cdef int64_t[::1] start_of = starts
        cdef int64_t polled_at = 0
        with nogil:
            for i in range(n_queries):
                load_query(&query, &queries.cells, i)
                if hide_self:
                    query.hidden_id = cell(&queries.cells, i, width - 2)
                    query.hidden_entity = cell(&queries.cells, i, width - 1)
                query.hits, query.radius = hits + start_of[i], radius
                run_query(&query, self.segments, self.n_segments, engine_number, progress)
                start_of[i + 1] = start_of[i] + query.n_hits
                if query.n_visited + 8 * query.n_compared > polled_at + POLL_ROWS:
                    polled_at = query.n_visited + 8 * query.n_compared
                    with gil:
                        if poll is not None:
                            poll()

        n_hits = start_of[n_queries]
        distances, places = np.empty(n_hits), np.empty((n_hits, 2), np.int64)
        cdef double[::1] distance_of = distances
        cdef int64_t[:, ::1] place_of = places
        cdef uint8_t[::1] text_space = np.empty(n_hits * width * sizeof(Text) + 1, np.uint8)
        cdef Text* texts = <Text*>&text_space[0]
        with nogil:
            for i in range(n_hits):
                distance_of[i] = hits[i].distance
                place_of[i, 0], place_of[i, 1] = hits[i].segment - self.segments, hits[i].row
                for j in range(width):
                    texts[i * width + j] = stored(hits[i].segment, hits[i].row, j)
        return starts, distances, places, records_of(texts, n_hits, width), query.n_visited, query.n_compared

    def count(self, Records records not None):
        """How many of the registry's records hold each value of each record's fields."""
        cdef Py_ssize_t row, field, i, n_fields = self.metric.form.n_fields
        if records.width < n_fields:
            raise ValueError("the records lack fields")
        result = np.zeros((len(records), n_fields), np.int64)
        cdef int64_t[:, ::1] counts = result
        cdef Query scratch
        cdef const Rows* segment
        cdef uint32_t code
        with nogil:
            for row in range(records.cells.n_rows):
                for field in range(n_fields):
                    scratch.values[0][field] = cell(&records.cells, row, field)
                    scratch.keys[0][field] = whole_key(scratch.values[0][field])
                    for i in range(self.n_segments):
                        prefetch(bucket_bounds(self.segments[i].columns + field, scratch.keys[0][field]))
                for i in range(self.n_segments):
                    for field in range(n_fields):
                        prefetch(bucket_of(self.segments[i].columns + field, scratch.keys[0][field]).items)
                for i in range(self.n_segments):
                    segment = self.segments + i
                    for field in range(n_fields):
                        code = find_code(
                            segment.columns + field, scratch.values[0][field], scratch.keys[0][field])
                        counts[row, field] += rows_of(segment.columns + field, code).size
                        if code and segment.removed_counts:
                            counts[row, field] -= segment.removed_counts[field][code]
        return result
