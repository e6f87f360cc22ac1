"""The steps from a cleaned query to a decision: count, search, describe, score, decide.

A batch is searched by any retriever, between `radii` and `decide`. One lookup takes all the steps at once.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from fastid_ext.compare.comparison cimport Measures
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Mahalanobis
from fastid_ext.index.dictionary cimport Dictionary, Span, find_code, rows_of, whole_key
from fastid_ext.index.files cimport starts_with
from fastid_ext.index.segment cimport Rows, Segments, is_live, person_of, stored, load_record
from fastid_ext.score.features cimport Pair, PairDescriber
from fastid_ext.score.reach cimport Radii
from fastid_ext.score.rivals cimport Contest, rank_list, status_of
from fastid_ext.score.scoring cimport Described, PairScorer, odds_of
from fastid_ext.score.weighing cimport MAX_COUNTS, MAX_EXTRAS, Case, Sheet, Weigher
from fastid_ext.search.engines cimport run_query
from fastid_ext.search.findings cimport Findings, Buffer
from fastid_ext.search.nearest cimport compare
from fastid_ext.search.query cimport Hit, Query, fetch_hits, load_query, start_query
from fastid_ext.search.scan cimport Progress
from fastid_ext.text.records cimport Cells, Records, Text, check_pairs, check_rows

import numpy as np

from fastid_ext.search.engines import ENGINES

cdef extern from "score/turns.h" nogil:
    void turn_give()
    void turn_take()

cdef enum:
    FEW_FIELDS = 3
    MOST_HOLDERS = 50


cdef struct Verdict:
    # Only doubles, so that a batch of them is an array.
    Contest contest
    double winner  # among the query's candidates, or -1
    double probability
    double status
    double strength
    double band


cdef class Hits:
    # The `Candidates` of some queries, checked against the registry.
    cdef const int64_t[::1] starts
    cdef const double[::1] distances
    cdef const int64_t[:, ::1] places
    cdef Segments segments

    def __init__(self, found, Segments segments, Py_ssize_t n_queries, Py_ssize_t k):
        cdef Py_ssize_t i
        self.starts, self.distances, self.segments = found.starts, found.distances, segments
        self.places = np.ascontiguousarray(found.places, np.int64)
        check_rows(self.starts, self.distances.shape[0] + 1)
        if self.starts.shape[0] != n_queries + 1 or found.places.shape != (self.distances.shape[0], 2):
            raise ValueError("the candidates are not those of these queries")
        for i in range(n_queries):
            if not 0 <= self.starts[i + 1] - self.starts[i] <= k:
                raise ValueError("a query has more candidates than its limits allow")
        for i in range(self.places.shape[0]):
            if not (0 <= self.places[i, 0] < segments.n_segments
                    and 0 <= self.places[i, 1] < segments.each[self.places[i, 0]].n_rows):
                raise IndexError("a place lies outside the registry")

    cdef void load(self, Py_ssize_t query_row, Query* query) noexcept nogil:
        cdef Py_ssize_t i, row
        cdef const Rows* segment
        query.n_hits = 0
        for i in range(self.starts[query_row], self.starts[query_row + 1]):
            segment, row = self.segments.each + self.places[i, 0], self.places[i, 1]
            query.hits[query.n_hits] = Hit(
                self.distances[i], segment, row, stored(segment, row, segment.width - 2),
                person_of(segment, row))
            query.n_hits += 1


cdef inline double in_band(const double[::1] by_band, const Verdict* verdict) noexcept nogil:
    return by_band[min(<Py_ssize_t>verdict.band, by_band.shape[0] - 1)]


cdef object new_tuple = tuple.__new__


cdef tuple likeliest_first(candidate, const Hit* hits, double* odds, Py_ssize_t n, const Verdict* verdict):
    # Of equals, the nearer comes first. It uses the odds up.
    cdef double total = 1 + verdict.contest.best + verdict.contest.others
    cdef Py_ssize_t i, best = <Py_ssize_t>verdict.winner
    cdef list found = []
    while best >= 0:
        key = (<const char*>hits[best].id.data)[:hits[best].id.size].decode()
        found.append(new_tuple(candidate, (key, hits[best].distance, odds[best] / total)))
        odds[best], best = -1, -1
        for i in range(n):
            if odds[i] >= 0 and (best < 0 or odds[i] > odds[best]):
                best = i
    return tuple(found)


cdef class Pipeline(Weigher):
    """Immutable, so any number of threads may share one. `Searcher` says what its parts are."""

    cdef const double[::1] edges, thresholds, leads, priors
    cdef Py_ssize_t k
    cdef double radius, margin, n_records
    cdef int engine

    def __init__(self, Mahalanobis metric not None, Segments segments not None,
                 PairDescriber describer not None, PairScorer scorer not None, Radii reach not None, *,
                 engine, limits, edges, policy, count_scale, n_records, copy_odds):
        super().__init__(metric, segments, describer, scorer, reach, count_scale, copy_odds)
        self.engine, self.edges, self.n_records = ENGINES.index(engine), np.array(edges, float), n_records
        k, self.radius, self.margin = limits
        self.k = min(k, segments.n_rows + 1)
        self.thresholds, self.leads, self.priors = [np.array(by_band, float).ravel() for by_band in policy]
        if not (k >= 1 and self.radius >= 0 and self.margin >= 0 and all(map(np.size, policy))):
            raise ValueError("the limits must be positive, and the policy must have a band")

    cdef double radius_of(self, const Case* case) noexcept nogil:
        if not case.sparse:
            return self.radius
        return max(self.reach.radius(self.form, case.filled, case.counts, self.n_records), self.radius)

    cdef void add_holders(self, const Case* case, Query* query, const Cells* queries,
                          Py_ssize_t row) noexcept nogil:
        # A distance does not know which values are rare. So with few fields, the k nearest may all share a
        # common given name, and crowd out the few who share the surname. Those are added, within the radius.
        cdef int field, rarest = -1, n_filled = 0
        cdef int64_t fewest = MOST_HOLDERS + 1
        cdef const Dictionary* column
        cdef Py_ssize_t at, i
        cdef Span rows
        if not case.sparse or query.n_hits < self.k:
            return
        for field in range(self.form.n_fields):
            n_filled += case.filled[field]
            if case.filled[field] and 0 < case.counts[field] < fewest:
                rarest, fewest = field, case.counts[field]
        if rarest < 0 or n_filled > FEW_FIELDS:
            return
        load_query(query, queries, row, case.hides)
        query.n_hits, query.k = self.k, self.k + MOST_HOLDERS
        query.radius = min(self.radius_of(case), query.hits[0].distance + self.margin)
        for at in range(self.segments.n_segments):
            column = self.segments.each[at].columns + rarest
            rows = rows_of(column, find_code(column, case.cells[rarest], whole_key(case.cells[rarest])))
            for i in range(rows.size):
                if is_live(self.segments.each + at, rows.items[i]):
                    compare(query, self.segments.each + at, rows.items[i])

    cdef void place_in_band(self, const Case* case, Verdict* verdict) noexcept nogil:
        # By the log-odds of a record that equals the query.
        cdef uint8_t outcomes[MAX_FIELDS]
        cdef Measures measures[MAX_FIELDS]
        cdef float extras[MAX_EXTRAS]
        cdef Described copy = Described(&outcomes[0], &measures[0], &extras[0], False, 0, case.sparse)
        cdef Py_ssize_t band = 0
        copy.swapped = self.describer.describe_pair(
            Pair(&case.cells[0], &case.cells[0], case.counts, case.counts), self.count_scale, outcomes,
            measures, extras)
        verdict.strength = self.scorer.strength(&copy, case.filled)
        while band < self.edges.shape[0] and self.edges[band] > verdict.strength:
            band += 1
        verdict.band = band

    cdef void judge(self, const Case* case, const Hit* hits, Py_ssize_t n_hits, Sheet sheet,
                    Verdict* verdict) noexcept nogil:
        cdef Contest* contest = &verdict.contest
        cdef Py_ssize_t i
        fetch_hits(hits, n_hits)
        self.place_in_band(case, verdict)
        cdef double prior = in_band(self.priors, verdict)
        for i in range(n_hits):
            sheet.odds[i] = odds_of(self.log_odds(case, hits + i, sheet, i)) * prior
        self.count_copies_once(hits, n_hits, sheet.odds, sheet.claims)
        verdict.winner = rank_list(sheet.claims, n_hits, contest)
        verdict.probability = contest.best / (1 + contest.best + contest.others)
        verdict.status = status_of(contest[0], contest.best, verdict.probability,
                                   in_band(self.thresholds, verdict), in_band(self.leads, verdict))

    cdef const Cells* checked(self, Records queries, Records hidden) except? NULL:
        if queries.width != self.segments.width or (
                hidden is not None and (len(hidden), hidden.width) != (len(queries), queries.width)):
            raise ValueError("the queries need every field, and one hidden record each or none")
        return NULL if hidden is None else &hidden.cells

    cdef Py_ssize_t search_bytes(self) noexcept:
        return (self.k + MOST_HOLDERS) * sizeof(Hit) + self.segments.n_segments * sizeof(Progress)

    cdef Progress* start(self, Query* query, uint8_t* space) noexcept:
        start_query(query, self.form, self.k, self.margin)
        query.hits = <Hit*>space
        return <Progress*>(query.hits + self.k + MOST_HOLDERS)

    def radii(self, Records queries not None, Records hidden):
        """How far each query is searched."""
        cdef const Cells* own = self.checked(queries, hidden)
        cdef double[::1] radii = np.empty(len(queries))
        cdef uint8_t filled[MAX_FIELDS]
        cdef int64_t counts[MAX_COUNTS]
        cdef Case case
        cdef Py_ssize_t row
        case.filled, case.counts = filled, counts
        with nogil:
            for row in range(radii.shape[0]):
                self.open(&case, &queries.cells, own, row)
                if case.sparse:
                    self.count(&case)
                radii[row] = self.radius_of(&case)
        return radii.base

    def decide(self, Records queries not None, Records hidden, nearest):
        """The parts of `Candidates`; those of `Evidence`; the odds and the claims; and of the queries.

        Those are their flags, counts and verdicts. `nearest` is what a search within the `radii` found.
        """
        cdef const Cells* own = self.checked(queries, hidden)
        cdef Py_ssize_t row, n_hits, n = len(queries), n_fields = self.form.n_fields
        cdef Hits hits = Hits(nearest, self.segments, n, self.k)
        cdef uint8_t[::1] space = np.empty(self.search_bytes(), np.uint8)
        cdef uint8_t[:, ::1] filled = np.empty((n, n_fields), np.uint8)
        cdef int64_t[:, ::1] counts = np.empty((n, self.describer.n_counts), np.int64)
        cdef double[:, ::1] verdicts = np.empty((n, sizeof(Verdict) // sizeof(double)))
        cdef Buffer outcomes = Buffer(), measures = Buffer(), swapped = Buffer(), extras = Buffer()
        cdef Buffer borrowed = Buffer(), sparse = Buffer(), odds = Buffer(), claims = Buffer()
        cdef Findings findings = Findings(self.segments, None, True)
        cdef Query query
        cdef Sheet sheet
        cdef Case case
        self.start(&query, &space[0])
        with nogil:
            for row in range(n):
                case.filled, case.counts = &filled[row, 0], &counts[row, 0]
                self.open(&case, &queries.cells, own, row)
                self.count(&case)
                hits.load(row, &query)
                self.add_holders(&case, &query, &queries.cells, row)
                n_hits = query.n_hits
                sheet.outcomes = <uint8_t*>outcomes.claim(n_hits * n_fields)
                sheet.measures = <Measures*>measures.claim(n_hits * n_fields * sizeof(Measures))
                sheet.swapped = <uint8_t*>swapped.claim(n_hits)
                sheet.extras = <float*>extras.claim(n_hits * self.describer.n_extras * sizeof(float))
                sheet.borrowed = <uint8_t*>borrowed.claim(n_hits * n_fields)
                sheet.odds = <double*>odds.claim(n_hits * sizeof(double))
                sheet.claims = <double*>claims.claim(n_hits * sizeof(double))
                memset(sparse.claim(n_hits), case.sparse, n_hits)
                self.judge(&case, query.hits, n_hits, sheet, <Verdict*>&verdicts[row, 0])
                findings.add(&query)
        found, shape = findings.parts(&query), (findings.n_hits, n_fields)
        evidence = (
            outcomes.array(np.uint8).reshape(shape),
            measures.array(np.float32).reshape(*shape, sizeof(Measures) // sizeof(float)),
            swapped.array(np.uint8),
            extras.array(np.float32).reshape(findings.n_hits, self.describer.n_extras),
            found[1],
            borrowed.array(np.bool_).reshape(shape),
            sparse.array(np.bool_))
        return (found, evidence, odds.array(float), claims.array(float), filled.base.view(np.bool_),
                counts.base, verdicts.base.T)

    def score(self, Records queries not None, const int64_t[::1] query_rows, Records records not None):
        """The parts of `Evidence` on queries[query_rows[i]] and records[i], and the odds of each alone.

        It is quickest if the pairs of one query lie together.
        """
        cdef Py_ssize_t row, n = len(records), n_fields = self.form.n_fields
        check_pairs(queries, query_rows, records, np.arange(n), n_fields)
        cdef uint8_t[:, ::1] outcomes = np.empty((n + 1, n_fields), np.uint8)
        cdef float[:, :, ::1] measures = np.empty((n + 1, n_fields, sizeof(Measures) // sizeof(float)), "f")
        cdef uint8_t[::1] swapped = np.empty(n + 1, np.uint8), sparse = np.empty(n + 1, np.uint8)
        cdef float[::1] extras = np.empty(n * self.describer.n_extras + 1, "f")
        cdef double[::1] distances = np.empty(n), odds = np.empty(n)
        cdef Sheet sheet = Sheet(&outcomes[0, 0], <Measures*>&measures[0, 0, 0], &swapped[0], &extras[0],
                                 NULL, NULL, NULL)
        cdef uint8_t filled[MAX_FIELDS]
        cdef int64_t ours[MAX_COUNTS]
        cdef int64_t theirs[MAX_COUNTS]
        cdef Text cells[MAX_FIELDS]
        cdef Verdict verdict
        cdef Case case
        case.filled, case.counts = filled, ours
        with nogil:
            for row in range(n):
                if not row or query_rows[row] != query_rows[row - 1]:
                    self.open(&case, &queries.cells, NULL, query_rows[row])
                    self.count(&case)
                    self.place_in_band(&case, &verdict)
                load_record(&records.cells, row, n_fields, cells)
                self.segments.count_record(cells, theirs, case.cells, case.counts)
                distances[row], sparse[row] = self.distance(case.cells, cells), case.sparse
                odds[row] = odds_of(self.weigh(&case, cells, theirs, distances[row], sheet, row))
                odds[row] *= in_band(self.priors, &verdict)
        evidence = (outcomes.base[:n], measures.base[:n], swapped.base[:n],
                    extras.base[:-1].reshape(n, self.describer.n_extras), distances.base,
                    np.zeros((n, n_fields), np.bool_), sparse.base[:n].view(np.bool_))
        return evidence, odds.base

    def look_up(self, list cells not None, candidate, bytes path=None, bytes token=b""):
        """One query, from its cleaned cells, in one call without the GIL.

        Returns its status, its threshold, the best candidate's entity, and the candidates, likeliest first.
        Each is a `candidate`: a named tuple of id, distance and probability. Returns None instead if the file
        at `path` does not start with `token`.
        """
        cdef Py_ssize_t i, n_fields = self.form.n_fields, room = self.k + MOST_HOLDERS
        cdef int64_t offsets[MAX_FIELDS + 3]
        if len(cells) != n_fields:
            raise ValueError("the query needs every field")
        cdef bytes data = b"".join(cells)
        offsets[0] = 0
        for i in range(n_fields + 2):
            offsets[i + 1] = offsets[i] + (len(<bytes?>cells[i]) if i < n_fields else 0)
        cdef Cells queries = Cells(&offsets[0], <const uint8_t*>data, 1, n_fields + 2)
        cdef uint8_t filled[MAX_FIELDS]
        cdef int64_t counts[MAX_COUNTS]
        cdef Verdict verdict
        cdef Query query
        cdef Case case
        cdef Sheet sheet
        cdef uint8_t* space = <uint8_t*>malloc(self.search_bytes() + room * (
            2 * sizeof(double) + n_fields * (sizeof(Measures) + 2) + self.describer.n_extras * sizeof(float)
            + 1))
        if not space:
            raise MemoryError
        cdef Progress* progress = self.start(&query, space)
        cdef const Hit* hits = query.hits
        sheet.odds = <double*>(space + self.search_bytes())
        sheet.claims = sheet.odds + room
        sheet.measures = <Measures*>(sheet.claims + room)
        sheet.extras = <float*>(sheet.measures + room * n_fields)
        sheet.outcomes = <uint8_t*>(sheet.extras + room * self.describer.n_extras)
        sheet.borrowed, sheet.swapped = sheet.outcomes + room * n_fields, sheet.outcomes + 2 * room * n_fields
        case.filled, case.counts = filled, counts
        cdef const char* lock_file = NULL
        if path is not None:
            lock_file = path
        cdef Text expected = Text(token, len(token))
        cdef bint is_current
        with nogil:
            turn_give()
            is_current = lock_file == NULL or starts_with(lock_file, expected)
            if is_current:
                self.open(&case, &queries, NULL, 0)
                self.count(&case)
                load_query(&query, &queries, 0, False)
                query.radius = self.radius_of(&case)
                run_query(&query, self.segments.each, self.segments.n_segments, self.engine, progress)
                self.add_holders(&case, &query, &queries, 0)
                self.judge(&case, hits, query.n_hits, sheet, &verdict)
            turn_take()
        try:
            if not is_current:
                return None
            i = <Py_ssize_t>verdict.winner
            return (<int>verdict.status, in_band(self.thresholds, &verdict),
                    hits[i].entity.data[:hits[i].entity.size] if i >= 0 else b"",
                    likeliest_first(candidate, hits, sheet.odds, query.n_hits, &verdict))
        finally:
            free(space)
