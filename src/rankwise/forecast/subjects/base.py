"""What is particular to the lists of a recommender, a search model or another system."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from rankwise.core.stored import Stored
from rankwise.data.run import Run
from rankwise.data.search.features import Features
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions

# Gives the signals of a response with no empty list, and of its agreement with some runs beside.
Describer: TypeAlias = Callable[[Response, Sequence[Run]], RankedLists]


@dataclass(frozen=True, eq=False)
class Subject(Stored):
    """Describes one kind of list, and forecasts those that are not the usual one.

    The *usual list* is the one that a pipeline gives where a request asks for nothing else.

    Attributes:
        depth: Its length, where that is not the pipeline's own.
    """

    suits: ClassVar[tuple[Serves, ...]]

    depth: int | None

    @property
    def document_features(self) -> Features | None:
        """Those that it reads of any documents."""
        return None

    @property
    def notes(self) -> list[str]:
        """What `train` says of it, beside the skill."""
        return []

    @property
    def summary(self) -> dict[str, Any]:
        """What `info` shows of it, by title."""
        return {}

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        """Prepare to describe this pipeline's lists, so that no request has to."""
        raise NotImplementedError

    def entries(self, response: Response) -> Run:
        """Return the entries that the describer reads of a response."""
        raise NotImplementedError

    def forecasts(
        self,
        usual: Predictor,
        lists: RankedLists,
        response: Response,
        pipeline: Pipeline[Any],
        options: ForecastOptions,
    ) -> Forecasts:
        """Forecast the very lists of a response.

        Args:
            usual: The predictor for the usual list.
            lists: What the describer made of the response.
            response: It has no empty list.
            pipeline: The one that it describes, which gives the usual list.
            options: What to say of each list.
        """
        raise NotImplementedError
