"""A whole name, in any order and spelling: the cosine of its pairs of sounds and of consonants.

Many scripts write few vowels, or add some, so the consonants count on their own too. It is no metric.
"""

from libc.stdint cimport uint32_t, uint64_t

from fastid_ext.compare.comparison cimport BIT_WORDS, DIFFERENT, FAINT, N_BITS, SIMILAR, TOP_LEVEL, Comparison
from fastid_ext.compare.comparison cimport Measures, Nicknames, Outcome, level_by_bits, spread_bits, Comparer
from fastid_ext.text.records cimport hash_step

# Spellings of one sound, by first letter and then the longest first. C is the sound of "ch".
cdef bytes SPELLINGS = (
    b"chr=kr ch=C cz=C ck=k ce=se ci=si cy=si c=k dzh=j dj=j dh=d ee=i gh=g kh=h oo=u ou=u ph=f q=k "
    b"shch=s sch=s sh=s sz=s tsch=C tch=C th=t ts=s tz=s w=v x=ks y=i zh=j z=s ")
cdef const char* ALL_RULES = SPELLINGS
cdef bytes FIRST_RULES = bytes([(b" " + SPELLINGS).find(b" %c" % letter) + 1 for letter in range(256)])
cdef const uint8_t* FIRST_RULE_OF = FIRST_RULES  # counted from 1
cdef bytes CONSONANTS = bytes.maketrans(b"Cjgdpflaeiouhv", b"ssktbbr\0\0\0\0\0\0\0")
cdef const uint8_t* CONSONANT_OF = CONSONANTS


cdef inline Py_ssize_t respell(Text rest, const char** sound) noexcept nogil:
    # How many letters at the start of `rest` have another spelling, which `sound` then points to.
    cdef const char* rule = ALL_RULES + FIRST_RULE_OF[rest.data[0]] - 1
    cdef Py_ssize_t n
    while rule[0] == rest.data[0]:
        n = 0
        while n < rest.size and rule[n] == rest.data[n] and rule[n] != c"=":
            n += 1
        if rule[n] == c"=":
            sound[0] = rule + n + 1
            return n
        while rule[0] != c" ":
            rule += 1
        rule += 1
    return 0


cdef Text fold_sounds(Text text, uint8_t* out) noexcept nogil:
    # Writes at most SOUND_ROOM bytes. A doubled sound counts once.
    cdef Py_ssize_t n_read, at = 0, size = 0
    cdef const char* sound = NULL
    cdef char plain[2]
    while at < text.size and size < SOUND_ROOM - 2:
        n_read = respell(Text(text.data + at, text.size - at), &sound) if FIRST_RULE_OF[text.data[at]] else 0
        if not n_read:
            plain[0], plain[1], sound, n_read = text.data[at], c" ", plain, 1
        while True:
            out[size] = sound[0]
            size += size == 0 or out[size] != out[size - 1]
            sound += 1
            if sound[0] == c" ":
                break
        at += n_read
    return Text(out, size)


cdef inline void set_pair(uint64_t* bits, int series, uint8_t before, uint8_t after) noexcept nogil:
    cdef uint64_t mixed = hash_step(hash_step(5, series << 16 | before << 8 | after), 0)
    cdef uint64_t place = (mixed >> 32) * N_BITS >> 32
    bits[place >> 6] |= 1ULL << (place & 63)


cdef void spread(Text text, uint64_t* bits) noexcept nogil:
    cdef uint8_t room[SOUND_ROOM]
    cdef Text sounds = fold_sounds(text, room)
    cdef uint8_t sound, last = c" ", last_consonant = c" "
    cdef Py_ssize_t i
    for i in range(sounds.size + 1):
        sound = sounds.data[i] if i < sounds.size else c" "
        set_pair(bits, 0, last, sound)
        if CONSONANT_OF[sound] and CONSONANT_OF[sound] != last_consonant:
            set_pair(bits, 1, last_consonant, CONSONANT_OF[sound])
            last_consonant = CONSONANT_OF[sound]
        last = sound


cdef double level(Text a, Text b, int cap) noexcept nogil:
    cdef uint64_t ours[BIT_WORDS]
    cdef uint64_t theirs[BIT_WORDS]
    spread_bits(&COMPARER, a, ours)
    spread_bits(&COMPARER, b, theirs)
    return level_by_bits(ours, theirs)


cdef uint32_t signature(Text text) noexcept nogil:
    return 1


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    out.gap = <float>level(a, b, TOP_LEVEL)
    out.likeness = 1 - out.gap / TOP_LEVEL
    return SIMILAR if out.likeness >= 0.6 else FAINT if out.likeness >= 0.4 else DIFFERENT


cdef Comparison sounds = Comparison(depth=0, is_metric=False, graded=True)
SOUNDS = sounds.using(level, signature, describe)
sounds.comparer.spread = spread
cdef Comparer COMPARER = sounds.comparer
