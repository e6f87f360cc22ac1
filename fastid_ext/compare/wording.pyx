"""Texts and the names of organisations: which words they share, how rare those are, and what is left."""

from libc.math cimport log, log1p, sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from fastid_ext.compare.bags cimport Bag, cosine_of, fill_bag
from fastid_ext.compare.comparison cimport DIFFERENT, FAINT, INITIAL, MISSING, OTHER_CODE, OTHER_NUMBER, SAME
from fastid_ext.compare.comparison cimport SAME_CODE, SAME_WORDS, SHARED_WORD, SIMILAR, TOP_LEVEL, WORDS_ALIKE
from fastid_ext.compare.comparison cimport WORDS_WITHIN, Comparison
from fastid_ext.compare.credits cimport Credited, credit_words, holds
from fastid_ext.compare.edits cimport edit_level
from fastid_ext.compare.weighed cimport CODE, COUNTED_WORDS, FORM, HEAVIEST, NUMERAL, PLAIN, Word
from fastid_ext.text.records cimport same_text
from fastid_ext.text.values cimport MAX_VALUES, split_values

cdef double RAREST = 10  # log(1 + holders) is taken from this
cdef double RARE = 5  # the rarity from which a word is taken to say much
cdef double WELL_SPELLED = 0.68  # A word with one slip, or with the same sounds, has more credit.
cdef float FOUND = 0.4  # the credit from which a word is not left over

cdef enum:
    MOST_TRIED = 6  # of the words left over, as codes and in other texts

cdef Wording no_wording
WORDING = tuple(<dict>no_wording)  # the names of the extras, in order


cdef struct Tally:
    # Of one side's words, by rarity.
    double total, shared, exactly, rarest_shared, rarest_left, code, code_left, first, elsewhere
    double telling_left  # the numerals, letters and opposites
    double least_credit
    uint32_t sorts_left
    int n_words, n_left, n_forms, n_same_forms


cdef inline double holders(const Context* context, int i) noexcept nogil:
    # Other than the record itself; -1 if they were not counted.
    if context.counts == NULL or not 0 <= i < COUNTED_WORDS:
        return -1
    return max(context.counts[i] - 1, 0) * context.count_scale


cdef inline double rarity(Word word, double count) noexcept nogil:
    cdef double weight = <double>word.weight / HEAVIEST
    cdef double counted = RAREST * sqrt(weight) if count < 0 else max(RAREST - log1p(count), 1.0)
    return counted * weight * min(word.text.size + 1, 5) / 5


cdef bint stands_in(const Context* context, Text word) noexcept nogil:
    cdef int i
    for i in range(context.n_others):
        if holds(context.others[i], word):
            return True
    return False


cdef Tally tally(const Credited* side, const Credited* other, const Context* own,
                 const Context* theirs) noexcept nogil:
    cdef Tally t
    cdef Word word
    cdef double worth, credit
    cdef int i, partner, n_tried = 0
    memset(&t, 0, sizeof(Tally))
    t.least_credit = 1
    for i in range(side.size):
        word, credit, partner = side.words[i], side.credits[i], side.partners[i]
        if word.sort == FORM:
            t.n_forms, t.n_same_forms = t.n_forms + 1, t.n_same_forms + (credit == 1)
            continue
        worth = rarity(word, holders(own, i))
        if credit >= FOUND and partner >= 0 and other.words[partner].text.size > 1:
            # A slip in a common word makes no rare one.
            worth = min(worth, rarity(Word(word.text, other.words[partner].weight, PLAIN),
                                      max(holders(own, i), holders(theirs, partner))))
        t.first = t.first if t.n_words else credit
        t.total, t.shared, t.n_words = t.total + worth, t.shared + credit * worth, t.n_words + 1
        t.exactly += worth * (credit > 0.9)
        t.rarest_shared = max(t.rarest_shared, credit * worth)
        if word.sort == CODE:
            t.code = max(t.code, credit * worth)
        if word.weight > 1:
            t.least_credit = min(t.least_credit, credit)
        if credit >= FOUND or word.weight == 1:
            continue
        t.n_left, t.rarest_left = t.n_left + 1, max(t.rarest_left, worth)
        if word.sort == CODE:
            t.code_left = max(t.code_left, worth)
        elif word.sort != PLAIN:
            t.sorts_left, t.telling_left = t.sorts_left | 1u << word.sort, t.telling_left + worth
        if word.text.size >= 4 and worth > t.elsewhere and n_tried < 2 * MOST_TRIED:
            t.elsewhere, n_tried = worth if stands_in(theirs, word.text) else t.elsewhere, n_tried + 1
    t.total = max(t.total, 1e-9)
    return t


