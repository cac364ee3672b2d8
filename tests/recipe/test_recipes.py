"""One declaration behind the flags, the keywords, the file and the copy in a model."""

import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.main import get_command

import rankwise as rw
from docs.generate import on_page_markdown
from rankwise.cli.main import build_app
from rankwise.recipe.building import forecaster_settings, model_settings
from rankwise.recipe.declaring import flag_of
from rankwise.recipe.settings import SETTINGS, Recipe
from rankwise.recipe.storing import to_store
from rankwise.synthetic.shop import generate_shop
from tests import models

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

FORECAST = "--forecast ndcg@5 --forecaster lightgbm --set forecaster.folds=2"
TRAININGS = [
    "plain.csv --model ials --set factors=6 --min-rating 3 --seed 7",
    "plain.csv --model ease --tune --trials 3",
    "plain.csv --model rankals --preset paper --items items.csv --diversity mmr -n 5",
    "plain.csv --model ease --items items.csv --distance jaccard --group studio --gain 0.02",
    "plain.csv --model content --items items.csv --text title",
    f"plain.csv --model popular --weight rating {FORECAST}",
    "log.csv --model sequence --columns user=who,event=kind --events view=1,buy=4 --hide buy",
    "log.csv --model ials --set factors=4 --columns user=who",
    "log.csv --model trending --columns user=who --horizon none",
    "log.csv --model again --columns user=who --separator | --horizon 60",
    "log.csv --columns user=who --set factors=4 --set trees=3 --horizon 60 --repeats",
    "graded.csv --set trees=5 --valid valid.csv --ignore 2 --monotone 1=up",
    "graded.csv --model column:3",
    "graded.csv --model ranksvm --items topics.csv --strength 0.5 -n 4 --candidates 8",
    f"graded.csv --model ranksvm --set c=1 {FORECAST} --set forecaster.leaves=3",
]


def recipe_in(cli, model):
    return tomllib.loads(cli("info", model, "--recipe").out)


@pytest.mark.parametrize("flags", TRAININGS)
def test_a_printed_recipe_gives_the_same_lists_from_another_folder(cli, files, monkeypatch, flags):
    data, *flags = shlex.split(flags)
    cli("train", data, *flags, "--out", "a.rw")
    (files / "away").mkdir()
    monkeypatch.chdir(files / "away")
    Path("r.toml").write_text(cli("info", "../a.rw", "--recipe").out)
    cli("train", files / data, "--recipe", "r.toml", "--out", "b.rw")
    asked = ["../valid.csv"] if data == "graded.csv" else []
    assert cli("rank", "b.rw", *asked).out == cli("rank", "../a.rw", *asked).out
    assert recipe_in(cli, "b.rw") == recipe_in(cli, "../a.rw")
    if "--forecast" in flags:
        assert cli("forecast", "b.rw", *asked).out == cli("forecast", "../a.rw", *asked).out


def test_a_forecaster_for_a_run_or_a_model_is_replayed(cli, files):
    cli("train", "graded.csv", "--model", "column:1", "--out", "ranker.rw")
    cli("rank", "ranker.rw", "valid.csv", "--out", "run.csv")
    for source, asked in [("ranker.rw", "graded.csv"), ("run.csv", "run.csv")]:
        cli("train", "valid.csv", "--from", source, *FORECAST.split(), "--out", "a.rw")
        Path("r.toml").write_text(cli("info", "a.rw", "--recipe").out)
        cli("train", "valid.csv", "--recipe", "r.toml", "--out", "b.rw")
        assert recipe_in(cli, "b.rw")["from"] == str(files / source)
        assert cli("forecast", "b.rw", asked).out == cli("forecast", "a.rw", asked).out


@pytest.mark.parametrize("name", ["rankals", "tilt", "lambdamart", "ranksvm with msd", "users"])
def test_a_model_fitted_through_its_class_has_a_recipe(name):
    model = models.fitted(name)
    recipe = rw.recipe_of(model)
    if name in models.RANKERS:
        data = asked = models.queries()
        items = model.pipeline_.stage.items
    else:
        (data, items), asked = models.films(), None
        assert recipe.min_rating == 3
    again = rw.train(data, recipe=recipe, items=items)
    expected = model.rank(asked).to_frame()  # with no chances, if those come from a card
    assert again.rank(asked).to_frame()[expected.columns].equals(expected)
    if items is not None:
        with pytest.raises(rw.RankwiseError, match="No file is on record for --items"):
            rw.train(data, recipe=recipe)


@pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).parents[1].glob("format-[12]/*.rw")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_a_file_of_an_older_format_has_a_recipe(cli, path):
    if path.name.startswith("imported"):
        assert "another system" in cli("info", path, "--recipe", status=2).err
        return
    recipe, model = Recipe.of(recipe_in(cli, path)), rw.load(path)
    if isinstance(model, rw.Forecaster):
        assert recipe.forecaster == model.method
        assert forecaster_settings(recipe).items() >= (model.method_settings or {}).items()
        model = model.model_
    if isinstance(model, rw.Diversified | rw.DiversifiedRanker):
        assert (recipe.diversity, recipe.gain) == (model.method, model.gain)
        model = model.model_
    if model is not None:
        assert recipe.model.partition(":")[0] == model.kind
        assert model_settings(recipe).items() <= model.get_params().items()


@pytest.mark.parametrize("form", [Path, pl.read_csv, pd.read_csv, "noun"])
def test_python_takes_paths_frames_and_nouns(cli, files, form):
    flags = "--model ease --min-rating 4 --strength 0.5 -n 5 --set regularisation=30"
    cli("train", "plain.csv", "--items", "items.csv", *flags.split(), "--out", "m.rw")
    log, items = (rw.read_interactions, rw.read_items) if form == "noun" else (form, form)
    model = rw.train(
        log("plain.csv"),
        items=items("items.csv"),
        model="ease",
        min_rating=np.int64(4),
        strength=np.float32(0.5),
        n=5,
        set={"regularisation": np.float64(30)},
        out="python.rw",
    )
    assert model.rank().to_frame().equals(rw.load("m.rw").rank().to_frame())
    assert recipe_in(cli, "python.rw")["strength"] == 0.5


def test_interactions_that_were_read_another_way_are_refused(files):
    with pytest.raises(rw.RankwiseError, match="another --min-rating"):
        rw.train(rw.read_interactions("plain.csv", min_rating=2), model="popular", min_rating=4)


