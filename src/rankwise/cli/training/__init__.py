"""What `rankwise train` does: check the flags, hand them to the job they describe, and save."""

from rankwise.cli.inputs import refuse_flags
from rankwise.cli.training.flags import TrainFlags
from rankwise.cli.training.forecasts import check_forecast_flags, forecast_for
from rankwise.cli.training.rankers import fit_ranker
from rankwise.cli.training.recommenders import fit_recommender
from rankwise.core.progress import note
from rankwise.io.atomic import check_output
from rankwise.model.base import Model
from rankwise.rankers import Ranker

__all__ = ["TrainFlags", "run"]


def run(flags: TrainFlags) -> None:
    """Train and save what the flags describe. All are checked before any data is read."""
    check_output(flags.out, flags.input_files)
    flags.check()
    check_forecast_flags(flags)
    _fit(flags).save(flags.out)
    if flags.tune:
        flags.journal.unlink(missing_ok=True)
    note(f"Wrote {flags.out}.")


def _fit(flags: TrainFlags) -> Model:
    if flags.source is not None:
        refuse_flags("with --from", monotone=flags.monotone)
        return forecast_for(flags, flags.source)
    model = flags.named_model()
    if isinstance(model, Ranker):
        return fit_ranker(flags, model)
    refuse_flags(
        "for a recommender", monotone=flags.monotone, categorical=list(flags.inputs.categorical)
    )
    return fit_recommender(flags, model)
