"""The files that `forecast` and `monitor` read, whose kind follows from the forecaster."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rankwise.cli.inputs import Inputs
from rankwise.core.errors import SettingError
from rankwise.data.run import Run
from rankwise.forecast import Forecaster
from rankwise.formats.loading import load
from rankwise.io import readers


def load_forecaster(path: Path, threads: int | None) -> Forecaster:
    """Open a model file that holds a forecaster."""
    forecaster = load(path, threads=threads)
    if not isinstance(forecaster, Forecaster):
        raise SettingError(
            f"{path} holds no forecaster. Train with --forecast ndcg@10, or add one with: "
            f"rankwise train DATA --from {path} --forecast ndcg@10 --out NEW_MODEL"
        )
    return forecaster


def read_run(path: Path | None, inputs: Inputs) -> Run | None:
    """Read a run that a flag names. --columns is for DATA, and not for it."""
    return None if path is None else readers.read_run(path, encoding=inputs.encoding)


def read_runs(paths: Sequence[Path] | None, inputs: Inputs) -> list[Run]:
    """Read the runs of --beside."""
    return [readers.read_run(path, encoding=inputs.encoding) for path in paths or []]


def read_truth(forecaster: Forecaster, path: Path, data: Sequence[Path], inputs: Inputs) -> Any:
    """Read the events that followed a recommender's lists, or else judgments."""
    if forecaster.serves != "users":
        return readers.read_judgments(path, **inputs.text)
    if path.resolve() in [each.resolve() for each in data]:
        raise SettingError(
            f"{path} cannot be both the history that lists are made from and their truth. "
            "Leave it out of DATA."
        )
    return inputs.request_data([path], forecaster.pipeline_)
