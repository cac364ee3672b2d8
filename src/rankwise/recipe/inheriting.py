"""The settings that a training takes over from the previous model's recipe."""

import glob
from pathlib import Path
from typing import Any

from rankwise.core.progress import note
from rankwise.forecast import Forecaster
from rankwise.model.base import Model
from rankwise.rankers import ColumnRanker, Ranker
from rankwise.recipe.recording import recipe_of
from rankwise.recipe.storing import all_items_of


def lost_to_a_baseline(model: Model) -> bool:
    """Whether its lists are a baseline's, which the next training must decide again."""
    marks = (model.recipe_ or {}).get("inferred") or ()
    is_column = "model" in marks and model.plain.kind == ColumnRanker.kind
    return is_column or "set.combiner" in marks


def inherited(previous: Model) -> dict[str, Any]:
    """Return the model's recipe, less what must be decided again.

    A task that was inferred is the fit's to keep, which knows whether the log has outgrown it.
    """
    recipe = recipe_of(previous)
    values, marks = recipe.given, recipe.inferred or []
    anew = {"horizon", "repeats"}.intersection(marks)
    is_ranker = isinstance(previous.plain, Ranker)
    if not is_ranker:
        anew.add("valid")  # by now the log has those likes
    if lost_to_a_baseline(previous):
        anew.add("model" if is_ranker else "set.combiner")
        values["set"] = {k: v for k, v in (recipe.set or {}).items() if k != "combiner"}
    values["inferred"] = [name for name in marks if name not in anew]
    return {name: value for name, value in values.items() if name not in anew}


def stand_ins(values: dict[str, Any], previous: Model) -> dict[str, Any]:
    """Return what takes the place of each inherited file that is gone. None is nothing."""
    plain, found = previous.plain, {}
    for name, path in values.items():
        if name not in ("items", "valid", "feature_names", "from_") or _is_there(path):
            continue
        gone = f"{path} is gone" if isinstance(path, str) else f"No file is on record for {name}"
        own: Any = None
        if name == "items":
            own = all_items_of(previous)
        elif name == "feature_names" and isinstance(plain, Ranker) and plain.features_.numbers:
            own = dict(zip(plain.features_.numbers, plain.features_.names, strict=True))
        elif name == "from_":
            own = previous.model_ if isinstance(previous, Forecaster) else None
            if own is None:
                continue  # a run has no stand-in, and its absence is an error
        note(f"{gone}, so {'it is left out' if own is None else 'the previous model stands in'}.")
        found[name] = own
    return found


def _is_there(path: Any) -> bool:
    """A device or a pipe does not count, since reading one may never end."""
    if not isinstance(path, str):
        return False
    matches = [path] if Path(path).exists() else glob.iglob(path)  # noqa: PTH207
    return any(Path(each).is_file() or Path(each).is_dir() for each in matches)
