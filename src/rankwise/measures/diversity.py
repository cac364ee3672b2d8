"""Each list's value for any measure of distance, by name."""

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.types import Doubles
from rankwise.data.catalogue.distances import Space
from rankwise.data.catalogue.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.measures.measure import Measure, MeasureLike
from rankwise.measures.record import Evidence, Need
from rankwise.measures.registry import records


def per_list(
    measure: MeasureLike,
    run: Run,
    items: Items | Space,
    history: Interactions | None = None,
    *,
    truth: Judgments | None = None,
    threads: int | None = None,
) -> Doubles:
    """Measure the distances in each list of a run.

    Args:
        measure: Such as "ild@5", "eild@20" or "epd@10".
        run: The lists.
        items: Their tags, vectors or distances. To measure many runs that share `run.items` by
            ILD or EILD, pass `space_of(items, run.items)`.
        history: The users' past likes, for EPD.
        truth: The judgments, for a measure that names `rel`.
        threads: The most threads to use.

    Returns:
        A value for each list in the run's order, or NaN where it has no pair to compare.

    >>> items = Items.from_frame({"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]})
    >>> run = Run.from_frame({"query": [1, 1, 1], "item": ["a", "b", "c"], "rank": [1, 2, 3]})
    >>> [per_list(measure, run, items).round(3).tolist() for measure in ("ild@2", "ild@3")]
    [[0.0], [0.667]]
    """
    parsed = Measure.parse(measure)
    if not parsed.is_distance:
        names = ", ".join(record.name for record in records() if Need.ITEMS in record.needs)
        raise SettingError(f"{parsed} is not a measure of distance. Choose from: {names}.")
    parsed.require_inputs(truth=truth, items=items, history=history)
    return np.asarray(parsed.of_run(run, Evidence(truth, items, history, threads)))
