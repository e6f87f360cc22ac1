"""The distance between texts: the cosine of their words and letter trigrams, weighted by rarity.

A word's mass is the square of its weight, as in TF-IDF. It is shared between the whole word and its trigrams,
both by their sound. Masses are whole numbers, so no order of adding them changes a distance.
"""

from libc.math cimport sqrt
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from fastid_ext.compare.sounds cimport SOUND_ROOM, fold_sounds
from fastid_ext.compare.weighed cimport CODE, FORM, NUMERAL, Word, read_words
from fastid_ext.text.records cimport hash_bytes, hash_step

cdef enum:
    FULL_LENGTH = 6  # A shorter word has less mass.
    SHORT = 4  # Up to this length the whole word has half of the mass, and beyond it a quarter.
    ACRONYM_MASS = 200
    MOST_INITIALS = 8
    MOST_SLOTS = 2048


cdef inline void add_gram(Bag* bag, uint64_t key, uint32_t mass) noexcept nogil:
    bag.keys[bag.size], bag.masses[bag.size] = key >> 32, mass
    bag.size, bag.total = bag.size + 1, bag.total + mass


cdef inline void add_word(Bag* bag, Word word) noexcept nogil:
    cdef uint8_t room[SOUND_ROOM]
    cdef Text text = word.text if word.sort == CODE or word.sort == NUMERAL else fold_sounds(word.text, room)
    cdef uint32_t mass = word.weight * word.weight * (min(word.text.size, <Py_ssize_t>FULL_LENGTH) + 2) // 2
    cdef uint32_t own = mass // (2 if word.text.size <= SHORT else 4), trigram = c" " << 8 | text.data[0]
    cdef Py_ssize_t at, n = min(text.size, <Py_ssize_t>MOST_TRIGRAMS)
    cdef uint32_t each = (mass - own) // n
    add_gram(bag, hash_bytes(1, text.data, text.size), mass - n * each)
    for at in range(1, n + 1 if each else 0):
        trigram = (trigram << 8 | (text.data[at] if at < text.size else c" ")) & 0xFFFFFF
        add_gram(bag, hash_step(2, trigram), each)


cdef void fill_bag(Text value, Bag* bag) noexcept nogil:
    # A legal form has no mass. The initials of a few words count as one more, so that an acronym finds them.
    cdef Word words[SEARCHED_WORDS]
    cdef uint8_t initials[SEARCHED_WORDS]
    cdef uint8_t room[SOUND_ROOM]
    cdef int i, n_initials = 0
    cdef Text sounds
    bag.size = bag.total = 0
    for i in range(read_words(value, words, SEARCHED_WORDS)):
        if words[i].sort != FORM:
            add_word(bag, words[i])
            initials[n_initials] = words[i].text.data[0]
            n_initials += words[i].weight > 1
    if 3 <= n_initials <= MOST_INITIALS:
        sounds = fold_sounds(Text(&initials[0], n_initials), room)
        add_gram(bag, hash_bytes(1, sounds.data, sounds.size), ACRONYM_MASS)
    if not bag.size:
        add_gram(bag, hash_bytes(1, value.data, value.size), 1)


cdef double cosine_of(const Bag* a, const Bag* b) noexcept nogil:
    # Each gram counts with the lesser of its two masses.
    cdef uint32_t keys[MOST_SLOTS]
    cdef uint16_t left[MOST_SLOTS]  # one more than the mass, so that 0 is a free slot
    cdef uint32_t slot, taken, shared = 0, mask = 63
    cdef int i
    while mask < 4 * a.size and mask < MOST_SLOTS - 1:
        mask = 2 * mask + 1
    memset(left, 0, (mask + 1) * sizeof(uint16_t))
    for i in range(a.size):
        slot = a.keys[i] & mask
        while left[slot] and keys[slot] != a.keys[i]:
            slot = (slot + 1) & mask
        keys[slot], left[slot] = a.keys[i], max(left[slot], 1) + a.masses[i]
    for i in range(b.size):
        slot = b.keys[i] & mask
        while left[slot] and keys[slot] != b.keys[i]:
            slot = (slot + 1) & mask
        if left[slot]:
            taken = min(left[slot] - 1, b.masses[i])
            left[slot], shared = left[slot] - taken, shared + taken
    return shared / sqrt(<double>a.total * b.total)
