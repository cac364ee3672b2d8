"""The terms that several reports use, in plain words."""

from collections.abc import Iterable

from rankwise.measures.measure import Measure
from rankwise.reports.report import Block, Facts

INTERVAL = "A 95% interval is the range in which the true figure very likely lies."
NDCG = (
    "nDCG is a list's accuracy, from 0 to 1. It is higher where more of the items that a user "
    "wanted are near the top."
)


def measure_terms(measures: Iterable[Measure | str]) -> list[Block]:
    """Return the blocks that say what these measures are.

    >>> measure_terms(["p@5", "p@10"])[1].facts
    {'P': 'Relevant items in the top k, over k'}
    """
    records = [Measure.parse(measure).record for measure in measures]
    return [
        "A measure gives each list a score, and @k means that only its top k items count.",
        Facts({each.title: NDCG if each.name == "ndcg" else each.summary for each in records}),
    ]
