"""Steps for the parts that forecasters store."""

from functools import partial

import numpy as np

from rankwise.model.state import Fields, Step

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
    from rankwise.forecast.methods.simple_line import KNOTS, SimpleLine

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
    from rankwise.forecast.user_predictors import UserPredictors
    from rankwise.sources.base import Recommender

    on_users = isinstance(fields["model_"], Recommender)
    users = UserPredictors(fields["depth_"], None, [], None) if on_users else None
    added: Fields = {"target_": None, "short_lists_": None, "beside_": 0, "references_": []}
    return fields | added | {"users_": users}


FROM_1: dict[str, Step] = {
    "forecast-reasons": _reasons,
    "forecast-expectation": _expectation,
    "forecast-members": _members,
    "forecast-blend": _blend,
    "forecast-predictor": _predictor,
    "forecaster": _forecaster,
    **{f"forecast-{name}": partial(_score_predictor, own) for name, own in _SIGNAL_OF.items()},
}

FROM_2: dict[str, Step] = {}