def test_the_data_chooses_the_model(cli, files):
    said = cli("train", "plain.csv", "--items", "items.csv", "--gain", 0.01, "--out", "m.rw").err
    recipe = recipe_in(cli, "m.rw")
    assert (recipe["model"], recipe["diversity"]) == ("stack", "msd") and "--model" in said
    assert {"model", "diversity"} <= set(recipe["inferred"]) and "gain" not in recipe["inferred"]
    rng = np.random.default_rng(0)
    clicks = pl.DataFrame(
        {"query": np.arange(900) // 30, "position": np.arange(900) % 3 + 1}
    ).with_columns(item=pl.Series(np.argsort(rng.random((300, 3))).ravel()))
    clicks = clicks.with_columns(f=pl.col("item") * 1.0, click=(pl.col("item") == 2).cast(int))
    clicks.write_csv("clicks.csv")
    for data in ["graded.csv", pl.read_csv("graded.csv"), "clicks.csv", clicks]:
        assert isinstance(rw.train(data, set={"trees": 2}), rw.LambdaMART)


def test_flags_override_the_file(cli, files):
    (files / "kept").mkdir()
    Path("kept/r.toml").write_text(
        'model = "ials"\nitems = "../items.csv"\nstrength = 0.3\nseed = 4\nrepeats = true\n'
        'min-rating = 4\ninferred = ["repeats", "model"]\n[set]\nfactors = 4\niterations = 2\n',
        encoding="utf-16",
    )
    train = ["train", "plain.csv", "--recipe", "kept/r.toml", "--out", "m.rw"]
    cli(*train, "--gain", 0.01, "--seed", 0, "--no-repeats", "--set", "factors=3")
    model, recipe = rw.load("m.rw"), recipe_in(cli, "m.rw")
    assert (model.gain, model.strength, model.seed, model.model.repeats) == (0.01, None, 0, False)
    assert recipe["set"] == {"factors": 3, "iterations": 2} and recipe["min_rating"] == 4
    assert "model" in recipe["inferred"] and "repeats" not in recipe["inferred"]
    cli(*train, "--model", "popular")
    assert rw.load("m.rw").model.kind == "popular"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("horizn = 3", "In r.toml: Unknown setting 'horizn'. Did you mean 'horizon'?"),
        ('gain = "much"', "gain must be a number, not 'much'"),
        ("items = 3", "items must be"),
        ("model = 3", "model must be"),
        ("forecast = [1]", "forecast must be a list, each text"),
        ("set = 3", "--set takes KEY=VALUE"),
        ('out = "elsewhere.rw"', "Unknown setting 'out'"),
        ("model = ials", "r.toml is not a TOML file"),
        ("#" * 2**21, "limit of 1 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_names_its_fault(cli, content, message):
    Path("r.toml").write_text(content)
    assert message in cli("train", "log.csv", "--recipe", "r.toml", "--out", "m", status=2).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("graded.csv --horizon 3", "--horizon has no use for graded documents"),
        ("graded.csv --weight count", "--weight has no use for graded documents"),
        ("graded.csv --items topics.csv", "--items has no use for a search model without"),
        ("plain.csv --monotone a=up", "--monotone has no use for a recommender's log"),
        ("plain.csv --valid plain.csv", "--valid has no use for a recommender without --tune"),
        ("absent.csv -n 5", "-n has no use without --diversity"),
        ("absent.csv --gain 0.1", "add --items"),
        ("absent.csv --beside run.csv", "--beside has no use without --from"),
        ("absent.csv --from a --forecast p@5 --model ials", "--model has no use with --from"),
        ("absent.csv --cluster local --trials 2", "--tune has no use with --cluster"),
        ("absent.csv --model ials --set factor=2", "Did you mean 'factors'"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(cli, files, flags, message):
    assert message in cli("train", *flags.split(), "--out", "m.rw", status=2).err


def test_every_setting_is_a_flag_that_the_reference_shows():
    flags = {
        flag for each in get_command(build_app()).commands["train"].params for flag in each.opts
    }
    reference = on_page_markdown((Path(__file__).parents[2] / "docs/reference.md").read_text())
    for name, setting in SETTINGS.items():
        assert flag_of(name) in flags and f"`{flag_of(name)}`" in reference
        assert {*setting.needs, *setting.excludes} <= SETTINGS.keys()


def test_no_address_goes_into_a_model_or_comes_out_of_one(cli, files):
    address = "postgresql://ann:hunter2@127.0.0.1:1/shop"
    stored = to_store(Recipe(valid=address, cluster=address, previous="old.rw", items="items.csv"))
    assert stored == {"valid": None, "items": str(files / "items.csv")}

    model = rw.train("plain.csv", model="popular")
    assert to_store(Recipe(items={"item": [1], "tags": ["a"]})) == {"items": None}
    shared = "//127.0.0.1/share/items.csv"
    for path in [address, "movielens-100k", ["movielens-100k"], shared, "items.csv", 3]:
        model.recipe_ = {"items": path, "cluster": address, "previous": "/old.rw", "out": "/m.rw"}
        model.save("m.rw")
        recipe = recipe_in(cli, "m.rw")
        assert not recipe.keys() & {"items", "cluster", "previous", "out"}
        assert "No file is on record for --items" in cli("info", "m.rw", "--recipe").out


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_a_finished_recommender_is_forecast_on_later_events_read_as_its_own_were(files):
    earlier, later = rw.read_interactions("plain.csv").split(test=0.3)
    later.to_frame().select("user", "item", "rating").write_csv("later.csv")
    model = rw.train(
        earlier.to_frame().select("user", "item", "rating"), model="ease", min_rating=4
    )
    settings = {"from_": model, "forecast": "ndcg@10", "forecaster": "nqc"}
    own = rw.train("later.csv", **settings).predict()
    assert own.equals(rw.train("later.csv", min_rating=4, **settings).predict())
    assert own.equals(rw.train(pl.read_csv("later.csv"), **settings).predict())
    assert not own.equals(rw.train("later.csv", min_rating=1, **settings).predict())


def test_the_last_strength_printed_is_that_of_the_baseline_that_ships(monkeypatch, caplog):
    monkeypatch.setattr("rankwise.stack.combiner.Combiner.scores", lambda _, s: -s["scaled ials"])
    log, products = generate_shop(users=150, events=5000)
    with caplog.at_level("INFO", "rankwise"):
        model = rw.train(log, items=products, gain=0.02, set={"trees": 0, "candidates": 20})
    printed = [line for line in caplog.messages if " at strength " in line]
    assert model.card_.instead is not None
    assert f"at strength {model.strength_:.6g} and scale {model.scale_:g}" in printed[-1]


def test_a_search_model_passes_over_a_recommenders_flag_that_is_off():
    rows = {"query": [1, 1], "item": ["a", "b"], "grade": [0, 1], "bm25": [7, 9]}
    model = rw.train(rows, model="column:bm25", repeats=False, new_items=False, card=False)
    assert model.rank(rows)[1] == ["b", "a"]
