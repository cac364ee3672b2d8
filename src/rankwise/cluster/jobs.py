"""The jobs that a cluster can do."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rankwise.cluster.connection import PATIENCE_SECONDS, Remote, Workers, connected
from rankwise.cluster.files import FileFormat
from rankwise.cluster.folders import part_in, replacing_folder
from rankwise.cluster.shards import read_shards
from rankwise.cluster.training import trainable_part, training_on
from rankwise.core.errors import ClusterError, SettingError, warn
from rankwise.core.progress import note, track
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Frame, PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_items, as_judgments
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.judgments import Judgments
from rankwise.data.log.histories import BLOCK_USERS, Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import EventTypes, EventWeights, IdList, Reading
from rankwise.data.run import Run
from rankwise.data.tables.columns import Columns
from rankwise.diversity.lists import diverse_run
from rankwise.io.finding import Paths, files_of
from rankwise.io.style import Style
from rankwise.io.writers import write
from rankwise.model.settings import Positive, check_setting
from rankwise.pipeline.listed import ListedCandidates, RunStage
from rankwise.pipeline.pipeline import Pipeline, annotated
from rankwise.pipeline.request import Request
from rankwise.pipeline.users import UserCandidates, UserStage
from rankwise.rules import Rules
from rankwise.sources.base import Recommender

# Blocks travel without the catalogue, which each worker is sent once.
_NO_ITEMS = Ids.of([])


class _Ranking(NamedTuple):
    """All that a worker needs to answer for a block of users."""

    pipeline: Pipeline[UserStage]
    n: int
    rules: Rules | None
    explain: bool


class Cluster:
    """Dask workers, for use in a `with` block.

    Every worker needs this release of rankwise, and the input files at the same paths.

    Args:
        address: A scheduler's address, a Dask client, or "local" for processes on this machine.
        threads: How many processes "local" starts. By default, one for each core.
        patience: The seconds to wait for a worker, at the start and if the last one is lost.

    >>> with Cluster("tcp://scheduler:8786") as cluster:  # doctest: +SKIP
    ...     lists = cluster.rank(cluster.fit(Stack(), "log/"))
    """

    def __init__(
        self,
        address: Any = "local",
        *,
        threads: int | None = None,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        check_setting("patience", patience, Positive)
        self._opened = ExitStack()
        self._workers: Workers = self._opened.enter_context(connected(address, threads, patience))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: Any) -> None:
        self._opened.__exit__(*raised)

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
        events: EventWeights = None,
        hide: EventTypes = None,
        guests: IdList = None,
        drop_items: IdList = None,
        columns: Columns = None,
        encoding: str | None = None,
        scratch: PathLike | None = None,
    ) -> Recommender:
        """Return a fitted copy of `Stack`, `IALS` or `RankALS`, or of `Diversified` around one.

        Args:
            model: Its `horizon` and `repeats` hold as they do on one machine.
            paths: Files, or folders of them.
            items, valid: As for the model's own `fit`.
            min_rating, weight, events, hide, guests, drop_items, columns, encoding: As for
                `read_interactions`.
            scratch: Where the result's histories and user vectors lie, in nameless files. By
                default, the temporary folder.
        """
        inner = trainable_part(model, has_valid=valid is not None)
        reading = Reading.of(min_rating, weight, events, hide, guests, drop_items)
        known = None if items is None else as_items(items)
        files = [str(Path(file).absolute()) for file in files_of(paths, "ratings")]
        if len(files) == 1:
            warn("One worker must read all of a single file. For a large log, give many files.")
        form = FileFormat(reading, columns, Style.of(encoding))
        shards = read_shards(self._workers, files, form, scratch, timed=inner.states_time)
        inner.catalogue_with(shards.histories.items, known)  # refuses new items with no features
        training = training_on(shards, inner, scratch).with_items(known)
        held = {} if valid is None or inner is model else {"valid": as_judgments(valid)}
        fitted = model.clone().fit_on(training, **held)
        training.histories.held_in(None)
        return fitted.with_items(known) if known is not None and inner.new_items else fitted

    def rank(
        self,
        model: Recommender,
        data: Interactions | Frame | None = None,
        n: int | None = None,
        *,
        users: "IdsLike | None" = None,
        items: Items | Frame | None = None,
        explain: bool = False,
        **rules: Any,
    ) -> Run:
        """Return what `model.rank` would, with the users dealt out in blocks."""
        request = Request(data, n, users, rules=rules, items=items, explain=explain)
        return self.lists(model.pipeline_, request)

    def write_lists(
        self,
        model: Recommender,
        folder: PathLike,
        n: int | None = None,
        *,
        explain: bool = False,
        **rules: Any,
    ) -> None:
        """Have the workers write everyone's lists to a folder that they share, as Parquet files."""
        self.lists_to(folder, model.pipeline_, Request(n=n, rules=rules, explain=explain))

    @staticmethod
    def require_suits(pipeline: Pipeline[Any]) -> None:
        """Refuse a pipeline whose requests bring their own candidates."""
        if pipeline.stage.serves != "users":
            raise SettingError("--cluster has no use for a search model. Leave it out.")

    def lists(self, pipeline: Pipeline[UserStage], request: Request) -> Run:
        """Return the lists with which a recommender's pipeline would answer the request."""
        pipeline, workers = pipeline.with_items(request.items), self._workers
        tasks = (workers.submit(_rank, *each) for each in self._dealt(pipeline, request))
        return self._joined(tasks, pipeline.stage.catalogue)

    def lists_to(self, folder: PathLike, pipeline: Pipeline[UserStage], request: Request) -> None:
        """As `lists`, for lists that are too many to gather. Each block becomes a file."""
        dealt, workers = self._dealt(pipeline.with_items(request.items), request), self._workers
        with replacing_folder(folder) as draft:
            parts = ((part_in(draft, at), *each) for at, each in enumerate(dealt))
            rows = sum(workers.in_order(workers.submit(_write, *part) for part in parts))
        note(f"Wrote {rows:,} rows to {folder}.")

    def _dealt(
        self, pipeline: Pipeline[UserStage], request: Request
    ) -> Iterator[tuple[Remote, Remote]]:
        """Yield the job with each block of its users, as each is wanted."""
        self.require_suits(pipeline)
        candidates, n, rules = pipeline.prepare(request)
        assert isinstance(candidates, UserCandidates)
        light = replace(pipeline, stage=candidates.stage.without_users())
        job = self._workers.send(_Ranking(light, n, rules, request.explain))
        for rows in self._blocks(len(candidates.histories)):
            yield job, self._workers.send(replace(candidates.histories.take(rows), items=_NO_ITEMS))

    def diversify(self, run: Run | Frame, items: Items | Frame, n: int = 20, **options: Any) -> Run:
        """Return what `diversify` would. The strength is found here, on a sample of the lists."""
        workers, (pipeline, request) = self._workers, diverse_run(run, items, n, **options)
        whole = pipeline.stage.candidates(request, None)
        bare = replace(pipeline, stage=RunStage())
        job = workers.send((bare, n, whole.take(np.arange(0))))

        def task(rows: Array) -> Remote:
            block = whole.take(rows)
            liked = None if block.histories is None else replace(block.histories, items=_NO_ITEMS)
            sent = workers.send((replace(block.run, items=_NO_ITEMS), liked))
            return workers.submit(_rerank, job, sent)

        return self._joined(map(task, self._blocks(len(whole.run))), whole.catalogue)

    def _blocks(self, count: int) -> Iterable[Array]:
        size = min(BLOCK_USERS, count // self._workers.slots + 1)
        return (np.arange(*span) for span in track(even_spans(count, size) or [(0, 0)], "Ranking"))

    def _joined(self, tasks: Iterable[Remote], items: Ids) -> Run:
        return replace(Run.concat(list(self._workers.in_order(tasks))), items=items)


def _lists(job: _Ranking, block: Histories) -> Run:
    pipeline, n, rules, explain = job
    stage = pipeline.stage
    trained = block.training_rows if stage.scorer.needs_users else np.full(len(block), -1, np.int32)
    histories = replace(block, items=stage.catalogue, trained=trained)
    candidates = UserCandidates(stage, histories, 1, rules is not None and rules.keep_seen)
    return annotated(pipeline.lists(candidates, n, rules, threads=1), candidates, explain=explain)


def _rank(job: _Ranking, block: Histories) -> Run:
    return replace(_lists(job, block), items=_NO_ITEMS)


def _write(path: Path, job: _Ranking, block: Histories) -> int:
    if not path.parent.is_dir():
        raise ClusterError(f"A worker cannot see {path.parent.parent}. Write to a shared folder.")
    write(run := _lists(job, block), path)
    return len(run.item)


def _rerank(
    job: tuple[Pipeline[RunStage], int, ListedCandidates], block: tuple[Run, Histories | None]
) -> Run:
    (pipeline, n, empty), (run, liked) = job, block
    if liked is not None and empty.histories is not None:
        liked = replace(liked, items=empty.histories.items)
    candidates = replace(empty, run=replace(run, items=empty.catalogue), histories=liked)
    return replace(pipeline.lists(candidates, n, threads=1), items=_NO_ITEMS)
