"""Steps for the parts that forecasters store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rankwise.data.run import Run
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.methods.simple_line import KNOTS, SimpleLine
from rankwise.forecast.queries.subject import QuerySubject
from rankwise.forecast.stage import Describer
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.users.subject import UserSubject
from rankwise.model.state import Fields, Step
from rankwise.pipeline.pipeline import Pipeline, Response

# Format 1 had only the shifted forms of these predictors, under the published names.
_SHIFTED = {"NQC": "shifted NQC", "WIG": "shifted WIG", "SMV": "shifted SMV"}
_SIGNAL_OF = {
    "top-score": "top score",
    "nqc": "shifted NQC",
    "wig": "shifted WIG",
    "smv": "shifted SMV",
    "sigma-max": "sigma-max",
}


def _reasons(fields: Fields) -> Fields:
    return fields | {"names": [_SHIFTED.get(name, name) for name in fields["names"]]}


def _score_predictor(signal: str, fields: Fields) -> Fields:
    return fields | {"signal_": signal}


def _expectation(fields: Fields) -> Fields:
    return {"measures" if name == "aim" else name: value for name, value in fields.items()}


def _members(fields: Fields) -> Fields:
    """The blend had no simple line, so it gets one that reads nothing."""
    nothing = np.zeros((0, KNOTS))
    return fields | {
        "line": SimpleLine([], nothing, nothing, np.zeros((1, len(fields["forests"]))))
    }


def _blend(fields: Fields) -> Fields:
    return fields | {"shares_": np.insert(fields["shares_"], -1, 0, axis=0)}


def _predictor(fields: Fields) -> Fields:
    skills = [
        {name: value for name, value in row.items() if name not in _SIGNAL_OF}
        | {"signals": {label: row[label] for label in _SIGNAL_OF}}
        for row in fields["skills"]
    ]
    signals = fields["reasons"].names[: len(fields["scale"])]
    return fields | {"signals": signals, "skills": skills, "gain": False}


def _forecaster(fields: Fields) -> Fields:
    if "predictors_" not in fields:  # only the settings, as in another forecaster's template
        return fields
    on_users = fields["model_"] is not None and fields["model_"].serves == "users"
    users = UserSubject(fields["depth_"], None, [], None) if on_users else None
    added: Fields = {"target_": None, "short_lists_": None, "beside_": 0, "references_": []}
    return fields | added | {"users_": users}


@dataclass(frozen=True, eq=False)
class PlainScoreSubject(UserSubject, kind="format-1-user-subject"):
    """Describes a diverse list by the scores that it had before re-ranking."""

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        describe = super().describer(pipeline)

        def by_plain_scores(response: Response, beside: Sequence[Run]) -> RankedLists:
            run, histories = response.run.top(self.depth), response.candidates.histories
            if run.model_score is not None and histories is not None:
                plain = pipeline.stage.top(histories, int(run.lengths.max(initial=1)))
                if len(plain.item) == len(run.item):
                    run = replace(run, model_score=plain.score)
            return describe(replace(response, run=run), beside)

        return by_plain_scores


def _with_a_subject(fields: Fields) -> Fields:
    """What is particular to users, documents or runs was in fields of the forecaster's own."""
    gone = "users_", "short_lists_", "depth_", "features_", "holdout_by"
    kept = {name: value for name, value in fields.items() if name not in gone}
    if "predictors_" not in fields:
        return kept
    subject, target = fields["users_"], fields["target_"]
    if target is None:  # format 1 did not keep the highest grade
        target = TargetMeasures(fields["predictors_"][0].measures, fields["convention"], None)
        subject = subject and PlainScoreSubject(subject.depth, None, [], None)
    if subject is None:
        depth = fields["depth_"] if fields["model_"] is None else None
        subject = QuerySubject(depth, target, fields["features_"], fields["short_lists_"])
    subject.verify()
    return kept | {"subject_": subject, "target_": target}


FROM_1: dict[str, Step] = {
    "forecast-reasons": _reasons,
    "forecast-expectation": _expectation,
    "forecast-members": _members,
    "forecast-blend": _blend,
    "forecast-predictor": _predictor,
    "forecaster": _forecaster,
    **{f"forecast-{name}": partial(_score_predictor, own) for name, own in _SIGNAL_OF.items()},
}

FROM_2: dict[str, Step] = {"forecaster": _with_a_subject}
