"""Compares the three parts of two names, after moving the query's words to where the record has them."""

from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport MISSING, MOVED, NEIGHBOURS_SWAPPED, NICKNAME, OTHER_BIRTH_ORDER
from fastid_ext.compare.comparison cimport DIFFERENT, FAINT, OTHER_GENERATION, SAME, SIMILAR, SLIP
from fastid_ext.compare.comparison cimport SOUNDS_ALIKE, SOUNDS_SAME, TWO_SLIPS, describe_cells
from fastid_ext.compare.likeness cimport jaro_winkler
from fastid_ext.compare.names cimport NAME_WORDS, Lexicon, Name, NameMarks, WordPairing, add_words
from fastid_ext.compare.names cimport lexicon_for, other_newborn, pair_words, read_marks, text_log_odds
from fastid_ext.compare.sounds cimport SOUND_ROOM, fold_sounds
from fastid_ext.text.records cimport same_text
from fastid_ext.text.values cimport MAX_VALUES, marks_of, split_values

cdef enum:
    GIVEN = 0
    MIDDLE = 1
    FAMILY = 2
    PART_ROOM = 256

cdef double LEAST_TO_MOVE = 0.6  # the credit of a word that is worth moving


cdef inline bint agrees(int outcome) noexcept nogil:
    return outcome in (SAME, SLIP, NEIGHBOURS_SWAPPED, NICKNAME, SOUNDS_SAME)


cdef inline Text first_value(Text cell) noexcept nogil:
    cdef Text values[MAX_VALUES]
    return values[0] if split_values(cell, values) else Text(cell.data, 0)


cdef int compare_part(const Comparer* comparer, const Lexicon* lexicon, Text a, Text b,
                      Measures* out) noexcept nogil:
    cdef int outcome = describe_cells(comparer, a, b, lexicon.nicknames, out)
    cdef Text ours = marks_of(a), theirs = marks_of(b)
    cdef uint8_t room[2][SOUND_ROOM]
    cdef double a_letter
    if outcome == SAME and min(ours.size, theirs.size) > 3:
        if not same_text(Text(ours.data + 3, ours.size - 3), Text(theirs.data + 3, theirs.size - 3)):
            out[0] = Measures(0.9, 0.8, 1, 0, 0)
            return SOUNDS_SAME
    if outcome == MISSING or agrees(outcome):
        return outcome
    a, b = first_value(a), first_value(b)
    if outcome in (TWO_SLIPS, SIMILAR, FAINT) and same_text(fold_sounds(a, room[0]), fold_sounds(b, room[1])):
        out[0] = Measures(0.9, 0.8, 1, 0, 0)
        return SOUNDS_SAME
    if lexicon.letters and outcome in (TWO_SLIPS, SIMILAR, FAINT, DIFFERENT):
        a_letter = text_log_odds(lexicon, a, b) / max(a.size, b.size, 3)
        if a_letter > 0.2:
            a_letter = min(a_letter / 1.5, 1.0)
            out[0] = Measures(0.8 + 0.15 * a_letter, 0.6 + 0.25 * a_letter, 2 - a_letter, 0, 0)
            return SOUNDS_ALIKE
    return outcome


cdef int likest_left(const Name* name, const int* homes, Text given) noexcept nogil:
    # Of the words that have no part yet, the last of those most like the given name, or -1.
    cdef int i, best = -1
    for i in range(name.n_words if given.size else 0):
        if homes[i] < 0 and (
                best < 0 or jaro_winkler(name.words[i], given) >= jaro_winkler(name.words[best], given)):
            best = i
    return best


