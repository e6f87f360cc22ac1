from fastid_ext.compare.comparison import Comparison

WORDING: tuple[str, ...]
WORDS: Comparison
