from libc.stdint cimport int64_t

from fastid_ext.compare.comparison cimport Measures, Nicknames, Outcome
from fastid_ext.text.records cimport Text


cdef struct Wording:
    # What the score learns of two texts. It holds nothing but floats. A word counts by its rarity, and of
    # the two texts' figures the lesser and the greater are given, so that their order does not matter.
    float cosine
    float shared  # the words that both have, each by its credit
    float shared_exactly
    float rarest_shared
    float least_share  # of a text's words that the other has
    float least_left
    float most_left
    float least_rarest_left
    float most_rarest_left
    float letters  # the share of their pairs of letters, whatever the words
    float first_word  # the lesser credit of the two first words
    float fewest_words
    float most_words
    float code  # the rarest that both have
    float least_code_left
    float most_code_left
    float code_likeness  # of two codes that are left
    float other_number  # Each has a numeral, a letter or an opposite where the other has another.
    float lone_number
    float acronym
    float form  # 1 for a legal form in common, and -1 for two that differ
    float elsewhere  # the rarest word left that stands in another text of the other record


cdef struct Context:
    # What is known of one side beyond its cell.
    const int64_t* counts  # the holders of the first words of its first value, or NULL
    double count_scale
    const Text* others  # its other texts
    int n_others


cdef Outcome describe_wording(Text a, Text b, Nicknames known, const Context* contexts, Measures* out,
                              Wording* extras) noexcept nogil
