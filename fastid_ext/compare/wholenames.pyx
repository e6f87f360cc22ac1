"""Describes two whole names: which words pair, how rare they are, and what is left over."""

from libc.math cimport log1p
from libc.string cimport memset

from fastid_ext.compare.comparison cimport MISSING, OTHER_BIRTH_ORDER, OTHER_GENERATION, SAME, SHARED_WORD
from fastid_ext.compare.comparison cimport SOUNDS_ALIKE, SOUNDS_SAME, WORDS_ALIKE, WORDS_WITHIN
from fastid_ext.compare.edits cimport common_prefix, edit_level
from fastid_ext.compare.likeness cimport has_word
from fastid_ext.compare.names cimport NAME_WORDS, Lexicon, Name, NameMarks, WordPairing, add_words
from fastid_ext.compare.names cimport joined_log_odds, lexicon_for, other_newborn, pair_words, read_marks
from fastid_ext.text.letters cimport Spelling
from fastid_ext.text.records cimport same_text
from fastid_ext.text.values cimport MAX_VALUES, marks_of, split_values

cdef double GOOD_CREDIT = 0.4
cdef double ALIKE_A_LETTER = 0.4  # the log-odds from which two whole names sound alike
cdef double RAREST = 9  # log(1 + holders) is taken from this
cdef Py_ssize_t MOST_VALUE_PAIRS = 16
cdef Py_ssize_t LONGEST_STEM = 4


cdef void join_split_words(Name* name, double* counts, const Name* other) noexcept nogil:
    # Two words that are one in the other name become one. They lie side by side in their value.
    cdef Text both
    cdef int j, k, i = 0
    while i + 1 < name.n_words:
        both = Text(name.words[i].data, name.words[i + 1].data + name.words[i + 1].size - name.words[i].data)
        for j in range(other.n_words):
            # The space is one edit, and longer words are allowed another.
            if other.words[j].size > max(name.words[i].size, name.words[i + 1].size) + 1 and edit_level(
                    both, other.words[j], 4) <= 1 + (both.size > 8):
                name.words[i], counts[i], name.n_words = both, min(counts[i], counts[i + 1]), name.n_words - 1
                for k in range(i + 1, name.n_words):
                    name.words[k], counts[k] = name.words[k + 1], counts[k + 1]
                break
        else:
            i += 1


cdef inline void read_name(Text value, Text first_value, const double* first_counts, Name* name,
                           double* counts) noexcept nogil:
    # Only the words of a cell's first value have been counted.
    cdef Name first
    cdef int i, j
    name.n_words = first.n_words = 0
    add_words(value, 0, name)
    add_words(first_value, 0, &first)
    for i in range(name.n_words):
        counts[i] = 0
        for j in range(first.n_words):
            counts[i] = first_counts[j] if same_text(name.words[i], first.words[j]) else counts[i]


cdef inline double rarity(Text word, double count) noexcept nogil:
    return max(RAREST - log1p(count), 0.5) * min(word.size / 4.0, 1.0)


cdef bint share_word(Text a, Text b) noexcept nogil:
    cdef Name name
    cdef int i
    name.n_words = 0
    add_words(a, 0, &name)
    for i in range(name.n_words):
        if name.words[i].size > 1 and has_word(b, name.words[i]):
            return True
    return False


cdef void note_short_form(Text word, const Name* other, Extras* out) noexcept nogil:
    cdef int i, n_initials = 0
    for i in range(other.n_words):
        out.stem = max(out.stem, min(common_prefix(word, other.words[i]), LONGEST_STEM))
        n_initials += n_initials < word.size and word.data[n_initials] == other.words[i].data[0]
    if n_initials == word.size and word.size > 1:
        out.initials = 1


