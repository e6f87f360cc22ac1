"""Which words are common in a column, and so weigh less. Any other word is taken to be rare."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

HEAVIEST = 16  # as in weighed.pxd

# A word is kept in the model only if it is in so many different texts, and beside so many different words on
# each side. So the name of one person, however often and in whatever notes it is written, is not.
_LEAST_TEXTS, _LEAST_NEIGHBOURS = 5, 4
_SURELY_COMMON = 40  # texts. Then its neighbours do not matter, as those of "Kong" do not.
_MOST_DIGITS = 4  # A longer number may be somebody's.
_FEW_TEXTS = 500  # Fewer are taken to be the first of so many, as they cannot show that a word is commoner.

# Articles and the like in the main languages, which say nothing even where a table is too small to show it
LIGHT_WORDS = tuple(
    """the of and for in on at to by with from an de del della dei di da do dos das du des la le les el
    los las al y et und fur der die den von van het en per para por sur ve va""".split()
)


def common_words(texts: Iterable[Sequence[str]]) -> tuple[tuple[str, int], ...]:
    """Each with its weight, which is in proportion to its inverse document frequency."""
    distinct = set(map(tuple, texts))
    holders = Counter(word for words in distinct for word in set(words))
    before, after = defaultdict[str, set[object]](set), defaultdict[str, set[object]](set)
    for number, words in enumerate(distinct):
        for left, word, right in zip((number, *words), words, (*words[1:], number), strict=False):
            if _LEAST_TEXTS <= holders[word] < _SURELY_COMMON:
                before[word].add(left)
                after[word].add(right)
    n_texts = max(len(distinct), _FEW_TEXTS)
    return tuple(
        (word, max(round(HEAVIEST * math.log(n_texts / count) / math.log(n_texts / 2)), 2))
        for word, count in sorted(holders.items())
        if count >= _SURELY_COMMON or min(len(before[word]), len(after[word])) >= _LEAST_NEIGHBOURS
        if word[0] != "!" and sum(map(str.isdigit, word)) <= _MOST_DIGITS
    )
