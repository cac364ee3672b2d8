"""Every setting of a training, declared once.

`train`'s flags, the keywords of `rankwise.train`, a recipe file's keys, the copy in a model file
and the refusal of what does not apply all follow from the fields of `Recipe`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from rankwise.core.errors import require_choice
from rankwise.recipe.declaring import (
    DataKind,
    Setting,
    as_list,
    flag_of,
    no_use,
    parse_directions,
    parse_settings,
)

# A path. In Python it may also be what the file would hold: a frame, a noun or a model.
File: TypeAlias = Path | Any

LOG = (DataKind.LOG,)
SEARCH = (DataKind.GRADES, DataKind.CLICKS, DataKind.TEXT)
LOG_OR_CLICKS = (DataKind.LOG, DataKind.CLICKS)
TEXT = (DataKind.TEXT,)
DIVERSE = ("diversity",)
ITEMS = ("items",)
DOCUMENTS = ("documents",)
INDEX = ("documents", "from_")

MODELS_BELOW = "One of the models below."
METHODS_BELOW = "One of the diversity methods below."


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that the user said of a training, and all that was inferred.

    Where a field has several types, its flag takes the first. That of a table is repeated. The
    models check the ranges.

    >>> Recipe.of({"model": "ials", "min-rating": 4, "set": "factors=8"}).given
    {'model': 'ials', 'set': {'factors': 8}, 'min_rating': 4}
    """

    model: Annotated[
        str | Any | None,
        Setting(
            f"{MODELS_BELOW} Default: stack for a log, and lambdamart for grades or clicks.", "NAME"
        ),
    ] = None
    set: Annotated[
        dict[str, Any] | None,
        Setting("A model's setting, or forecaster.KEY=VALUE.", "KEY=VALUE", parse=parse_settings),
    ] = None
    preset: Annotated[
        str | None, Setting("paper: RankALS as published. thesis: the networks as published.")
    ] = None
    valid: Annotated[File | None, Setting("Held-out data, for stopping, --tune and --budget.")] = (
        None
    )
    previous: Annotated[
        File | None,
        Setting(
            "Keep this model's recipe, start from it, and write nothing that is worse.",
            "MODEL",
            excludes=("tune", "cluster"),
            stored=False,
        ),
    ] = None
    force: Annotated[
        bool | None,
        Setting(
            "Write the model though it falls short of --previous.",
            needs=("previous",),
            stored=False,
        ),
    ] = None

    # What a log's rows mean.
    min_rating: Annotated[
        float | None,
        Setting(
            "The lowest rating that is a like. Default: half the scale.",
            suits=(DataKind.LOG, DataKind.JUDGMENTS, DataKind.TEXT),
        ),
    ] = None
    weight: Annotated[
        str | None,
        Setting("Weigh each like by 'count', its repeats, or by a column.", suits=LOG_OR_CLICKS),
    ] = None
    events: Annotated[
        str | dict[str, float] | None,
        Setting(
            "Weights by type of event: click=1,cart=3,purchase=10.",
            suits=(*LOG_OR_CLICKS, DataKind.TEXT),
        ),
    ] = None
    hide: Annotated[
        str | list[str] | None,
        Setting("The event types that count as seen. Default: all of them.", suits=LOG),
    ] = None
    guests: Annotated[
        str | list[str] | None,
        Setting("User ids that many people share, or none. Default: found.", suits=LOG),
    ] = None
    drop_items: Annotated[
        str | list[str] | None,
        Setting("Items that are no products, such as postage, with commas between.", suits=LOG),
    ] = None

    # What the lists are for.
    horizon: Annotated[
        str | float | None,
        Setting(
            "What lists are for: the next 28d or 12h, each 'next' step, or 'none' for likes held "
            "out at random. By default, the log says.",
            suits=LOG,
        ),
    ] = None
    repeats: Annotated[
        bool | None,
        Setting("Lists may hold what the user already has.", suits=LOG, excludes=("hide",)),
    ] = None
    new_items: Annotated[
        bool | None, Setting("List all of --items, even those that nobody has liked.", suits=LOG)
    ] = None

    # The items, and how diverse the lists are.
    items: Annotated[File | None, Setting("A table of items' tags or vectors.")] = None
    distance: Annotated[
        str, Setting("cosine, jaccard, or matrix if --items holds the distances.", needs=ITEMS)
    ] = "cosine"
    text: Annotated[
        str | None,
        Setting(
            "The columns of --items whose words describe them, or of --documents to search.",
            "COLUMN",
            needs=ITEMS + DOCUMENTS,
        ),
    ] = None
    group: Annotated[
        str | None, Setting("The column that names each item's group.", needs=ITEMS + DOCUMENTS)
    ] = None
    parent: Annotated[
        str | None,
        Setting(
            "The column that names each variant's product, which is learned and listed for it.",
            suits=LOG,
            needs=ITEMS,
            excludes=("cluster",),
        ),
    ] = None
    diversity: Annotated[
        str | None,
        Setting(f"{METHODS_BELOW} Default: msd, given --gain, --budget or --strength.", "NAME"),
    ] = None
    strength: Annotated[
        float | None, Setting("The method's own λ.", excludes=("gain", "budget"))
    ] = None
    gain: Annotated[
        float | None, Setting("The rise in mean ILD to reach, such as 0.1.", excludes=("budget",))
    ] = None
    budget: Annotated[
        float | None, Setting("The share of held-out nDCG to spend, such as 0.02.")
    ] = None
    gain_of: Annotated[
        str | None,
        Setting("What --gain raises, such as eild@20 or ild@5.", "MEASURE", needs=DIVERSE),
    ] = None
    scale: Annotated[
        float | None,
        Setting("One divisor for all scores, for msd or mmr-max.", needs=DIVERSE),
    ] = None
    n: Annotated[
        int | None, Setting("The length of the diverse lists. Default: 20.", needs=DIVERSE)
    ] = None
    candidates: Annotated[
        int | None, Setting("How many items a method chooses among. Default: 5n.", needs=DIVERSE)
    ] = None

    # Forecasts.
    forecast: Annotated[
        list[str] | None,
        Setting("Also forecast this measure. Repeat it.", "MEASURE", parse=as_list),
    ] = None
    forecaster: Annotated[
        str | None, Setting("blend (default), lightgbm, or a network.", "NAME", needs=("forecast",))
    ] = None
    from_: Annotated[
        File | None,
        Setting(
            "Forecast for a ranker that exists.",
            "MODEL_OR_RUN",
            needs=("forecast",),
            excludes=(
                *("model", "valid", "hide", "horizon", "repeats", "new_items"),
                *("items", "diversity", "monotone", "cluster"),
            ),
        ),
    ] = None
    truth: Annotated[
        File | None,
        Setting(
            "Judgments that include what retrieval missed, for the forecast.",
            "JUDGMENTS",
            suits=SEARCH,
            needs=("forecast",),
        ),
    ] = None
    beside: Annotated[
        list[File] | None,
        Setting(
            "Other systems' runs for the same queries.",
            "RUN...",
            needs=("from_",),
            parse=as_list,
        ),
    ] = None
    route_to: Annotated[
        File | None,
        Setting("Forecast what this costlier run gains instead.", "RUN", needs=("from_",)),
    ] = None

    # A search of settings. A model's recipe holds what it found instead.
    card: Annotated[
        bool | None,
        Setting("Judge a copy beside the baselines, and ship the best. This is the default."),
    ] = None
    tune: Annotated[bool | None, Setting("Search the settings with Hyperband.", stored=False)] = (
        None
    )
    trials: Annotated[int | None, Setting("Each search's trials. Default: 30.", stored=False)] = (
        None
    )
    minutes: Annotated[float | None, Setting("Each search's most minutes.", stored=False)] = None

    # How files are read.
    columns: Annotated[
        str | dict[str, str] | None, Setting("Name the columns outright: user=visitor,item=sku.")
    ] = None
    encoding: Annotated[
        str | None, Setting("For text that is not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    separator: Annotated[
        str | None,
        Setting("What parts the columns, if it cannot be told: one character, tab or space."),
    ] = None
    decimal: Annotated[
        str | None, Setting("The decimal mark, for numbers such as 1,234: point or comma.")
    ] = None
    dates: Annotated[
        str | None, Setting("For dates such as 01/02/2024: day-first or month-first.")
    ] = None

    # Search from text.
    documents: Annotated[
        File | None,
        Setting("A table of documents to index. DATA judges them.", excludes=("from_",)),
    ] = None
    queries: Annotated[
        File | None,
        Setting("The judged queries' words, unless DATA has them.", suits=TEXT, needs=INDEX),
    ] = None
    language: Annotated[
        str, Setting("Whose stems and stop words to use, or none.", "NAME", needs=DOCUMENTS)
    ] = "english"
    encoder: Annotated[
        str | Path | Any | None,
        Setting(
            "A sentence encoder to download, or its folder, for --documents or --text.",
            "NAME",
            needs=("documents", "text"),
            stored=False,
        ),
    ] = None
    memory: Annotated[
        bool | None,
        Setting("Use what was relevant for similar queries. This is the default.", needs=DOCUMENTS),
    ] = None
    run: Annotated[
        File | None,
        Setting("Learn to re-rank this run of your own engine.", "RUN", suits=TEXT, needs=INDEX),
    ] = None

    # A search model's features.
    features: Annotated[
        str | list[str] | None,
        Setting("A table's feature columns, with commas between.", suits=SEARCH),
    ] = None
    ignore: Annotated[
        str | list[str] | None, Setting("A table's columns that are not features.", suits=SEARCH)
    ] = None
    feature_names: Annotated[
        File | None, Setting("Names for a LETOR file's features, one a line.", suits=SEARCH)
    ] = None
    categorical: Annotated[
        list[str] | None,
        Setting("A feature of categories. Repeat it.", "NAME", suits=SEARCH, parse=as_list),
    ] = None
    monotone: Annotated[
        dict[str, str] | None,
        Setting(
            "How a feature may move the score.",
            "NAME=up|down",
            suits=SEARCH,
            parse=parse_directions,
        ),
    ] = None

    seed: Annotated[int, Setting("Fixes every random choice.")] = 0
    cluster: Annotated[
        str | Any | None,
        Setting(
            "Work on Dask: 'local', or a scheduler's address.",
            suits=LOG,
            excludes=("tune", "forecast", "preset"),
            stored=False,
        ),
    ] = None
    threads: Annotated[int | None, Setting("Default: all cores.", stored=False)] = None

    # The settings, and those of the model as "set.KEY", that rankwise chose and the user did not.
    inferred: list[str] | None = None

    @staticmethod
    def of(*sources: Mapping[str, Any]) -> "Recipe":
        """Check each source's values, and let a later source override an earlier one."""
        values: dict[str, Any] = {}
        for source in sources:
            values = _overridden(values, checked(source))
        return Recipe(**values)

    @property
    def given(self) -> dict[str, Any]:
        """The values that are not the default."""
        found = {field.name: (getattr(self, field.name), field.default) for field in fields(self)}
        return {
            name: value
            for name, (value, default) in found.items()
            if value is not None and (default is None or value != default)
        }

    def pick(self, *names: str) -> dict[str, Any]:
        """Return those of some settings that have a value, as keyword arguments."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def check_together(self) -> None:
        """Refuse a setting that has no use beside the others."""
        active = _active(self.given)
        for name in active:
            setting = SETTINGS[name]
            if setting.needs and not any(other in active for other in setting.needs):
                raise no_use(name, "without " + " or ".join(map(flag_of, setting.needs)))
            if other := next((other for other in setting.excludes if other in active), None):
                raise no_use(other, f"with {flag_of(name)}")

    def check_suits(self, kind: DataKind) -> None:
        """Refuse a setting that has no use for this kind of data."""
        for name in _active(self.given):
            if kind not in SETTINGS[name].suits:
                raise no_use(name, f"for {kind.value}")


TYPES: dict[str, Any] = {field.name: field.type for field in fields(Recipe)}
SETTINGS: dict[str, Setting] = {
    name: hint.__metadata__[-1] for name, hint in TYPES.items() if name != "inferred"
}
FILES = [name for name in SETTINGS if TYPES[name].__origin__ in (File | None, list[File] | None)]


def checked(source: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that a source gives, by their fields' names. None says nothing."""
    from rankwise.model.settings import check_setting  # --help needs no checker

    names = {name.strip("_"): name for name in TYPES}
    values = {}
    for key, value in source.items():
        spelt = key.replace("-", "_").strip("_")
        require_choice("setting", spelt, names)
        name = names[spelt]
        if value is None or (isinstance(value, list | tuple | dict) and not value):
            continue
        if name in SETTINGS and (parse := SETTINGS[name].parse):
            value = parse(value)
        check_setting(spelt, value, TYPES[name])
        values[name] = value
    return values


def _active(values: Mapping[str, Any]) -> list[str]:
    return [name for name, value in values.items() if name in SETTINGS and value is not False]


def _overridden(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    said = _active(later)
    kept = {
        name: value
        for name, value in earlier.items()
        if name not in SETTINGS
        or not any(name in SETTINGS[new].excludes or new in SETTINGS[name].excludes for new in said)
    }
    if later.get("model", kept.get("model")) != kept.get("model", later.get("model")):
        # Another model's settings mean nothing to this one.
        kept["set"] = {k: v for k, v in kept.get("set", {}).items() if k.startswith("forecaster.")}
    merged = kept | later
    merged["set"] = kept.get("set", {}) | later.get("set", {}) or None
    still = {*kept, *(f"set.{key}" for key in kept.get("set") or ())}
    still -= {*later, *(f"set.{key}" for key in later.get("set", ()))}
    marks = [name for name in kept.get("inferred", ()) if name in still]
    merged["inferred"] = marks + later.get("inferred", []) or None
    return {name: value for name, value in merged.items() if value is not None}
