cdef enum:
    UNKNOWN = 0
    AMBIGUOUS = 1
    MATCH = 2


cdef struct Contest:
    # The odds of a query's best candidate, of the next, and of all but the best.
    double best
    double second
    double others


cdef inline Py_ssize_t rank_list(const double* odds, Py_ssize_t n, Contest* contest) noexcept nogil:
    # Returns the first best, or -1. The rivals are summed in a fixed order.
    cdef Py_ssize_t i, best = -1
    for i in range(n):
        if best < 0 or odds[i] > odds[best]:
            best = i
    contest[0] = Contest(odds[best] if n else 0, 0, 0)
    for i in range(n):
        if i != best:
            contest.second = max(contest.second, odds[i])
            contest.others += odds[i]
    return best


cdef inline int status_of(Contest contest, double odds, double probability, double threshold,
                          double lead) noexcept nogil:
    # Ambiguous is a candidate whose own `odds` would have had it accepted, were it not for its rivals.
    # One that has plainly lost to a rival, as it may to another query, is unknown.
    if not (odds > 0 and odds / (1 + odds) >= threshold):
        return UNKNOWN
    if contest.best > lead * contest.second and probability >= threshold:
        return MATCH
    return AMBIGUOUS if contest.others > contest.best / 20 and contest.best > contest.second / 20 else UNKNOWN
