from typing import Any

from fastid_ext.score.scoring import PairScorer

TOP_RANK: float

class Mixture(PairScorer):
    def __init__(self, *arguments: Any) -> None: ...
