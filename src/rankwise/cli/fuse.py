"""rankwise fuse"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.options import refuse_flags
from rankwise.cli.run_names import name_runs
from rankwise.cli.terminal import say
from rankwise.core.errors import SettingError


def fuse(
    runs: options.Runs,
    method: Annotated[
        str | None,
        Option(
            help="rrf (reciprocal ranks) or wsum (normalised scores). "
            "Default: rrf, or wsum with --norm or --truth.",
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(help="One for each run, as in 0.3,0.7. Default: 1 each.")
    ] = None,
    k: Annotated[
        float | None, Option(help="For rrf, the k of 1 / (k + rank). Default: 60.")
    ] = None,
    norm: Annotated[
        str | None, Option(help="For wsum: min-max (default), z-score, max, sum, rank or none.")
    ] = None,
    truth: Annotated[Path | None, Option(help="Judgments to learn the weights from.")] = None,
    measure: Annotated[
        str | None, Option("--measure", "-m", help="What the weights raise. Default: ndcg@10.")
    ] = None,
    n: Annotated[int | None, Option("-n", min=1, help="Each list's length. Default: all.")] = None,
    min_rating: options.MinRating = None,
    graded: options.Graded = False,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    out: options.OutTable = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Make one run from several, with weights that are given or learned."""
    from rankwise.cli.output import emit
    from rankwise.fusion.learning import require_learnable
    from rankwise.fusion.votes import Voting
    from rankwise.io.writers import check_table_output
    from rankwise.measures.measure import Measure

    named, target = name_runs(runs)[0], Measure.parse(measure or "ndcg@10")
    if len(named) < len(runs):
        raise SettingError("A run is given twice. To count it more, use --weights.")
    if truth is None:
        refuse_flags("without --truth", measure=measure, min_rating=min_rating, graded=graded)
    else:
        refuse_flags("with --truth, which learns them", weights=weights)
    Voting.of(method, k, norm, usual="rrf")
    require_learnable(target)
    check_table_output(out, [*runs, truth], run=True)

    text: dict[str, Any] = {"columns": columns, "encoding": encoding}
    settings: dict[str, Any] = {"method": method, "k": k, "norm": norm, "n": n, "threads": threads}
    lists = {name: rw.read_run(path, **text) for name, path in named.items()}
    if truth is None:
        emit(rw.fuse(lists, weights=_numbers(weights), **settings), out)
        return
    judgments = rw.read_judgments(truth, min_rating=min_rating, graded=graded, **text)
    learned = rw.learn_fusion(lists, judgments, target, seed=seed, **settings)
    say(learned.summary())
    emit(learned.run, out)


def _numbers(weights: str | None) -> list[float] | None:
    try:
        return None if weights is None else [float(part) for part in weights.split(",")]
    except ValueError:
        raise SettingError(f"--weights takes numbers such as 0.3,0.7, not {weights!r}.") from None
