"""Pairs the words of two names, and counts the edits between paired spellings."""

from fastid_ext.compare.likeness cimport word_credit
from fastid_ext.text.letters cimport N_SCRIPTS, N_SYMBOLS, count_edits, spell, spelling_log_odds
from fastid_ext.text.records cimport Records, cell
from fastid_ext.text.values cimport MAX_VALUES, marks_of, split_values

import numpy as np

cdef double SURE_A_LETTER = 1.6  # the log-odds that a well spelled word earns for each letter
cdef double LEAST_TO_COUNT = -2  # Below these log-odds, two names of one person are not spellings of one.


cdef void read_marks(Text value, NameMarks* marks) noexcept nogil:
    # Fills in what is still unknown.
    cdef Text text = marks_of(value)
    if text.size >= 3:
        if not marks.script and 0 < text.data[0] - c"A" < N_SCRIPTS:
            marks.script = text.data[0] - c"A"
        marks.generation = marks.generation or (text.data[1] if text.data[1] != c"." else 0)
        if text.data[2] != c"." and not (marks.order or marks.sex):
            marks.order, marks.sex = text.data[2] & 15, (text.data[2] >> 4) - 3


cdef void add_words(Text value, int part, Name* name) noexcept nogil:
    # The last place goes to the last word, which is most often the family name.
    cdef Py_ssize_t i, start = 0
    for i in range(value.size + 1):
        if i == value.size or value.data[i] == c" ":
            if i > start:
                name.n_words += name.n_words < NAME_WORDS
                name.words[name.n_words - 1] = Text(value.data + start, i - start)
                name.parts[name.n_words - 1] = part
            start = i + 1


cdef Lexicon lexicon_for(Nicknames nicknames, const double* tables, NameMarks a, NameMarks b) noexcept nogil:
    cdef int script = 0 if a.script and b.script else a.script + b.script
    return Lexicon(nicknames, tables + script * N_SYMBOLS * N_SYMBOLS, script and b.script)


cdef inline double log_odds_of(const Lexicon* lexicon, const Spelling* a, const Spelling* b) noexcept nogil:
    if lexicon.latin_first:
        a, b = b, a
    return spelling_log_odds(lexicon.letters, a, b)


cdef inline void count_in(const Lexicon* lexicon, const Spelling* a, const Spelling* b,
                          double* counts) noexcept nogil:
    if lexicon.latin_first:
        a, b = b, a
    count_edits(lexicon.letters, a, b, counts)


cdef inline void spell_words(const Name* name, int first, int n, Spelling* out) noexcept nogil:
    cdef int i
    out.size = 0
    for i in range(first, first + n):
        spell(name.words[i % name.n_words], out)


cdef double text_log_odds(const Lexicon* lexicon, Text a, Text b) noexcept nogil:
    cdef Spelling ours, theirs
    ours.size = theirs.size = 0
    spell(a, &ours)
    spell(b, &theirs)
    return log_odds_of(lexicon, &ours, &theirs)


cdef void pair_words(const Lexicon* lexicon, const Name* a, const Name* b, WordPairing* out) noexcept nogil:
    # The likest first, until one name has no word left. Words of one part win a tie.
    cdef double credits[NAME_WORDS][NAME_WORDS]
    cdef double log_odds[NAME_WORDS][NAME_WORDS]
    cdef double worth, best
    cdef Spelling ours
    cdef Spelling theirs[NAME_WORDS]
    cdef int i, j, _, best_i = 0, best_j = 0, taken = 0
    for j in range(b.n_words if lexicon.letters else 0):
        spell_words(b, j, 1, theirs + j)
    for i in range(a.n_words):
        out.partners[i], out.credits[i], out.log_odds[i] = -1, 0, 0
        spell_words(a, i, lexicon.letters != NULL, &ours)
        for j in range(b.n_words):
            credits[i][j], log_odds[i][j] = word_credit(a.words[i], b.words[j], lexicon.nicknames), 0
            if lexicon.letters and min(a.words[i].size, b.words[j].size) == 1:
                log_odds[i][j] = 2 if credits[i][j] else -2
            elif lexicon.letters:
                worth = log_odds_of(lexicon, &ours, theirs + j)
                log_odds[i][j] = max(worth, 6 * credits[i][j]) if credits[i][j] else max(worth, -8.0)
                worth /= SURE_A_LETTER * max(ours.size, theirs[j].size, 2)
                credits[i][j] = max(credits[i][j], 0.9 * min(worth, 1.0))
    for _ in range(min(a.n_words, b.n_words)):
        best = -1
        for i in range(a.n_words):
            for j in range(b.n_words if out.partners[i] < 0 else 0):
                worth = credits[i][j] + 0.01 * log_odds[i][j] + 0.05 * (a.parts[i] == b.parts[j])
                if worth > best and not taken >> j & 1:
                    best, best_i, best_j = worth, i, j
        out.partners[best_i], taken = best_j, taken | 1 << best_j
        out.credits[best_i], out.log_odds[best_i] = credits[best_i][best_j], log_odds[best_i][best_j]


