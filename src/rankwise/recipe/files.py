"""A recipe as a TOML file."""

import json
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from rankwise.core.errors import InputError, SettingError
from rankwise.core.types import PathLike
from rankwise.data.catalogue.encoder import Encoder
from rankwise.io.datasets import DATASETS
from rankwise.model.settings import check_setting
from rankwise.recipe.declaring import as_list, flag_of
from rankwise.recipe.settings import FILES, Recipe, checked
from rankwise.recipe.storing import is_plain, with_paths

MOST_BYTES = 2**20

_ONLY_NAMED = {"model", "cluster", "encoder", *FILES}  # in Python they may also be objects


def read_recipe(path: PathLike) -> dict[str, Any]:
    """Return a file's settings. Its relative paths start from its own folder."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is past a recipe's limit of 1 MiB. Is it a model, or the data?")
    # Windows PowerShell's > writes UTF-16.
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        values = checked(tomllib.loads(content.decode(encoding)))
        for name in values.keys() & _ONLY_NAMED:
            for value in as_list(values[name]):
                check_setting(name.strip("_"), value, str)
    except (UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a TOML file: {error}. rankwise info MODEL --recipe prints one."
        ) from error
    except SettingError as error:
        raise SettingError(f"In {path}: {error}") from error
    folder = Path(path).parent if Path(path).is_file() else Path()

    def located(file: PathLike) -> PathLike:
        return file if file in DATASETS or "://" in str(file) else str(folder / file)

    return with_paths(values, located)


def recipe_text(recipe: Recipe) -> str:
    """Return a recipe as TOML. A comment names each setting that only Python could give.

    >>> print(recipe_text(Recipe(model="ials", set={"factors": 8, "alpha": None})), end="")
    model = "ials"
    <BLANKLINE>
    [set]
    factors = 8
    alpha = "none"
    """
    values = recipe.given
    if isinstance(recipe.encoder, Encoder):
        values["encoder"] = recipe.encoder.name
    settings = {
        key: "none" if value is None else value for key, value in (recipe.set or {}).items()
    }
    lacking = [flag_of(name) for name in values if name != "set" and not is_plain(values[name])]
    lacking += [f"--set {key}" for key in settings if not is_plain(settings[key])]
    values["set"] = {key: value for key, value in settings.items() if is_plain(value)} or None
    table = {name.strip("_"): value for name, value in values.items() if is_plain(value)}
    comments = [f"# No file is on record for {flag}. Give it again.\n" for flag in lacking]
    table = json.loads(json.dumps(table, default=np.generic.item))  # NumPy's numbers as Python's
    return "".join(comments) + tomli_w.dumps(table)
