"""`rankwise train --forecast`, around a new model or for one that exists."""

from pathlib import Path
from typing import Any

from rankwise.cli.forecast_inputs import read_run, read_runs
from rankwise.cli.inputs import refuse_flags
from rankwise.cli.training.flags import TrainFlags
from rankwise.core.errors import InputError, SettingError
from rankwise.forecast import Forecaster
from rankwise.formats.loading import holds_model, load
from rankwise.io import readers
from rankwise.io.clicks import holds_only_clicks, read_clicks
from rankwise.model.base import Model
from rankwise.rankers import Ranker
from rankwise.sources import Recommender


def check_forecast_flags(flags: TrainFlags) -> None:
    if not flags.forecast:
        refuse_flags("without --forecast", forecaster=flags.forecaster, from_=flags.source)
        if flags.preset == "thesis" or flags.forecaster_settings:
            raise SettingError("A forecaster's settings need a forecaster: add --forecast.")
    if flags.source is None:
        refuse_flags("without --from", beside=flags.beside, route_to=flags.route_to)
    with_forecaster(flags, None)


def with_forecaster(flags: TrainFlags, model: Model | None, *, prefit: bool = False) -> Forecaster:
    given = flags.forecaster_settings
    own = {key: given[key] for key in Forecaster.setting_names() if key in given}
    chosen: dict[str, Any] = {
        "model": model,
        "measures": flags.forecast or ["ndcg@10"],
        "method": flags.forecaster or "blend",
        "method_settings": {key: given[key] for key in given.keys() - own} or None,
        "preset": "thesis" if flags.preset == "thesis" else None,
        "prefit": prefit,
    }
    return Forecaster(**flags.shared | chosen | own)


def forecast_for(flags: TrainFlags, source: Path) -> Forecaster:
    unused = {"diversity": flags.diversity, "items": flags.items, "cluster": flags.cluster}
    refuse_flags("with --from", set=list(flags.model_settings), valid=flags.valid, **unused)
    if not holds_model(source):
        return _forecast_for_run(flags, source)
    loaded = load(source, threads=flags.threads)
    model = loaded.model_ if isinstance(loaded, Forecaster) else loaded
    if not isinstance(model, Ranker | Recommender):
        raise SettingError(f"{source} holds no ranker. Give --from that system's run instead.")
    data: Any
    if not isinstance(model, Recommender):
        refuse_flags("for a search model", min_rating=flags.min_rating, weight=flags.weight)
        data = flags.inputs.documents(flags.data, model.features_)
    elif flags.min_rating is None and flags.weight is None:
        data = flags.inputs.events(flags.data, model)
    else:
        data = flags.interactions(flags.data)
    return with_forecaster(flags, model, prefit=True).fit(data, **_fit_options(flags))


def _fit_options(flags: TrainFlags) -> dict[str, Any]:
    beside, route_to = read_runs(flags.beside, flags.inputs), read_run(flags.route_to, flags.inputs)
    return flags.search | {"beside": beside, "route_to": route_to}


def _forecast_for_run(flags: TrainFlags, path: Path) -> Forecaster:
    refuse_flags("for a run", weight=flags.weight)
    forecaster, text = with_forecaster(flags, None), flags.inputs.text
    run = readers.read_run(path, encoding=flags.inputs.encoding)
    if holds_only_clicks(flags.data, **text):
        refuse_flags("for a click log", min_rating=flags.min_rating)
        log = read_clicks(flags.data, events=flags.inputs.event_weights, **text)
        return forecaster.fit(run=run, truth=log.to_judgments(), **_fit_options(flags))
    if readers.holds_documents(flags.data[0], **text):
        refuse_flags("with graded documents", min_rating=flags.min_rating)
        return forecaster.fit(flags.inputs.documents(flags.data), run=run, **_fit_options(flags))
    if flags.data[1:]:
        raise InputError("Give a run's judgments as one file.")
    truth = readers.read_judgments(flags.data[0], min_rating=flags.min_rating, **text)
    return forecaster.fit(run=run, truth=truth, **_fit_options(flags))
