"""Saying in words why each item is in a list."""

from collections.abc import Iterable, Sequence

import numpy as np

from rankwise.core.types import Codes, Mask
from rankwise.data.log.histories import Likes
from rankwise.data.run import BOOSTED, EXPLORED, PINNED, VALUED, VARIETY, Run
from rankwise.pipeline.contributions import Contributions, each_user

MOST_NAMED = 3
LEAST_SHARE = 0.25  # of the largest cause; a smaller one is not worth a reader's time
_LONGEST_TITLE = 80


def reasons(
    run: Run,
    likes: Likes,
    parts: Iterable[Contributions],
    titles: Sequence[str],
    is_new: Mask,
    again: str,
) -> list[str]:
    """Return the text of each entry's `because`.

    Each text starts with words of ours, so a spreadsheet never takes a title for a formula.

    Args:
        run: The lists.
        likes: Those of the lists' users.
        parts: What makes up each user's scores of their list.
        titles: Each item's, in the order of the catalogue.
        is_new: Marks each entry whose item nobody had liked.
        again: What to call a user's own earlier like of the item.
    """
    by_score: list[str] = []
    for (listed, liked, _), own in zip(each_user(likes, run.offsets, run.item), parts, strict=True):
        by_score += _by_score(listed, liked, own, titles, again)
    return with_placements(run, by_score, is_new)


def with_placements(run: Run, by_score: Sequence[str], is_new: Mask) -> list[str]:
    """Put before the causes of each entry's score whatever else put it in its place."""
    placed = np.zeros(len(by_score), np.uint8) if run.placed_by is None else run.placed_by
    texts = []
    for text, rule, new in zip(by_score, placed.tolist(), is_new.tolist(), strict=True):
        marks = {"given a chance": rule & EXPLORED, "chosen for its value": rule & VALUED}
        marks |= {"boosted": rule & BOOSTED, "chosen for variety": rule & VARIETY, "new item": new}
        said = [mark for mark, holds in marks.items() if holds] + ([text] if text else [])
        texts.append("pinned" if rule & PINNED else "; ".join(said) or "fills the list")
    return texts


def _by_score(
    listed: Codes, liked: Codes, parts: Contributions, titles: Sequence[str], again: str
) -> list[str]:
    """Name each item's causes, largest first. The user's other likes count as one cause."""
    itself = listed[:, None] == liked
    others = np.where(itself, 0, np.maximum(parts.likes, 0))
    causes = {again: (parts.likes * itself).sum(axis=1), "liked": others.sum(axis=1)}
    for name, amount in parts.causes.items():
        causes[name] = causes.get(name, 0) + amount
    names, amounts = list(causes), np.column_stack(list(causes.values())).tolist()
    strongest = np.argsort(-others, axis=1, kind="stable")[:, :MOST_NAMED]
    adds = np.take_along_axis(others, strongest, axis=1) > 0
    texts = []
    for amount, best, adding in zip(amounts, liked[strongest].tolist(), adds.tolist(), strict=True):
        least, said = LEAST_SHARE * max(amount), []
        for at in sorted(range(len(names)), key=lambda at: -amount[at]):
            if amount[at] <= 0 or amount[at] < least:
                break
            if names[at] == "liked":
                named = [one_line(titles[item]) for item in best[: sum(adding)]]
                said.append(f"liked: {' | '.join(named)}")
            else:
                said.append(names[at])
        texts.append("; ".join(said))
    return texts


def one_line(title: str) -> str:
    """Keep out of a title what would move a terminal's cursor or start another row."""
    if not title.isprintable():
        title = "".join(letter if letter.isprintable() else " " for letter in title)
    title = " ".join(title.split())
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
