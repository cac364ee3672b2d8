"""A click log, summed for each query and document, and the grades that follow from it."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, collected_warnings, warn
from rankwise.core.progress import muted, note
from rankwise.core.ragged import keep_entries
from rankwise.core.types import Array, Codes, Doubles, Frame, Positions, Singles
from rankwise.data.judgments import ClickSums, Judgments
from rankwise.data.lists import Lists
from rankwise.data.log.reading import EventWeights, Reading
from rankwise.data.search.documents import Documents
from rankwise.data.search.looks import DEEPEST_PLACE, DIRECTIONS, Looks, estimate_looks, given_looks
from rankwise.data.tables.click_features import LoggedFeatures
from rankwise.data.tables.clicks import (
    Impressions,
    Weights,
    click_kind,
    distinct_pairs,
    impressions_of,
)
from rankwise.data.tables.columns import Columns, some
from rankwise.data.tables.documents import FeatureChoice, Names
from rankwise.data.tables.table import Table, blanks, counted

TOP_GRADE = 4
_TOP_SHARE = 0.05  # of the clicked documents get the top grade, so that no outlier sets the scale
_BY_POSITION = 0.5  # position explains at least this share of the variance of logged looks
_PRIOR_CLICKS = 1.0  # 1 and 2 tied on validation queries of simulated logs, and 0.3 was worse
_MOST_SEARCH_CELLS = 250_000_000  # a gigabyte of features
_SEARCH = "query and search"


@dataclass(frozen=True, eq=False, repr=False)
class ClickLog(Lists):
    """What each query's documents earned, against the looks that their places gave them.

    Entries are grouped by query, one for each document that was shown. All sums take in the
    rows' weights.

    Attributes:
        exposure: The looks that a document got: the sum of its impressions' chances of a look.
        clicks: Its impressions that had a click or a stronger signal.
        value: The sum of those signals, each times its weight.
        searches: For each query, how many times it was asked.
        looks: The chance of a look at each place.
        places: For each place, the columns position, impressions and clicks.
        exposure_error: The `error` of `ClickSums`.
    """

    exposure: Doubles
    clicks: Doubles
    value: Doubles
    searches: Doubles
    looks: Looks
    places: pl.DataFrame
    exposure_error: Singles

    @staticmethod
    def from_frame(
        frame: Frame, *, columns: Columns = None, events: EventWeights = None
    ) -> "ClickLog":
        """Build from a frame with a row for each result shown: query, item, position and click.

        Args:
            frame: A Polars or pandas frame, or a dict of columns.
            columns: The column of each role, such as position, click, weight or propensity.
            events: What each signal counts for, as {"click": 1, "purchase": 10}.

        >>> rows = {"query": ["q"] * 4, "item": list("abba"), "position": [1, 2, 1, 2]}
        >>> rows |= {"click": [1, 0, 0, 1], "propensity": [1, 0.5, 1, 0.5]}
        >>> ClickLog.from_frame(rows).to_judgments().to_frame().rows()
        [('q', 'a', 4.0), ('q', 'b', 0.0)]
        """
        weights = Reading.of(events=events).events
        table = Table.of(frame, click_kind(weights), columns)
        return ClickLog.of(impressions_of([table], weights))

    @staticmethod
    def of(rows: Impressions) -> "ClickLog":
        """Sum single impressions, and estimate the looks unless they come with propensities."""
        pairs, weight = len(rows.item_of_pair), _as_counts(rows.weight)
        pair, position, cell = distinct_pairs(rows.pair, np.minimum(rows.position, DEEPEST_PLACE))

        def summed(amount: Array | None) -> Doubles:
            if weight is not None:
                amount = weight if amount is None else amount * weight
            return np.bincount(cell, amount).astype(np.float64)

        shown, clicks = summed(None), summed(rows.value > 0)
        if not clicks.any():
            raise InputError("Every click has the weight 0. Give some of them a weight.")
        balance: Doubles | float = 1.0
        if rows.propensity is not None and _are_looks(rows.propensity, rows.position):
            exposure = summed(rows.propensity)
            looks = given_looks(position, shown, exposure)
        else:
            looks = estimate_looks(pair, position, shown, clicks)
            _warn_if_assumed(looks, position, shown)
            exposure = shown * looks.at(position)
            if rows.propensity is not None:
                note("Taking each propensity as the chance that its item was shown in its place.")
                balance = _balancing_weights(rows.propensity, rows.pair, weight)
                exposure = summed(balance) * looks.at(position)
        return ClickLog(
            rows.queries,
            rows.items,
            rows.offsets,
            rows.item_of_pair,
            np.bincount(pair, exposure, pairs).astype(np.float64),
            np.bincount(pair, summed(balance * (rows.value > 0)), pairs).astype(np.float64),
            np.bincount(pair, summed(balance * rows.value), pairs).astype(np.float64),
            _searches(rows.query_of_pair[pair], position, shown, len(rows.queries)),
            looks,
            _places(position, shown, clicks),
            _exposure_error(looks, pair, position, exposure),
        )

    def __repr__(self) -> str:
        impressions = self.places["impressions"].sum()
        return f"ClickLog({len(self):,} queries, {impressions:,.0f} impressions)"

    def curve(self) -> pl.DataFrame:
        """Return each position's impressions, clicks and look, with the look's 95% interval."""
        return self.places.join(self.looks.to_frame(), "position", maintain_order="left")

    def relevance(self) -> Doubles:
        """Return each document's value for a look, drawn toward its query's where looks are few.

        It is the posterior mean under a gamma prior that is worth one click.
        """
        mean_value = self.value.sum() / self.clicks.sum()
        value = self.value + _PRIOR_CLICKS * mean_value
        return np.asarray(value / (self.exposure + self._prior_looks()))

    def to_judgments(self) -> Judgments:
        """Return whole grades from 0 to 4, in proportion to relevance. With no click it is 0.

        They keep the clicks, so a run is measured on them as it is on this log.
        """
        grade = np.minimum(self._on_grade_scale().round(), TOP_GRADE) * (self.clicks > 0)
        clicks = ClickSums(self.value, self.exposure, self.exposure_error)
        return Judgments(self.queries, self.items, self.offsets, self.item, grade, clicks=clicks)

    def to_documents(self, features: Documents | Frame) -> Documents:
        """Return the documents that the log showed, graded by it, for any ranker to learn from.

        Args:
            features: Feature rows by query and item. Any grades in them are not used.
        """
        table = features if isinstance(features, Documents) else Documents.from_frame(features)
        judgments = self.to_judgments()
        entry = judgments.entries_of(table)
        kept = entry >= 0
        kept[kept] = self.exposure[entry[kept]] > 0
        self._require_features(entry[kept], table)
        entry, offsets = entry[kept], keep_entries(table.offsets, kept)
        query_clicks = self._by_query(self.clicks)[entry]
        # How far the log, and not the prior, decides a document's relevance.
        certainty = (self.exposure / (self.exposure + self._prior_looks()))[entry]
        weight = certainty * np.sqrt(query_clicks)
        return Documents(
            table.queries.take(np.flatnonzero(np.diff(offsets))),
            table.items,
            np.unique(offsets),
            table.item[kept],
            table.values if kept.all() else table.values[kept],
            table.features,
            judgments.grade[entry],
            weight / (weight.mean() or 1),
            self._on_grade_scale()[entry] * (query_clicks > 0),
            clicks=judgments.clicks and judgments.clicks.take(entry),
        )

    def _by_query(self, amount: Doubles) -> Doubles:
        """Return, for each entry, the sum over its query."""
        return np.repeat(np.add.reduceat(amount, self.offsets[:-1]), self.lengths)

    def _prior_looks(self) -> Doubles:
        """Return the looks that the prior's clicks would take, at the query's own click rate."""
        looks_for_a_click = self.exposure.sum() / self.clicks.sum()
        looks = self._by_query(self.exposure) + looks_for_a_click
        return np.asarray(_PRIOR_CLICKS * looks / (self._by_query(self.clicks) + 1))

    def _on_grade_scale(self) -> Doubles:
        relevance = self.relevance()
        top = float(np.quantile(relevance[self.clicks > 0], 1 - _TOP_SHARE))
        return TOP_GRADE * relevance / top

    def _require_features(self, found: Positions, table: Documents) -> None:
        lacking = int(np.count_nonzero(self.exposure)) - len(found)
        if not len(found):
            examples = [_first_pair(part) for part in (self, table)]
            raise InputError(
                f"No query and item of the log, such as {examples[0]}, is among the features, "
                f"which start with {examples[1]}. Give both files the same ids."
            )
        if lacking:
            share = 1 - self.exposure[found].sum() / self.exposure.sum()
            warn(
                f"Leaving out {counted(lacking, 'document')} that the log showed and the features "
                f"lack, with {share:.1%} of the looks."
            )
        if len(found) < len(table.item):
            unshown = counted(len(table.item) - len(found), "feature row")
            note(f"Leaving out {unshown} that the log never showed.")


def clicked_documents(
    frame: Frame,
    categorical: Names = None,
    *,
    features: Names = None,
    ignore: Names = None,
    columns: Columns = None,
    events: EventWeights = None,
    by_search: bool = False,
) -> Documents:
    """Return the graded documents of a log whose rows hold the features too."""
    weights = Reading.of(events=events).events
    table = Table.of(frame, click_kind(weights), columns)
    rows = impressions_of([table], weights)
    choice = FeatureChoice.of(features, ignore, categorical)
    logged = LoggedFeatures(table, choice, lambda *_: [table])
    return graded_documents(logged, rows, ClickLog.of(rows), weights, by_search)


def graded_documents(
    logged: LoggedFeatures, rows: Impressions, log: ClickLog, weights: Weights, by_search: bool
) -> Documents:
    """Return each query's documents, graded by the log that sums these rows.

    With `by_search`, if a feature differs between a query's searches, as a user's own does,
    each search is a query of its own. Its looks are those that the whole log measured.
    """
    documents, varying = logged.documents(rows)
    searches = _by_search(logged, rows, log.looks, weights) if varying and by_search else None
    if searches is not None:
        note(
            f"These features differ between a query's searches, so each search is learned from "
            f"as it was shown: {some(varying)}. If one is an outcome of the click, --ignore it."
        )
        with muted():
            log, (documents, varying) = ClickLog.of(searches), logged.documents(searches)
    if varying:
        warn(
            f"These features vary for the same query and item: {some(varying)}. Training uses "
            "their mean, or the last category. If one is an outcome of the click, --ignore it."
        )
    return log.to_documents(documents)


def _by_search(
    logged: LoggedFeatures, rows: Impressions, looks: Looks, weights: Weights
) -> Impressions | None:
    """Return the impressions by search, if the log names them and they fit in memory."""
    if len(rows.pair) * len(logged.columns) > _MOST_SEARCH_CELLS:
        return None
    if rows.propensity is not None and not _are_looks(rows.propensity, rows.position):
        return None  # a policy's chances are balanced over all of a query's searches
    tables = []
    for table in logged.read([], []):
        if "session" not in table or blanks(table["session"]).any():
            return None
        search = pl.format("{} in {}", table["query"], table["session"]).alias(_SEARCH)
        roles = table.roles | {"query": _SEARCH}
        tables.append(replace(table, frame=table.frame.with_columns(search), roles=roles))
    with collected_warnings():  # the first reading gave them
        found = impressions_of(tables, weights)
    if found.propensity is not None:
        return found
    return found._replace(propensity=looks.at(found.position))


def _first_pair(lists: Lists) -> str:
    return f"({lists.queries.values[0]}, {lists.items.values[int(lists.item[0])]})"


def _as_counts(weight: Doubles | None) -> Doubles | None:
    """Whole weights count impressions. Others say only how rows compare, so they average 1."""
    if weight is None or (weight == weight.round()).all():
        return weight
    return np.asarray(weight / weight[weight > 0].mean())


def _are_looks(propensity: Doubles, position: Codes) -> bool:
    """Whether propensities are chances of a look, and not a policy's chances of showing an item.

    Looks follow the position. A policy's chances follow the item, are one small number, or are
    blank where it had no choice.

    >>> position = np.array([1, 2, 1, 2])
    >>> [_are_looks(np.array(p), position) for p in ([1, 0.5, 1, 0.4], [0.9, 0.1, 0.1, 0.8])]
    [True, False]
    """
    if np.isnan(propensity).any():
        return False
    if propensity.min() == propensity.max():
        return bool(propensity[0] >= 1)
    log = np.log(propensity)
    by_position = np.bincount(position, log) / np.maximum(np.bincount(position), 1)
    return bool(by_position[position].var() >= _BY_POSITION * log.var())


def _balancing_weights(chance: Doubles, pair: Codes, weight: Doubles | None) -> Doubles:
    """Weigh each impression by 1/chance, scaled so that a document's still sum to their number.

    A policy shows an item most when it expects a click, so the plain rate would flatter it.
    """
    chance = np.nan_to_num(chance, nan=1)
    counts = np.ones(len(pair)) if weight is None else weight
    inverse = np.bincount(pair, counts / chance)
    scale = np.bincount(pair, counts) / np.where(inverse > 0, inverse, 1)
    return np.asarray(scale[pair] / chance)


def _exposure_error(looks: Looks, pair: Codes, position: Codes, exposure: Doubles) -> Singles:
    """Average each direction of error over a document's places, by its looks at each."""
    total = np.bincount(pair, exposure)
    error = np.zeros((len(total), DIRECTIONS), np.float32)
    for column, direction in enumerate([] if looks.directions is None else looks.directions.T):
        summed = np.bincount(pair, exposure * direction[position - 1])
        error[:, column] = summed / np.where(total > 0, total, 1)
    return error


