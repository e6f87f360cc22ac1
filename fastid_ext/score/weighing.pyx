"""Weighs a record against those of a registry, and a query's candidates against each other."""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from fastid_ext.compare.mahalanobis cimport combine, field_distance
from fastid_ext.index.segment cimport load_record, stored
from fastid_ext.score.constraints cimport in_conflict
from fastid_ext.score.features cimport Pair
from fastid_ext.score.pooling cimport borrow
from fastid_ext.score.scoring cimport Described, odds_of

cdef enum:
    MOST_CONTENDERS = 32
    MOST_FELLOWS = 4  # A person's likeliest so many records stand for them.

cdef double least_best = 0.1  # With lower odds nobody is matched, whoever is whose copy.
cdef double least_share = 0.002  # A candidate with a lower probability is no rival worth a comparison.
cdef double best_share = 0.25  # as in the resolver


cdef class Weigher:
    """Immutable. `copy_odds` multiplies the scorer's odds that two stored records are one person."""

    def __init__(self, Mahalanobis metric not None, Segments segments not None,
                 PairDescriber describer not None, PairScorer scorer not None, Radii reach not None,
                 count_scale, copy_odds):
        self.metric, self.segments, self.describer, self.form = metric, segments, describer, &metric.form
        self.scorer, self.reach, self.count_scale, self.copy_odds = scorer, reach, count_scale, copy_odds
        n_fields = metric.form.n_fields
        if not (segments.width - 2 == describer.n_fields == scorer.weights.n_fields == n_fields
                and scorer.weights.n_extras <= describer.n_extras <= MAX_EXTRAS
                and reach.surprises.shape[0] == n_fields):
            raise ValueError("every part must be of the same fields")

    cdef void open(self, Case* case, const Cells* queries, const Cells* hidden,
                   Py_ssize_t row) noexcept nogil:
        load_record(queries, row, self.form.n_fields, case.cells)
        case.hides = hidden != NULL
        if case.hides:
            load_record(hidden, row, self.form.n_fields, case.hidden)
        self.look_over(case)

    cdef void look_over(self, Case* case) noexcept nogil:
        cdef int field
        for field in range(self.form.n_fields):
            case.filled[field] = case.cells[field].size > 0
        case.sparse = self.reach.is_sparse(case.filled)

    cdef void discount(self, const Case* case, const Text* cells, int64_t* counts) noexcept nogil:
        # Were the hidden record counted, a relative's shared telephone would look commoner than it will.
        if case.hides:
            self.describer.discount(case.hidden, cells, counts)

    cdef void count(self, Case* case) noexcept nogil:
        self.segments.count_record(case.cells, case.counts)
        self.discount(case, case.cells, case.counts)

    cdef double distance(self, const Text* query, const Text* cells) noexcept nogil:
        cdef double parts[MAX_FIELDS]
        cdef int field
        for field in range(self.form.n_fields):
            parts[field] = field_distance(self.form, field, query, cells[field])
        return combine(self.form.matrix, parts, self.form.n_fields)

    cdef double log_odds(self, const Case* case, const Hit* hit, Sheet sheet, Py_ssize_t i) noexcept nogil:
        # Of the query's candidate i.
        cdef int field, n = self.form.n_fields
        cdef Text cells[MAX_FIELDS]
        cdef int64_t counts[MAX_COUNTS]
        cdef const uint32_t* codes = hit.segment.codes + hit.row * hit.segment.width
        cdef bint pooled
        for field in range(n):
            cells[field] = stored(hit.segment, hit.row, field)
        memset(sheet.borrowed + i * n, 0, n)
        pooled = hit.entity.size and borrow(
            self.form, case.cells, self.segments.each, self.segments.n_segments, hit, cells,
            sheet.borrowed + i * n)
        if pooled:
            codes = NULL
        self.segments.count_record(cells, counts, case.cells, NULL if case.hides else case.counts, codes)
        self.discount(case, cells, counts)
        return self.weigh(case, cells, counts, hit.distance, sheet, i)

    cdef double weigh(self, const Case* case, const Text* cells, const int64_t* counts, double distance,
                      Sheet sheet, Py_ssize_t i) noexcept nogil:
        # The evidence goes to the sheet's line i.
        cdef int n = self.form.n_fields
        cdef float* extras = sheet.extras + i * self.describer.n_extras
        sheet.swapped[i] = self.describer.describe_pair(
            Pair(&case.cells[0], cells, case.counts, counts), self.count_scale, sheet.outcomes + i * n,
            sheet.measures + i * n, extras)
        cdef Described pair = Described(
            sheet.outcomes + i * n, sheet.measures + i * n, extras, sheet.swapped[i], distance, case.sparse)
        return self.scorer.score(&pair)

    cdef double as_copy(self, const Case* case, const Hit** fellows, int n_fellows) noexcept nogil:
        # The odds that a stored record is the person of its `fellows`. None of them may rule it out.
        cdef uint8_t outcomes[MAX_FIELDS]
        cdef Measures measures[MAX_FIELDS]
        cdef float extras[MAX_EXTRAS]
        cdef Text cells[MAX_FIELDS]
        cdef int64_t counts[MAX_COUNTS]
        cdef uint8_t swapped
        cdef Sheet sheet = Sheet(&outcomes[0], &measures[0], &swapped, &extras[0], NULL, NULL, NULL)
        cdef double log_odds, total = 0, best = -INFINITY
        cdef int i, field
        for i in range(n_fellows):
            for field in range(self.form.n_fields):
                cells[field] = stored(fellows[i].segment, fellows[i].row, field)
            self.segments.count_record(cells, counts)
            self.discount(case, cells, counts)
            log_odds = self.weigh(case, cells, counts, self.distance(case.cells, cells), sheet, 0)
            if in_conflict(outcomes, &self.scorer.confirming[0], self.form.n_fields):
                return 0
            total, best = total + log_odds, max(best, log_odds)
        return odds_of((1 - best_share) * total / n_fellows + best_share * best) * self.copy_odds

    cdef void count_copies_once(self, const Hit* hits, Py_ssize_t n_hits, const double* odds,
                                double* claims) noexcept nogil:
        # A candidate that is probably a likelier one's person claims only the chance that it is not.
        # Two that were given different entities are two people.
        cdef Py_ssize_t order[MOST_CONTENDERS]
        cdef const Hit* people[MOST_CONTENDERS][MOST_FELLOWS]
        cdef int sizes[MOST_CONTENDERS]
        cdef bint named[MOST_CONTENDERS]
        cdef uint8_t filled[MAX_FIELDS]
        cdef int64_t counts[MAX_COUNTS]
        cdef int at, field, person, home, n_people = 0
        cdef int n = contenders(odds, n_hits, order) if self.copy_odds > 0 and n_hits > 1 else 0
        cdef double likeliest, likely
        cdef const Hit* hit
        cdef Case case
        memcpy(claims, odds, n_hits * sizeof(double))
        case.filled, case.counts, case.hides = filled, counts, True
        for at in range(n if n > 1 else 0):
            hit, home, likeliest = hits + order[at], n_people, 1
            if at:
                for field in range(self.form.n_fields):
                    case.cells[field] = case.hidden[field] = stored(hit.segment, hit.row, field)
                self.look_over(&case)
                self.count(&case)
            for person in range(n_people):
                if not (named[person] and hit.entity.size):
                    likely = self.as_copy(&case, people[person], sizes[person])
                    if likely > likeliest:
                        home, likeliest = person, likely
            if home == n_people:
                sizes[home], named[home], n_people = 0, False, n_people + 1
            else:
                claims[order[at]] /= 1 + likeliest
            named[home] |= hit.entity.size > 0
            if sizes[home] < MOST_FELLOWS:
                people[home][sizes[home]] = hit
                sizes[home] += 1


cdef int contenders(const double* odds, Py_ssize_t n_hits, Py_ssize_t* order) noexcept nogil:
    # Writes the positions of the candidates who bear on the answer, the likeliest first. Returns how many.
    cdef double best = 0
    cdef Py_ssize_t i
    cdef int at, n = 0
    for i in range(n_hits):
        best = max(best, odds[i])
    for i in range(n_hits if best >= least_best else 0):
        if odds[i] >= least_share * (1 + best):
            at, n = n, n + (n < MOST_CONTENDERS)
            while at and odds[order[at - 1]] < odds[i]:
                if at < n:
                    order[at] = order[at - 1]
                at -= 1
            if at < n:
                order[at] = i
    return n
