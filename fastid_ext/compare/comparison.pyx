"""What a comparison declares. The search and the features branch on nothing else."""

from enum import IntEnum

Level = IntEnum("Level", {"TOP": TOP_LEVEL, "TRANSPOSED": TRANSPOSED, "MISSING": NO_LEVEL}, module=__name__)
N_MEASURES = sizeof(Measures) // sizeof(float)


cdef class Comparison:
    """`depth` is the level up to which lists prove: 0 with none, 1 by equal values, 2 by `find_near` too.

    `is_metric` says that the levels obey the triangle inequality, and `graded` that one person's values may
    lie many levels apart. With `has_axes` a value is packed float32, and its level the Euclidean distance.
    `by_words` puts two values that share a word at level 1 at most. A `weighed` value is a text as in
    weighed.pxd, and its level comes from the cosine of bags.pyx.
    """

    def __init__(self, *, depth, is_metric, top_level=TOP_LEVEL, graded=False, transposes=False,
                 has_axes=False, by_words=False, weighed=False):
        self.depth, self.is_metric, self.top_level = depth, is_metric, top_level
        self.graded, self.transposes, self.has_axes, self.by_words = graded, transposes, has_axes, by_words
        self.weighed = weighed

    cdef Comparison using(self, Leveller level, Signer signature, Describer describe, Filer file_under=NULL,
                          Finder find_near=NULL, int n_keys=0):
        self.comparer = Comparer(level, signature, describe, file_under, find_near, NULL, n_keys, self.depth,
                                 self.is_metric, self.has_axes, self.by_words, self.weighed)
        return self


cdef object pack_comparers(comparisons):
    # Bytes that hold an array of Comparer.
    cdef Comparison each
    packed = bytearray()
    for each in comparisons:
        if each is None or each.comparer.level == NULL:
            raise ValueError("unknown comparison")
        packed += (<char*>&each.comparer)[:sizeof(Comparer)]
    return packed