cdef int codes_left(const Credited* side, Text* codes) noexcept nogil:
    cdef int i, n = 0
    for i in range(side.size):
        if side.words[i].sort == CODE and side.credits[i] < FOUND and n < MOST_TRIED:
            codes[n] = side.words[i].text
            n += codes[n].size >= 4
    return n


cdef double code_likeness(const Credited* ours, const Credited* theirs) noexcept nogil:
    cdef Text codes[2][MOST_TRIED]
    cdef int i, j, edits, n_theirs = codes_left(theirs, codes[1])
    cdef double best = 0
    for i in range(codes_left(ours, codes[0])):
        for j in range(n_theirs):
            edits = edit_level(codes[0][i], codes[1][j], 7)
            if edits < 7:
                best = max(best, 1 - <double>edits / max(codes[0][i].size, codes[1][j].size))
    return best


cdef double shared_letters(const Credited* ours, const Credited* theirs) noexcept nogil:
    # Dice's coefficient.
    cdef uint8_t counts[1024]
    cdef const Credited* side
    cdef uint32_t pair
    cdef Py_ssize_t at
    cdef int i, turn, n = 0, shared = 0
    memset(counts, 0, sizeof(counts))
    for turn in range(2):
        side, pair = theirs if turn else ours, 0
        for i in range(side.size):
            for at in range(side.words[i].text.size if side.words[i].sort != FORM else 0):
                pair, n = (pair << 5 | side.words[i].text.data[at] & 31) & 1023, n + 1
                if not turn:
                    counts[pair] += counts[pair] < 255
                elif counts[pair]:
                    counts[pair], shared = counts[pair] - 1, shared + 1
    return 2.0 * shared / max(n, 1)


cdef Outcome outcome_of(const Tally* a, const Tally* b, const Wording* found, double likeness) noexcept nogil:
    cdef double rest = min(a.shared / max(a.total - a.telling_left, 1e-9),
                           b.shared / max(b.total - b.telling_left, 1e-9))
    if min(a.least_credit, b.least_credit) > 0.9 and found.shared:
        return SAME_WORDS
    if found.other_number and rest >= 0.75:
        return OTHER_NUMBER
    if found.code >= RARE:
        return SAME_CODE
    if found.least_code_left >= RARE and likeness >= 0.25:
        return OTHER_CODE
    if found.acronym >= 3 and a.n_left + b.n_left <= 1 and not found.shared_exactly:
        return INITIAL
    if not found.shared_exactly and likeness < WELL_SPELLED:  # Mason and Madison
        return FAINT if likeness >= 0.2 else DIFFERENT
    if not a.n_left + b.n_left and likeness >= 0.5:
        return WORDS_ALIKE
    if not min(a.n_left, b.n_left) and likeness >= 0.35:
        return WORDS_WITHIN
    if likeness >= 0.55:
        return SIMILAR
    if found.rarest_shared >= RARE and likeness >= 0.2:
        return SHARED_WORD
    return FAINT if likeness >= 0.2 else DIFFERENT


