"""Finds each word of one text in another: as it is, run together, respelled, shortened or in an acronym."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp, memset

from fastid_ext.compare.edits cimport common_prefix, edit_level, one_slip
from fastid_ext.compare.likeness cimport NICKNAMED, relation
from fastid_ext.compare.sounds cimport SOUND_ROOM, fold_sounds
from fastid_ext.compare.weighed cimport CODE, FORM, LETTER, NUMERAL, PLAIN, read_words
from fastid_ext.text.records cimport hash_bytes, same_text, text_before

cdef enum:
    SPELLED_WORDS = 16  # So many words without an equal are tried further, which keeps the time linear.
    LONGEST_ACRONYM = 14
    N_SLOTS = 2 * MOST_WORDS

cdef float JOINED = 0.95, WELL_SPELLED = 0.75


cdef bint holds(Text text, Text part) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(text.size - part.size + 1):
        if text.data[at] == part.data[0] and not memcmp(text.data + at, part.data, part.size):
            return True
    return False


cdef inline void give(Credited* side, int i, float credit, int partner) noexcept nogil:
    if credit > side.credits[i]:
        side.credits[i], side.partners[i] = credit, partner


cdef void credit_equals(Credited* ours, const Credited* theirs) noexcept nogil:
    cdef uint8_t slots[N_SLOTS]  # one more than a word's position
    cdef uint32_t slot
    cdef Text text
    cdef int i
    memset(slots, 0, N_SLOTS)
    for i in range(theirs.size + ours.size):
        text = theirs.words[i].text if i < theirs.size else ours.words[i - theirs.size].text
        slot = (hash_bytes(0, text.data, text.size) >> 32) % N_SLOTS
        while slots[slot] and not same_text(theirs.words[slots[slot] - 1].text, text):
            slot = (slot + 1) % N_SLOTS
        if i < theirs.size:
            slots[slot] = slots[slot] or i + 1
        else:
            ours.credits[i - theirs.size], ours.partners[i - theirs.size] = slots[slot] > 0, slots[slot] - 1


cdef void credit_run(Credited* ours, int i, Credited* theirs) noexcept nogil:
    # Our word may be several of theirs, run together.
    cdef Text whole = ours.words[i].text, part
    cdef Py_ssize_t at
    cdef int first, j, end
    for first in range(theirs.size - 1):
        at, end = 0, first
        while end < theirs.size and at < whole.size:
            part = theirs.words[end].text
            if common_prefix(part, Text(whole.data + at, whole.size - at)) < part.size:
                break
            at, end = at + part.size, end + 1
        if at == whole.size and end > first + 1:
            give(ours, i, JOINED, first)
            for j in range(first, end):
                give(theirs, j, JOINED, i)
            return


cdef inline bint is_vowel(uint8_t letter) noexcept nogil:
    return memchr(b"aeiouyh", letter, 7) != NULL


cdef bint abbreviates(Text brief, Text whole) noexcept nogil:
    # As "mgmt" and "intl" do: by letters in their order, of which only the first may be a vowel.
    cdef Py_ssize_t at, n = 1
    for at in range(1, whole.size):
        n += n < brief.size and brief.data[n] == whole.data[at] and (
            brief.data[n] == c"h" or not is_vowel(brief.data[n]))
    return brief.data[0] == whole.data[0] and n == brief.size


cdef bint same_consonants(Text a, Text b) noexcept nogil:
    # Three or more. Many scripts write few vowels.
    cdef Py_ssize_t i = 0, j = 0, n = 0
    while True:
        while i < a.size and is_vowel(a.data[i]):
            i += 1
        while j < b.size and is_vowel(b.data[j]):
            j += 1
        if i == a.size or j == b.size or a.data[i] != b.data[j]:
            return i == a.size and j == b.size and n >= 3
        i, j, n = i + 1, j + 1, n + 1


cdef float spelling_credit(Text brief, Text whole, Text a, Text b, Nicknames known) noexcept nogil:
    # Of two words, the shorter first, and their sounds.
    cdef Py_ssize_t start = common_prefix(a, b), least = min(a.size, b.size), most = max(a.size, b.size)
    cdef int edits, cap = <int>min(most * 2 // 5 + 1, 7)
    cdef float credit = 0
    if brief.size == 1:
        return 0.4 * (brief.data[0] == whole.data[0])
    if same_text(a, b):
        return 0.9
    if whole.size >= 4 and (one_slip(brief, whole) or (most >= 4 and one_slip(a, b))):
        return 0.85 if whole.size >= 7 else 0.75 if whole.size >= 5 else 0.55
    if known.size and relation(known, brief, whole) == NICKNAMED:
        return 0.7
    if common_prefix(brief, whole) == brief.size:
        return 0.75 if brief.size >= 4 else 0.55 if brief.size == 3 else 0.35
    if abbreviates(brief, whole):
        credit = 0.65 if brief.size >= 3 else 0.35
    elif same_consonants(a, b) or start >= 6 or (least >= 4 and (holds(a, b) or holds(b, a))):
        credit = 0.6
    elif start >= 4:
        credit = 0.1 * start
    if cap > 2 and most - least < cap:
        edits = edit_level(a, b, cap)
        if edits < cap:
            credit = max(credit, 1 - 1.5 * edits / most)
    return credit


cdef float code_credit(Text brief, Text whole) noexcept nogil:
    # One slip makes another code, but a shop may add letters for a colour or a country.
    if brief.size < 3 + (brief.size + 3 < whole.size) or not holds(whole, brief):
        return 0
    return 0.4 + 0.5 * brief.size / whole.size


cdef inline int open_words(const Credited* side, int* places, uint8_t* room, Text* sounds) noexcept nogil:
    # Those that have no partner yet. Codes go first, as they tell most.
    cdef int i, turn, n = 0
    for turn in range(2):
        for i in range(side.size):
            if (side.credits[i] < JOINED and side.words[i].sort != FORM and n < SPELLED_WORDS
                    and (side.words[i].sort == CODE) != turn):
                places[n], sounds[n] = i, fold_sounds(side.words[i].text, room + n * SOUND_ROOM)
                n += 1
    return n


cdef void credit_spellings(Credited* ours, Credited* theirs, Nicknames known) noexcept nogil:
    cdef uint8_t room[2][SPELLED_WORDS * SOUND_ROOM]
    cdef Text sounds[2][SPELLED_WORDS]
    cdef int places[2][SPELLED_WORDS]
    cdef int i, j, n_theirs = open_words(theirs, places[1], room[1], sounds[1])
    cdef Word a, b
    cdef float credit
    for i in range(open_words(ours, places[0], room[0], sounds[0])):
        for j in range(n_theirs):
            a, b = ours.words[places[0][i]], theirs.words[places[1][j]]
            if a.text.size > b.text.size:
                a, b = b, a
            if a.sort == NUMERAL or b.sort == NUMERAL or (a.sort > FORM and a.sort == b.sort):
                continue
            if a.sort == CODE or b.sort == CODE:
                credit = code_credit(a.text, b.text) * (1 if a.sort == CODE else 0.6)
            else:
                credit = spelling_credit(a.text, b.text, sounds[0][i], sounds[1][j], known)
            give(ours, places[0][i], credit, places[1][j])
            give(theirs, places[1][j], credit, places[0][i])


cdef uint32_t spell_out(Text rest, const Credited* side, int first, int n_skips,
                        uint32_t* failed) noexcept nogil:
    # The words, from `first` on, whose beginnings spell `rest`; 0 if none do. Light ones may be left out.
    cdef uint32_t used, state = 1u << (2 * rest.size + n_skips)
    cdef Py_ssize_t n
    if first >= min(side.size, <int>SPELLED_WORDS) or failed[first] & state:
        return 0
    cdef Word word = side.words[first]
    for n in range(1, common_prefix(rest, word.text) + 1):
        used = 1u << first if n == rest.size else spell_out(
            Text(rest.data + n, rest.size - n), side, first + 1, n_skips, failed)
        if used:
            return used | 1u << first
    n_skips -= word.weight > 1 and word.sort != FORM
    used = spell_out(rest, side, first + 1, n_skips, failed) if n_skips >= 0 else 0
    failed[first] |= state * (used == 0)
    return used


cdef void credit_acronym(Credited* ours, int i, Credited* theirs) noexcept nogil:
    cdef Text text = ours.words[i].text
    cdef uint32_t failed[SPELLED_WORDS]
    cdef uint32_t used
    cdef int j, n_used = 0, n_new = 0
    cdef float credit
    memset(failed, 0, sizeof(failed))
    used = spell_out(text, theirs, 0, text.size > 3, failed)
    for j in range(1, theirs.size):
        used = used or spell_out(text, theirs, j, 0, failed)
    for j in range(SPELLED_WORDS):
        n_used += used >> j & 1
        n_new += (used >> j & 1) * (theirs.credits[j] < JOINED)
    if n_used < 2:
        return
    credit = 0.45 if text.size == 2 or not n_new else 0.7 if text.size == 3 or n_used == 2 else 0.85
    ours.acronym = max(ours.acronym, <int>text.size)
    give(ours, i, credit, -1)
    for j in range(SPELLED_WORDS):
        if used >> j & 1:
            give(theirs, j, credit, i)


cdef void credit_runs(Credited* ours, Credited* theirs) noexcept nogil:
    cdef int i, n = 0
    for i in range(ours.size):
        if ours.credits[i] < 1 and ours.words[i].sort != LETTER and n < 2 * SPELLED_WORDS:
            credit_run(ours, i, theirs)
            n += 1


cdef void credit_acronyms(Credited* ours, Credited* theirs) noexcept nogil:
    cdef int i
    for i in range(min(ours.size, <int>SPELLED_WORDS)):
        if (ours.credits[i] < WELL_SPELLED and ours.words[i].sort == PLAIN and ours.words[i].weight > 1
                and ours.words[i].text.size <= LONGEST_ACRONYM):
            credit_acronym(ours, i, theirs)


cdef void credit_words(Text a, Text b, Nicknames known, Credited* ours, Credited* theirs) noexcept nogil:
    if text_before(b, a):  # The result is the same whichever is asked.
        a, b, ours, theirs = b, a, theirs, ours
    ours.size, theirs.size = read_words(a, ours.words, MOST_WORDS), read_words(b, theirs.words, MOST_WORDS)
    ours.acronym = theirs.acronym = 0
    credit_equals(ours, theirs)
    credit_equals(theirs, ours)
    credit_runs(ours, theirs)
    credit_runs(theirs, ours)
    credit_spellings(ours, theirs, known)
    if max(ours.size, theirs.size) <= SPELLED_WORDS:  # In a long text, some initials always fit.
        credit_acronyms(ours, theirs)
        credit_acronyms(theirs, ours)


def word_credits(bytes a not None, bytes b not None):
    """For each of two cleaned values, its words with their weights and credits. Legal forms are left out."""
    cdef Credited sides[2]
    credit_words(Text(a, len(a)), Text(b, len(b)), Nicknames(NULL, 0), sides, sides + 1)
    return [
        [(sides[at].words[i].text.data[:sides[at].words[i].text.size].decode(), sides[at].words[i].weight,
          sides[at].credits[i]) for i in range(sides[at].size) if sides[at].words[i].sort != FORM]
        for at in range(2)]
