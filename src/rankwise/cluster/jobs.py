"""The jobs that a cluster can do."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

from rankwise.cluster.connection import Remote, Workers, connected
from rankwise.cluster.shards import Reading, read_shards
from rankwise.cluster.sides import ClusterSides
from rankwise.core.errors import SettingError, warn
from rankwise.core.progress import track
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Frame, PathLike
from rankwise.data.coerce import as_items
from rankwise.data.ids import Ids
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.tables.columns import Columns
from rankwise.diversity import Diversified
from rankwise.diversity.aspects import Past
from rankwise.diversity.lists import Reranking
from rankwise.io.finding import Paths, files_of
from rankwise.io.style import Style
from rankwise.recommenders.base import BLOCK_USERS, Audience, Recommender, warn_of_cold
from rankwise.recommenders.factors import FactorModel
from rankwise.recommenders.histories import Histories
from rankwise.recommenders.rules import Rules

# Blocks travel without the catalogue, which each worker is sent once.
_NO_ITEMS = Ids.of([])


class Cluster:
    """Dask workers, for use in a `with` block.

    `address` is a scheduler's address, a Dask client, or "local" for a process on each of
    `threads`. Every worker needs this release of rankwise, and the input files at the same paths.
    """

    def __init__(self, address: Any = "local", *, threads: int | None = None) -> None:
        self._opened = ExitStack()
        self._workers: Workers = self._opened.enter_context(connected(address, threads))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        at: TracebackType | None,
    ) -> None:
        self._opened.__exit__(kind, error, at)

    def close(self) -> None:
        self._opened.close()

    def fit(
        self,
        model: Recommender,
        paths: Paths,
        *,
        items: Items | Frame | None = None,
        valid: Judgments | Interactions | Frame | None = None,
        min_rating: float | None = None,
        weight: str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        scratch: PathLike | None = None,
    ) -> Recommender:
        """Return a fitted copy of `IALS` or `RankALS`, or of `Diversified` around one.

        `paths` are files, or folders of Parquet files. The result's histories and user vectors are
        mapped from nameless files in `scratch`, which by default is the temporary folder.
        """
        wrapper = model if isinstance(model, Diversified) else None
        inner = (wrapper.model if wrapper else model).clone()
        if not isinstance(inner, FactorModel):
            raise SettingError(f"A cluster trains ials and rankals, not {inner.kind}.")
        if wrapper and wrapper.budget is not None and valid is None:
            raise SettingError("On a cluster, --budget needs held-out data. Add --valid.")
        known = None if items is None else as_items(items)
        files = [str(Path(file).absolute()) for file in files_of(paths, "ratings")]
        if len(files) == 1:
            warn("One worker must read all of a single file. For a large log, give many files.")
        reading = Reading(min_rating, weight, columns, Style.of(encoding))
        shards = read_shards(self._workers, files, reading, scratch)

        inner.remember(shards.histories, known)
        inner.remember_reading(min_rating, shards.weighted_by)
        inner.settle()
        sides = ClusterSides(self._workers, shards, inner.loss(), scratch)
        inner.open_sides = lambda loss, factors, threads: sides.restarted(factors)
        inner.factorise()
        fitted: Recommender = inner
        if wrapper:
            settings = {k: v for k, v in wrapper.get_params().items() if k != "model"}
            fitted = wrapper = Diversified.around(inner, valid=valid, **settings)
            vars(wrapper.model_).pop("open_sides")
        vars(inner).pop("open_sides", None)
        return fitted

    def rank(
        self,
        model: Recommender,
        data: Interactions | Frame | None = None,
        n: int | None = None,
        **options: Any,
    ) -> Run:
        """Return what `model.rank` would, with the users dealt out in blocks."""
        audience, n, rules = model.request(data, n, **options)
        warn_of_cold(audience)
        workers = self._workers
        job = workers.send((model.without_users().use_threads(1), n, rules))

        def task(rows: Array) -> Remote:
            block = replace(audience.histories.take(rows), items=_NO_ITEMS)
            return workers.submit(_rank, job, workers.send(block))

        return self._joined(map(task, self._blocks(len(audience))), model.catalogue)

    def diversify(self, run: Run | Frame, items: Items | Frame, n: int = 20, **options: Any) -> Run:
        """Return what `diversify` would. The strength is found here, on a sample of the lists."""
        workers, whole = self._workers, Reranking.of(run, items, n, **options)
        job = workers.send(whole.take(np.arange(0)))

        def task(rows: Array) -> Remote:
            block = whole.take(rows)
            past = block.past[1:] if block.past else None
            return workers.submit(
                _rerank, job, workers.send((replace(block.run, items=_NO_ITEMS), past))
            )

        return self._joined(map(task, self._blocks(len(whole.run))), whole.run.items)

    def _blocks(self, count: int) -> Iterable[Array]:
        size = min(BLOCK_USERS, count // self._workers.slots + 1)
        return (np.arange(*span) for span in track(even_spans(count, size) or [(0, 0)], "Ranking"))

    def _joined(self, tasks: Iterable[Remote], items: Ids) -> Run:
        return replace(Run.concat(list(self._workers.in_order(tasks))), items=items)


def _rank(job: tuple[Recommender, int, Rules], block: Histories) -> Run:
    model, n, rules = job
    audience = Audience(replace(block, items=model.catalogue), np.full(len(block), -1, np.int32))
    return replace(model.lists(audience, n, rules), items=_NO_ITEMS)


def _rerank(job: Reranking, block: tuple[Run, tuple[Array, Array]]) -> Run:
    run, liked = block
    return replace(job, run=run, past=job.past and Past(job.past.space, *liked)).apply(threads=1)