cdef Outcome measure(Text x, Text y, Nicknames known, const Context* contexts, Measures* out,
                     Wording* found) noexcept nogil:
    cdef Credited ours, theirs
    credit_words(x, y, known, &ours, &theirs)
    cdef Tally a = tally(&ours, &theirs, contexts, contexts + 1)
    cdef Tally b = tally(&theirs, &ours, contexts + 1, contexts)
    cdef double our_share = a.shared / a.total, their_share = b.shared / b.total
    out[0] = Measures(<float>sqrt(our_share * their_share), <float>max(our_share, their_share),
                      <float>level(x, y, TOP_LEVEL), 0, 0)
    found.cosine, found.least_share = 1 - out.gap / TOP_LEVEL, min(our_share, their_share)
    found.shared, found.shared_exactly = log1p(min(a.shared, b.shared)), log1p(min(a.exactly, b.exactly))
    found.rarest_shared = min(a.rarest_shared, b.rarest_shared)
    found.least_left = log1p(max(min(a.total - a.shared, b.total - b.shared), 0.0))
    found.most_left = log1p(max(a.total - a.shared, b.total - b.shared, 0.0))
    found.least_rarest_left = min(a.rarest_left, b.rarest_left)
    found.most_rarest_left = max(a.rarest_left, b.rarest_left)
    found.letters, found.first_word = shared_letters(&ours, &theirs), min(a.first, b.first)
    found.fewest_words = log(max(min(a.n_words, b.n_words), 1))
    found.most_words = log(max(a.n_words, b.n_words, 1))
    found.code, found.code_likeness = min(a.code, b.code), code_likeness(&ours, &theirs)
    found.least_code_left, found.most_code_left = min(a.code_left, b.code_left), max(a.code_left, b.code_left)
    found.other_number = a.sorts_left & b.sorts_left != 0
    found.lone_number = (a.sorts_left ^ b.sorts_left) >> NUMERAL & 1
    found.acronym = min(max(ours.acronym, theirs.acronym), 5)
    found.form = 0 if not (a.n_forms and b.n_forms) else 1 if min(a.n_same_forms, b.n_same_forms) else -1
    found.elsewhere = max(a.elsewhere, b.elsewhere)
    return SAME if same_text(x, y) else outcome_of(&a, &b, found, out.likeness)


cdef Outcome describe_wording(Text a, Text b, Nicknames known, const Context* contexts, Measures* out,
                              Wording* extras) noexcept nogil:
    # Of two cells, each with its context. Of several values, the two most alike count.
    cdef Text values[2][MAX_VALUES]
    cdef Context sides[2]
    cdef int i, j, n_theirs = split_values(b, values[1])
    cdef Outcome outcome, best = MISSING
    cdef Measures measures
    cdef Wording found
    out[0] = Measures(0, 0, -1, 0, 0)
    for i in range(split_values(a, values[0])):
        for j in range(n_theirs):
            sides[0], sides[1] = contexts[0], contexts[1]
            if i:
                sides[0].counts = NULL
            if j:
                sides[1].counts = NULL
            outcome = measure(values[0][i], values[1][j], known, sides, &measures, &found)
            if best == MISSING or outcome == SAME or (best != SAME and measures.likeness > out.likeness):
                out[0], extras[0], best = measures, found, outcome
    return best


cdef double level(Text a, Text b, int cap) noexcept nogil:
    cdef Bag ours, theirs
    fill_bag(a, &ours)
    fill_bag(b, &theirs)
    return TOP_LEVEL * (1 - cosine_of(&ours, &theirs))


cdef uint32_t signature(Text text) noexcept nogil:
    return 1


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    cdef Context contexts[2]
    cdef Wording found
    memset(contexts, 0, sizeof(contexts))
    return measure(a, b, known, contexts, out, &found)


cdef Comparison words = Comparison(depth=0, is_metric=False, graded=True, weighed=True)
WORDS = words.using(level, signature, describe)
