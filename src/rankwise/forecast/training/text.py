"""The training lists of a search model that starts from text."""

from dataclasses import replace

from rankwise.core.errors import InputError, SettingError
from rankwise.forecast.subjects.text import TextSubject
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training.given import Sampling, TrainingData
from rankwise.forecast.training.search import RankerLists
from rankwise.text import TextSearch
from rankwise.text.training import TextTraining


class TextLists(RankerLists):
    """The ranker's lists, judged by all that is relevant, whether or not a source found it."""

    def __init__(
        self, model: TextSearch, given: TrainingData, measures: TargetMeasures, how: Sampling
    ) -> None:
        given.refuse("search from text", "valid", "items", "truth")
        data = given.data
        if not isinstance(data, TextTraining) or how.prefit == (data.trained is None):
            raise SettingError("To forecast search from text, give train --forecast.")
        if data.judged is None:
            raise InputError("A forecaster learns from judgments or clicks. Give train some.")
        examples = replace(given, data=data.examples, truth=data.judged.truth)
        if how.prefit:
            super().__init__(model.model_, examples, measures, how)
        else:
            ranker = model.ranker_for(data)
            super().__init__(ranker, replace(examples, **model.items_for(data)), measures, how)
            model.holding(ranker, data)
        self.subject = TextSubject(None, self.measures, data.examples.features)
        self.kept = [replace(fold, subject=self.subject) for fold in self.kept]
        self.stands_for = (
            "the list's score on a new query, counting the relevant documents that were not found"
        )
