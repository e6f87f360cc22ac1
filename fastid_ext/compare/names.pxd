# A person's name as words, and the pairing of two names' words in any order.
#
# The marks of a name's cell are a letter for its script, one for its generation and one for a newborn's order
# and sex, each "." for none, and then anything that tells apart names that sound the same.

from fastid_ext.compare.comparison cimport Nicknames
from fastid_ext.text.letters cimport Spelling
from fastid_ext.text.records cimport Text


cdef enum:
    NAME_WORDS = 8


cdef struct NameMarks:
    int script
    int generation
    int order
    int sex


cdef struct Name:
    int n_words
    Text words[NAME_WORDS]
    int parts[NAME_WORDS]  # 0 given, 1 middle, 2 family


cdef struct Lexicon:
    # What is known of the spellings of two names.
    Nicknames nicknames
    const double* letters  # the table for their scripts, or NULL
    bint latin_first  # The table wants the second name first.


cdef struct WordPairing:
    # By word of the first name: its partner or -1, how alike they are from 0 to 1, and the log-odds.
    int partners[NAME_WORDS]
    double credits[NAME_WORDS]
    double log_odds[NAME_WORDS]


cdef inline bint other_newborn(NameMarks a, NameMarks b) noexcept nogil:
    return (a.order and b.order and a.order != b.order) or (a.sex and b.sex and a.sex != b.sex)


cdef void read_marks(Text value, NameMarks* marks) noexcept nogil
cdef void add_words(Text value, int part, Name* name) noexcept nogil
cdef Lexicon lexicon_for(Nicknames nicknames, const double* tables, NameMarks a, NameMarks b) noexcept nogil
cdef double text_log_odds(const Lexicon* lexicon, Text a, Text b) noexcept nogil
cdef void pair_words(const Lexicon* lexicon, const Name* a, const Name* b, WordPairing* out) noexcept nogil
cdef double joined_log_odds(const Lexicon* lexicon, const Name* a, const Name* b, Spelling* ours,
                            Spelling* theirs) noexcept nogil
