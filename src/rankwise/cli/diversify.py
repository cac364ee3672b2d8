"""`rankwise diversify`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.help import RERANKERS


def diversify(
    run: Annotated[Path, Argument(metavar="RUN", help="Lists of candidates, from any tool.")],
    items: options.NeededItems,
    n: Annotated[int, Option("-n", help="The length of the new lists.")] = 20,
    method: Annotated[str, Option(metavar="NAME", help=RERANKERS)] = "msd",
    strength: options.Strength = None,
    gain: options.Gain = None,
    gain_of: options.GainOf = None,
    scale: options.Scale = None,
    budget: options.Budget = None,
    truth: Annotated[
        Path | None, Option(help="The held-out data on which --budget is spent.")
    ] = None,
    history: options.History = None,
    min_rating: options.MinRating = None,
    distance: options.Distance = "cosine",
    out: options.OutTable = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    cluster: options.Cluster = None,
    threads: options.Threads = None,
) -> None:
    """Re-rank a run's candidates into more diverse lists."""
    from rankwise.cli.output import emit
    from rankwise.diversity.goal import DiversityGoal
    from rankwise.diversity.methods import reranker_named
    from rankwise.io.writers import check_table_output

    check_table_output(out, [run, items, truth, history], run=True)
    reranker_named(method).check(DiversityGoal(n, strength, gain, budget, gain_of, scale))
    text: dict[str, Any] = {"columns": columns, "encoding": encoding}
    request: dict[str, Any] = {
        "run": rw.read_run(run, **text),
        "items": rw.read_items(items, distance=distance, **text),
        "n": n,
        "method": method,
        "strength": strength,
        "gain": gain,
        "gain_of": gain_of,
        "scale": scale,
        "budget": budget,
        "truth": truth and rw.read_judgments(truth, min_rating=min_rating, **text),
        "history": history and rw.read_interactions(history, min_rating=min_rating, **text),
        "threads": threads,
    }
    if cluster is None:
        emit(rw.diversify(**request), out)
    else:
        with rw.Cluster(cluster, threads=threads) as workers:
            emit(workers.diversify(**request), out)
