"""Models on `Documents`."""

from rankwise.rankers.base import Ranker
from rankwise.rankers.column import ColumnRanker
from rankwise.rankers.imported import ImportedLinear, ImportedTrees
from rankwise.rankers.lambdamart import LambdaMART
from rankwise.rankers.ranknet import RankNet
from rankwise.rankers.ranksvm import RankSVM

RANKERS: dict[str, type[Ranker]] = {
    ranker.kind: ranker for ranker in (RankSVM, LambdaMART, RankNet, ColumnRanker)
}

__all__ = [
    "RANKERS",
    "ColumnRanker",
    "ImportedLinear",
    "ImportedTrees",
    "LambdaMART",
    "RankNet",
    "RankSVM",
    "Ranker",
]