cdef double joined_log_odds(const Lexicon* lexicon, const Name* a, const Name* b, Spelling* ours,
                            Spelling* theirs) noexcept nogil:
    # Of all the letters, whatever the spaces. Either name's first word may be the other's last.
    cdef int turn
    cdef int turns[3]
    cdef double log_odds, best = -1e9
    cdef bint turn_ours = a.n_words > b.n_words
    cdef const Name* turned = a if turn_ours else b
    cdef Spelling tried
    turns[0], turns[1], turns[2] = 0, 1, turned.n_words - 1
    spell_words(a, 0, a.n_words, ours)
    spell_words(b, 0, b.n_words, theirs)
    for turn in range(min(turned.n_words, 3)):
        spell_words(turned, turns[turn], turned.n_words, &tried)
        log_odds = log_odds_of(lexicon, &tried if turn_ours else ours, theirs if turn_ours else &tried)
        if log_odds > best:
            best, (ours if turn_ours else theirs)[0] = log_odds, tried
    return best


def expected_edits(Records a not None, Records b not None, const double[:, :, ::1] tables):
    """How often each edit was made in each script, if row i of each column is a name of one person."""
    if len(a) != len(b) or np.shape(tables) != (N_SCRIPTS, N_SYMBOLS, N_SYMBOLS):
        raise ValueError("the names must come in pairs, and each script needs a table")
    result = np.zeros(np.shape(tables))
    cdef double[:, :, ::1] counts = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(a.cells.n_rows):
            count_pair(cell(&a.cells, row, 0), cell(&b.cells, row, 0), &tables[0, 0, 0], &counts[0, 0, 0])
    return result


cdef void count_pair(Text a, Text b, const double* tables, double* counts) noexcept nogil:
    cdef Text values[2][MAX_VALUES]
    cdef Name ours, theirs
    cdef NameMarks our_marks = NameMarks(0, 0, 0, 0), their_marks = NameMarks(0, 0, 0, 0)
    cdef Spelling x, y
    cdef WordPairing pairing
    cdef double by_words = 0, joined
    cdef int i
    if not (split_values(a, values[0]) and split_values(b, values[1])):
        return
    ours.n_words = theirs.n_words = 0
    read_marks(a, &our_marks)
    read_marks(b, &their_marks)
    add_words(values[0][0], 0, &ours)
    add_words(values[1][0], 0, &theirs)
    cdef Lexicon lexicon = lexicon_for(Nicknames(NULL, 0), tables, our_marks, their_marks)
    counts += lexicon.letters - tables
    pair_words(&lexicon, &ours, &theirs, &pairing)
    for i in range(ours.n_words):
        by_words += max(pairing.log_odds[i], 0.0)
    joined = joined_log_odds(&lexicon, &ours, &theirs, &x, &y)
    if joined > by_words - 2 and joined > 2 * LEAST_TO_COUNT and lexicon.letters != tables:
        count_in(&lexicon, &x, &y, counts)
        return
    for i in range(ours.n_words):
        if pairing.partners[i] >= 0:
            spell_words(&ours, i, 1, &x)
            spell_words(&theirs, pairing.partners[i], 1, &y)
            # Within one script most words are equal, and those show nothing of how spellings vary.
            if min(x.size, y.size) > 1 and log_odds_of(&lexicon, &x, &y) > LEAST_TO_COUNT and (
                    lexicon.letters != tables or pairing.credits[i] < 1):
                count_in(&lexicon, &x, &y, counts)
