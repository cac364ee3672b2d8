"""`rankwise train` for a search ranker."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rankwise.cli.inputs import refuse_flags
from rankwise.cli.training.flags import TrainFlags
from rankwise.cli.training.forecasts import with_forecaster
from rankwise.core.errors import SettingError, warn
from rankwise.data.search.documents import Documents
from rankwise.data.tables.table import counted
from rankwise.diversity import DiversifiedRanker
from rankwise.io.clicks import holds_clicks
from rankwise.model.base import Model
from rankwise.rankers import RANKERS, Ranker


def fit_ranker(flags: TrainFlags, model: Ranker) -> Model:
    """Train a ranker on graded documents or on a click log."""
    refuse_flags("for a search model", cluster=flags.cluster, min_rating=flags.min_rating)
    if flags.diversity is None:
        refuse_flags("for a search model without --diversity", items=flags.items)
    else:
        refuse_flags("for a search model with --diversity", forecast=flags.forecast)
        _diversified(flags, model)  # to check the flags before any data is read
    model, flags = _with_monotone(model, flags.monotone), _with_row_weights(flags)
    documents = flags.inputs.documents(flags.data)
    valid = None if flags.valid is None else _validation(flags, flags.valid, documents)
    model = flags.tuned(model, documents, valid=valid)
    if flags.diversity is not None:
        items = flags.inputs.items(flags.items, flags.distance, flags.group)
        return _diversified(flags, model).fit(documents, items=items, valid=valid)
    if not flags.forecast:
        return model.fit(documents, valid=valid)
    return with_forecaster(flags, model).fit(documents, valid=valid, **flags.search)


def _diversified(flags: TrainFlags, model: Ranker) -> DiversifiedRanker:
    aim = {name: value for name, value in flags.aim.items() if value is not None}
    return DiversifiedRanker(model, flags.diversity or "", **flags.shared, **aim)


def _with_monotone(model: Ranker, given: list[str]) -> Ranker:
    if not given:
        return model
    if "monotone" not in model.setting_names():
        able = [name for name, ranker in RANKERS.items() if "monotone" in ranker.setting_names()]
        raise SettingError(f"{model.kind} cannot keep a feature monotone. Use {' or '.join(able)}.")
    directions: dict[str, str] = {}
    for pair in ",".join(given).split(","):
        name, equals, direction = (part.strip() for part in pair.rpartition("="))
        if not equals:
            raise SettingError(f"--monotone takes NAME=up or NAME=down, not {pair!r}.")
        if directions.setdefault(name, direction.lower()) != direction.lower():
            raise SettingError(f"--monotone gives {name} two directions. Choose one.")
    return model.clone(monotone=directions)


def _with_row_weights(flags: TrainFlags) -> TrainFlags:
    """For a click log, --weight NAME says what --columns weight=NAME does."""
    if flags.weight is None:
        return flags
    if not any(holds_clicks(path, **flags.inputs.text) for path in flags.data):
        refuse_flags("for graded documents", weight=flags.weight)
    columns = ",".join(filter(None, [flags.inputs.columns, f"weight={flags.weight}"]))
    return replace(flags, inputs=replace(flags.inputs, columns=columns))


def _validation(flags: TrainFlags, path: Path, training: Documents) -> Documents | None:
    """A log shares the training log's file of features, and is held out by query."""
    inputs = flags.inputs
    if not holds_clicks(path, **inputs.text):
        return replace(inputs, event_weights=None).documents(path)
    features = [file for file in flags.data if not holds_clicks(file, **inputs.text)]
    valid = inputs.documents([path, *features] if len(features) < len(flags.data) else path)
    unseen = training.queries.find(valid.queries) < 0
    if not unseen.all():
        shared = counted(int((~unseen).sum()), "query")
        warn(
            f"Not validating on {shared} that training has too, since a model can learn those by "
            "heart. rankwise split holds out whole queries."
        )
    return valid.take(np.flatnonzero(unseen)) if unseen.any() else None
