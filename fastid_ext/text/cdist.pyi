import numpy as np

from fastid_ext.text.codepoints import CodePoints

class Columns:
    start: int
    stop: int
    def __init__(self, a: CodePoints, b: CodePoints, start: int, max_columns: int) -> None: ...
    def compare(self, first: int, end: int, max_edits: int, out: np.ndarray) -> None: ...
