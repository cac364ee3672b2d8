"""`rankwise train` for a recommender, here or on a cluster."""

from typing import Any

from rankwise.cli.inputs import refuse_flags
from rankwise.cli.training.flags import TrainFlags
from rankwise.cli.training.forecasts import with_forecaster
from rankwise.data.catalogue.items import Items
from rankwise.diversity import Diversified, paper
from rankwise.formats.loading import load, ranking_model
from rankwise.model.base import Model
from rankwise.sources import Recommender


def fit_recommender(flags: TrainFlags, model: Recommender) -> Model:
    refuse_flags("for a recommender", features=flags.inputs.features, ignore=flags.inputs.ignore)
    if not flags.tune and flags.aim["budget"] is None:
        refuse_flags("for a recommender without --tune or --budget", valid=flags.valid)
    if flags.diversity is not None:
        model = Diversified(model, flags.diversity, **flags.shared, **_diversity_settings(flags))
    resumed: dict[str, Any] = {}
    if flags.previous is not None:
        resumed["previous"] = ranking_model(load(flags.previous))
        model.taken_from(resumed["previous"])  # to refuse another kind before the log is read
    items = flags.inputs.items(flags.items, flags.distance, flags.group)
    valid = None if flags.valid is None else flags.interactions([flags.valid])
    spent: dict[str, Any] = {"valid": valid} if flags.aim["budget"] is not None else {}
    if flags.cluster is not None:
        return _fit_on_cluster(flags, flags.cluster, model, items, spent)
    data = flags.interactions(flags.data)
    data = paper.as_in_the_paper(data, items) if flags.preset == "paper" else data
    model = flags.tuned(model, data, valid=valid, items=items)
    if not flags.forecast:
        return model.fit(data, items=items, **spent, **resumed)
    return with_forecaster(flags, model).fit(data, items=items, **spent, **resumed, **flags.search)


def _fit_on_cluster(
    flags: TrainFlags, address: str, model: Recommender, items: Items | None, spent: dict[str, Any]
) -> Model:
    from rankwise.cluster import Cluster
    from rankwise.cluster.training import trainable_part

    refuse_flags("on a cluster", tune=flags.tune, forecast=flags.forecast, preset=flags.preset)
    trainable_part(model, has_valid=flags.valid is not None)
    with Cluster(address, threads=flags.threads) as cluster:
        return cluster.fit(
            model,
            flags.data,
            items=items,
            min_rating=flags.min_rating,
            weight=flags.weight,
            events=flags.inputs.event_weights,
            hide=flags.hide,
            scratch=flags.out.parent,
            **flags.inputs.text,
            **spent,
        )


def _diversity_settings(flags: TrainFlags) -> dict[str, Any]:
    chosen = {name: value for name, value in flags.aim.items() if value is not None}
    if flags.preset == "paper":
        chosen.setdefault("candidates", paper.CANDIDATES_PER_PLACE * chosen.get("n", 20))
        if flags.diversity == "mmr" and not chosen.keys() & {"gain", "budget"}:
            chosen.setdefault("strength", paper.MMR_STRENGTH)
    return chosen
