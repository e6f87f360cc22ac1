from fastid_ext.compare.mahalanobis import Mahalanobis
from fastid_ext.index.segment import Segments
from fastid_ext.score.features import PairDescriber
from fastid_ext.score.reach import Radii
from fastid_ext.score.scoring import PairScorer

class Weigher:
    def __init__(
        self,
        metric: Mahalanobis,
        segments: Segments,
        describer: PairDescriber,
        scorer: PairScorer,
        reach: Radii,
        count_scale: float,
        copy_odds: float,
    ) -> None: ...
