from collections.abc import Callable

import numpy as np

class CodePoints:
    size: int
    lengths: np.ndarray
    def __init__(self, text: str, starts: np.ndarray, missing: np.ndarray) -> None: ...

def from_list(values: list, check_missing: Callable[[int, object], None]) -> CodePoints: ...
