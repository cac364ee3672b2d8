"""The re-rankers. A new one is a file here, and its class in the list below."""

from rankwise.diversity.rerankers import calibrated, dpp, mmr, mmr_max, msd, xquad
from rankwise.diversity.reranking import GreedyReranker

RERANKERS: dict[str, GreedyReranker] = {
    reranker.kind: reranker()
    for reranker in [
        msd.MaxSum,
        mmr.MeanMMR,
        mmr_max.MaxMMR,
        dpp.Determinantal,
        xquad.XQuAD,
        calibrated.Calibrated,
    ]
}
