from fastid_ext.compare.comparison cimport Measures, Nicknames, Outcome, Comparer
from fastid_ext.text.records cimport Text


cdef struct Extras:
    # What the score learns of two whole names. It holds nothing but floats.
    float credit  # of the paired words, summed
    float rare_credit  # the same, each weighed by its rarity
    float log_odds  # of the paired words that speak for the pair
    float weakest  # of the paired words' log-odds
    float second_weakest
    float fewest_left  # words with no good partner, in the name that has fewer such
    float most_left
    float least_rarity_left
    float most_rarity_left
    float stem  # how far a word left over starts like one of the other name, as Nellie does like Nelson
    float initials  # whether a word left over is the other name's initials, as JP is
    float joined  # the log-odds of all the letters
    float joined_a_letter
    float best_log_odds  # by words or joined
    float first_credit  # the lesser, of the two names' first words
    float last_credit
    float fewest_words
    float most_words
    float in_order
    float lone_suffix
    float same_suffix
    float across_scripts
    float script


cdef Outcome describe_whole(const Comparer* comparer, Nicknames nicknames, const double* tables,
                            Text a, Text b, const double* our_counts, const double* their_counts,
                            Measures* out, Extras* extras) noexcept nogil
