"""`rankwise export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options
from rankwise.core.errors import SettingError, require_choice

_FORMATS = "vectors, ranklib, elasticsearch, opensearch, solr, lightgbm or xgboost."


def export(
    model: options.ModelFile,
    to: Annotated[str, Option(help=_FORMATS)],
    out: Annotated[Path, Option(help="The file to write, or the folder for vectors.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA]...", help="For vectors: new events, whose users are written."),
    ] = None,
    name: Annotated[
        str | None, Option(help="The model's name in the engine. Default: the file's.")
    ] = None,
    engine_version: Annotated[
        str | None, Option(help="OpenSearch's version, or that of Elasticsearch's plugin.")
    ] = None,
    missing_as_zero: Annotated[
        bool, Option("--missing-as-zero", help="Allow a system that reads missing values as 0.")
    ] = False,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Write a model for the search engine or vector index that serves it."""
    from rankwise.cli.inputs import Inputs
    from rankwise.formats import exporting
    from rankwise.formats.loading import load, ranking_model
    from rankwise.io.atomic import check_output

    require_choice("format", to, exporting.FORMATS)
    inputs = [model, *(data or [])]
    check_output(out, inputs, folder=to == "vectors")
    if out.is_dir():
        for file in exporting.VECTOR_FILES:
            check_output(out / file, inputs)
    loaded, events = load(model, threads=threads), None
    pipeline = ranking_model(loaded).pipeline_
    if pipeline.stage.serves == "users":
        events = Inputs(columns, encoding).request_data(data, pipeline)
    elif data:
        raise SettingError("DATA is only for a recommender's vectors. Leave it out.")
    exporting.export(
        loaded,
        out,
        to=to,
        name=name,
        data=events,
        engine_version=engine_version,
        missing_as_zero=missing_as_zero,
    )
