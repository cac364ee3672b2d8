"""Lines of an order that are charges and not products, such as postage."""

import shlex

import numpy as np
import polars as pl

from rankwise.core.errors import warn
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions

_CHARGE = (
    "postage|shipping|delivery|carriage|freight|handling|fees?|(sur)?charges?|commission|discount"
    "|adjustment|manual|samples|gift ?wrap(ping)?|tips?|gratuity|tax|vat|deposit"
)
_BESIDE = "standard|express|next day|free|bank|service|dotcom|costs?|protection|insurance|and|&"
_NAME = rf"(?i)^(({_BESIDE})[ _-])*({_CHARGE})([ _-]({_BESIDE}|{_CHARGE}))*$"
_NUMBERED = 0.95  # of the ids; the few with no digit are then codes for something else
_FEWEST_USERS = 0.005  # of all users; a rarer item reaches no list
_MOST_NAMED = 10


def warn_of_charges(data: Interactions, items: Items | None) -> None:
    """Name the common items whose ids or titles suggest a charge. Only the user can be sure."""
    ids = data.items.text
    titles = None if items is None else items.titles
    is_charge, numbered = ids.str.contains(_NAME), ids.str.contains(r"\d")
    if numbered.sum() >= _NUMBERED * len(ids):
        is_charge |= ~numbered & (ids == ids.str.to_uppercase())
    if items is not None and titles is not None:
        titles = titles.gather(pl.Series(items.ids.find(data.items)).replace(-1, None))
        is_charge |= titles.str.contains(_NAME).fill_null(False)
    if not is_charge.any():
        return
    users = np.bincount(data.item[data.is_like], minlength=len(ids)) * is_charge.to_numpy()
    found = np.argsort(-users, kind="stable")[:_MOST_NAMED]
    found = found[users[found] >= _FEWEST_USERS * len(data.users)]
    if len(found):
        names = ids.gather(found).to_list()
        listed = ", ".join(
            f"{n[:40]} ({c:,} users)" for n, c in zip(names, users[found], strict=True)
        )
        flag = shlex.quote(",".join([*data.reading.drop_items, *names]))
        warn(
            f"These items look like charges, and would be recommended: {listed}. "
            f"If they are no products, leave them out with --drop-items {flag}."
        )