cdef bint move_words(const Lexicon* lexicon, const Text* ours, const Text* theirs, int* homes, Name* name,
                     NameParts* out) noexcept nogil:
    # Gives each of the query's words its part. False if all stay where they are.
    cdef Name other
    cdef WordPairing pairing
    cdef int i, part, home, vacant = -1
    cdef int sources[3]
    cdef int n_words[3]
    name.n_words = other.n_words = 0
    for part in range(3):
        add_words(first_value(ours[part]), part, name)
        add_words(first_value(theirs[part]), part, &other)
        sources[part], n_words[part] = -1, 0
    pair_words(lexicon, name, &other, &pairing)
    for i in range(name.n_words):
        homes[i] = -1
        if pairing.credits[i] >= LEAST_TO_MOVE and name.words[i].size > 1:
            home = homes[i] = other.parts[pairing.partners[i]]
            n_words[home] += 1
            # A word leaves no part that fits as it is, and enters none.
            if home != name.parts[i] and (agrees(out.outcomes[home]) or agrees(out.outcomes[name.parts[i]])):
                homes[i], n_words[home] = name.parts[i], n_words[home] - 1
                n_words[name.parts[i]] += 1
            elif home != name.parts[i]:
                sources[home] = name.parts[i]
                out.swapped |= home + name.parts[i] == GIVEN + FAMILY
    if max(sources[0], sources[1], sources[2]) < 0:
        return False
    for i in range(name.n_words):
        n_words[name.parts[i]] += homes[i] < 0 and sources[name.parts[i]] < 0
    if sources[GIVEN] == MIDDLE and sources[FAMILY] < 0 and not agrees(out.outcomes[FAMILY]):
        # The given name stands second and the last word is not the family name, so that comes first.
        for i in range(name.n_words if homes[name.n_words - 1] < 0 and homes[0] < 0 else 0):
            if homes[i] < 0:
                homes[i], out.swapped = FAMILY if name.parts[i] == GIVEN else MIDDLE, True
    elif sources[FAMILY] >= 0 and not n_words[GIVEN]:
        i = likest_left(name, homes, first_value(theirs[GIVEN]))
        if i >= 0:
            homes[i], n_words[GIVEN], out.moved[GIVEN] = GIVEN, 1, True
            n_words[name.parts[i]] -= sources[name.parts[i]] < 0
    for i in range(3):
        part = (MIDDLE + i) % 3  # The given name is filled first.
        vacant = part if not n_words[part] and first_value(ours[part]).size else vacant
    # A middle word joins those that it finds, as a second surname does. Any other takes their place.
    for i in range(name.n_words):
        if homes[i] < 0:
            homes[i] = vacant if sources[name.parts[i]] in (GIVEN, FAMILY) and vacant >= 0 else name.parts[i]
        if homes[i] != name.parts[i]:
            out.moved[homes[i]] = out.moved[name.parts[i]] = True
    return True


cdef void describe_parts(const Comparer* comparer, Nicknames nicknames, const double* tables,
                         const Text* ours, const Text* theirs, NameParts* out) noexcept nogil:
    cdef NameMarks our_marks = NameMarks(0, 0, 0, 0), their_marks = NameMarks(0, 0, 0, 0)
    cdef uint8_t room[PART_ROOM]
    cdef int homes[NAME_WORDS]
    cdef Name name
    cdef Py_ssize_t size
    cdef int i, part
    out.swapped = False
    for part in range(3):
        read_marks(ours[part], &our_marks)
        read_marks(theirs[part], &their_marks)
    cdef Lexicon lexicon = lexicon_for(nicknames, tables, our_marks, their_marks)
    if our_marks.script == their_marks.script:
        lexicon.letters = NULL
    for part in range(3):
        out.moved[part] = False
        out.outcomes[part] = compare_part(comparer, &lexicon, ours[part], theirs[part], out.measures + part)
    if not (agrees(out.outcomes[GIVEN]) and agrees(out.outcomes[FAMILY])):
        for part in range(3 if move_words(&lexicon, ours, theirs, homes, &name, out) else 0):
            if not out.moved[part]:
                continue
            size = 0
            for i in range(name.n_words):
                if homes[i] == part and size + name.words[i].size < PART_ROOM:
                    memcpy(room + size, name.words[i].data, name.words[i].size)
                    size += name.words[i].size + 1
                    room[size - 1] = c" "
            out.outcomes[part] = compare_part(
                comparer, &lexicon, Text(&room[0], max(size - 1, 0)), theirs[part], out.measures + part)
            if not size and first_value(theirs[part]).size and part != MIDDLE:
                out.outcomes[part] = MOVED
    if our_marks.generation and their_marks.generation and our_marks.generation != their_marks.generation:
        out.outcomes[FAMILY], out.measures[FAMILY] = OTHER_GENERATION, Measures(0, 0, 8, 0, 0)
    # A newborn that is marked as one of several has a twin, whom another middle name points to.
    if other_newborn(our_marks, their_marks) or (
            our_marks.order != their_marks.order and out.outcomes[GIVEN] == MISSING
            and out.outcomes[MIDDLE] == DIFFERENT):
        out.outcomes[GIVEN], out.measures[GIVEN] = OTHER_BIRTH_ORDER, Measures(0, 0, 8, 0, 0)