cdef void measure(const Lexicon* lexicon, Name* a, Name* b, double* our_counts, double* their_counts,
                  Extras* out) noexcept nogil:
    cdef WordPairing pairing
    cdef Spelling x, y
    cdef double credits[NAME_WORDS]  # of the second name's words
    cdef double left[2]
    cdef double rarity_left[2]
    cdef double weight
    cdef int i, j, last = -1
    join_split_words(a, our_counts, b)
    join_split_words(b, their_counts, a)
    pair_words(lexicon, a, b, &pairing)
    memset(out, 0, sizeof(Extras))
    memset(credits, 0, sizeof(credits))
    left[0] = left[1] = rarity_left[0] = rarity_left[1] = 0
    out.weakest, out.second_weakest, out.in_order = 12, 12, 1
    for i in range(a.n_words):
        j = pairing.partners[i]
        if j >= 0:
            credits[j], weight = pairing.credits[i], max(our_counts[i], their_counts[j])
            out.credit += credits[j]
            out.rare_credit += credits[j] * min(rarity(a.words[i], weight), rarity(b.words[j], weight))
            out.log_odds += max(pairing.log_odds[i], 0.0)
            out.second_weakest = min(out.second_weakest, max(out.weakest, pairing.log_odds[i]))
            out.weakest = min(out.weakest, pairing.log_odds[i])
        if pairing.credits[i] < GOOD_CREDIT:
            left[0], rarity_left[0] = left[0] + 1, rarity_left[0] + rarity(a.words[i], our_counts[i])
            note_short_form(a.words[i], b, out)
        else:
            out.in_order, last = out.in_order * (j > last), j
    for j in range(b.n_words):
        if credits[j] < GOOD_CREDIT:
            left[1], rarity_left[1] = left[1] + 1, rarity_left[1] + rarity(b.words[j], their_counts[j])
            note_short_form(b.words[j], a, out)
    out.fewest_left, out.most_left = min(left[0], left[1]), max(left[0], left[1])
    out.least_rarity_left = min(rarity_left[0], rarity_left[1])
    out.most_rarity_left = max(rarity_left[0], rarity_left[1])
    out.joined = max(joined_log_odds(lexicon, a, b, &x, &y), -20.0)
    out.joined_a_letter = out.joined / max(x.size, y.size, 1)
    out.best_log_odds = max(out.joined, out.log_odds + min(out.weakest, 0))
    out.first_credit = min(pairing.credits[0], credits[0])
    out.last_credit = min(pairing.credits[a.n_words - 1], credits[b.n_words - 1])
    out.fewest_words, out.most_words = min(a.n_words, b.n_words), max(a.n_words, b.n_words)


cdef Outcome describe_whole(const Comparer* comparer, Nicknames nicknames, const double* tables,
                            Text a, Text b, const double* our_counts, const double* their_counts,
                            Measures* out, Extras* extras) noexcept nogil:
    # The counts are those of the other holders of each word. Of several values, the likest two count.
    cdef Text ours[MAX_VALUES]
    cdef Text theirs[MAX_VALUES]
    cdef double counts[2][NAME_WORDS]
    cdef int i, j, best_i = -1, best_j = 0, n_ours = split_values(a, ours), n_theirs = split_values(b, theirs)
    cdef NameMarks our_marks = NameMarks(0, 0, 0, 0), their_marks = NameMarks(0, 0, 0, 0)
    cdef Name x, y
    cdef Extras tried
    read_marks(a, &our_marks)
    read_marks(b, &their_marks)
    cdef Lexicon lexicon = lexicon_for(nicknames, tables, our_marks, their_marks)
    memset(extras, 0, sizeof(Extras))
    out[0] = Measures(0, 0, -1, 0, 0)
    for i in range(min(n_ours, MOST_VALUE_PAIRS // max(n_theirs, 1))):
        for j in range(n_theirs):
            read_name(ours[i], ours[0], our_counts, &x, counts[0])
            read_name(theirs[j], theirs[0], their_counts, &y, counts[1])
            if x.n_words and y.n_words:
                measure(&lexicon, &x, &y, counts[0], counts[1], &tried)
                if best_i < 0 or (tried.best_log_odds - 2 * tried.most_left
                                  > extras.best_log_odds - 2 * extras.most_left):
                    extras[0], best_i, best_j = tried, i, j
    if best_i < 0:
        return MISSING
    cdef Outcome outcome = comparer.describe(ours[best_i], theirs[best_j], nicknames, out)
    out.overlap = extras.credit / extras.most_words
    extras.lone_suffix = (our_marks.generation > 0) != (their_marks.generation > 0)
    extras.same_suffix = our_marks.generation and our_marks.generation == their_marks.generation
    extras.across_scripts = our_marks.script != their_marks.script
    extras.script = max(our_marks.script, their_marks.script)
    if other_newborn(our_marks, their_marks):
        return OTHER_BIRTH_ORDER
    if our_marks.generation and their_marks.generation and not extras.same_suffix:
        return OTHER_GENERATION
    if same_text(ours[best_i], theirs[best_j]):
        a, b = marks_of(a), marks_of(b)
        return SOUNDS_SAME if min(a.size, b.size) > 3 and not same_text(
            Text(a.data + 3, a.size - 3), Text(b.data + 3, b.size - 3)) else SAME
    if extras.fewest_left == 0 and extras.credit == extras.fewest_words:
        return WORDS_WITHIN
    if extras.fewest_left == 0:
        return WORDS_ALIKE
    if extras.joined_a_letter > ALIKE_A_LETTER and not share_word(ours[best_i], theirs[best_j]):
        return SOUNDS_ALIKE
    return SHARED_WORD if extras.credit >= 1 else outcome