def _searches(query: Codes, position: Codes, shown: Doubles, queries: int) -> Doubles:
    """A query was asked as often as its fullest place was filled."""
    query, _, cell = distinct_pairs(query, position)
    searches = np.zeros(queries)
    np.maximum.at(searches, query, np.bincount(cell, shown))
    return searches


def _places(position: Codes, shown: Doubles, clicks: Doubles) -> pl.DataFrame:
    sums = {"impressions": np.bincount(position, shown), "clicks": np.bincount(position, clicks)}
    frame = pl.DataFrame({"position": np.arange(position.max() + 1)} | sums)
    if (shown == shown.round()).all() and (clicks == clicks.round()).all():
        frame = frame.cast(pl.Int64)
    return frame.filter(pl.col("impressions") > 0)


def _warn_if_assumed(looks: Looks, position: Codes, shown: Doubles) -> None:
    """Say so if over a tenth of the looks are at places that the log cannot measure."""
    exposure = np.bincount(position - 1, shown) * looks.chance
    assumed = np.isnan(looks.error) & (exposure > 0)
    if np.count_nonzero(exposure) < 2 or exposure[assumed].sum() < 0.1 * exposure.sum():
        return
    remedy = (
        "Swap neighbouring results in a share of the searches, or give the chances of a look "
        "with --columns propensity=NAME."
    )
    if np.isnan(looks.error).all():
        warn(
            "No clicked document ever moved to another position, so position can't be told from "
            "relevance. Assuming that looks fall as clicks do, but no faster than 1/position. "
            + remedy
        )
        return
    places = some([str(place) for place in np.flatnonzero(assumed) + 1], 10)
    warn(
        f"Too few clicked documents moved to tell position from relevance at positions {places}, "
        f"so their looks are partly assumed. {remedy}"
    )
