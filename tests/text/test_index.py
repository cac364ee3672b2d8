import bm25s
import numpy as np
import polars as pl
import pytest
import Stemmer

import rankwise as rw
from rankwise.text.index.rows import highest
from rankwise.text.index.spelling import Grams, Spellings
from rankwise.text.queries import Queries


def searcher(*titles, **settings):
    return rw.train(documents={"id": range(len(titles)), "title": titles}, **settings)


def features(model, query):
    return model.retriever_.documents(Queries.of(query)).to_frame().sort("item")


def test_bm25_is_that_of_bm25s_for_all_the_text_and_for_each_field(shop):
    documents = shop[0].select("item", "title", "description")
    query, stemmer = "rustic blue sofas", Stemmer.Stemmer("english")
    found = features(rw.train(documents=documents), query)

    def theirs(texts, query):
        how = {"stopwords": None, "stemmer": stemmer, "show_progress": False}
        index = bm25s.BM25()
        index.index(bm25s.tokenize(texts.to_list(), **how), show_progress=False)
        return index.get_scores(bm25s.tokenize(query, return_ids=False, **how)[0])

    whole = theirs(documents["title"] + " " + documents["description"], query)
    assert np.allclose(found["BM25"], whole[found["item"]], rtol=1e-5)
    assert np.allclose(np.sort(found["BM25"])[::-1], np.sort(whole)[::-1][:100], rtol=1e-5)
    # The fields share their idf, so they are compared on a word at a time.
    longer = documents.with_columns(
        title=pl.col("title") + pl.Series([" new" * (at % 3) for at in range(300)])
    )
    title = theirs(longer["title"], "sofa")
    found = features(rw.train(documents=longer), "sofa")
    assert np.allclose(found["BM25 in title"], title[found["item"]] / title.max(), rtol=1e-5)


def test_word_order_and_nearness_are_told_apart():
    far = "red " + "and then some more " * 3 + "mug"
    found = features(searcher("red mug", "mug, red", far, "red jug"), "red mug")
    assert (found["words in order"] > 0).to_list() == [True, False, False, False]
    assert (found["words nearby"] > 0).to_list() == [True, True, False, False]
    assert (found["query matched"] > 0.999).to_list() == [True, True, True, False]


def test_near_spellings_are_those_of_a_plain_count():
    rng = np.random.default_rng(0)
    words = list(
        {"".join(rng.permutation(list("abcdéf"))[: rng.integers(1, 7)]) for _ in range(300)}
    )

    def grams(word):
        return {f" {word} "[at : at + n] for n in (3, 4) for at in range(len(word) + 3 - n)}

    def typos(word):
        cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
        swapped = {a + b[1] + b[0] + b[2:] for a, b in cuts if b[1:]}
        edits = {a + new + b[gone:] for a, b in cuts for new in ["", *"abcdéf"] for gone in (0, 1)}
        return {each for each in swapped | edits if min(len(each), len(word)) >= 4}

    found, likeness = Spellings.of(words).nearest(Grams.of(words[:40]))
    for word, near, alike in zip(words, found, likeness, strict=False):
        own = grams(word)
        dice = [2 * len(own & grams(each)) / (len(own) + len(grams(each))) for each in words]
        near_by = typos(word)
        dice = [max(d, 0.6) if d and w in near_by else d for w, d in zip(words, dice, strict=True)]
        assert np.allclose(alike[near >= 0], [d for d in sorted(dice)[::-1][:5] if d > 0.4])
        assert np.allclose(alike[near >= 0], np.array(dice)[near[near >= 0]])


@pytest.mark.parametrize("size", [5, 400, 20_000])
def test_the_highest_are_those_of_a_sort(size):
    scores = np.random.default_rng(0).integers(-5, 60, size).astype(np.float32)
    order = np.argsort(-scores, kind="stable")
    assert highest(scores, 20).tolist() == order[scores[order] > 0][:20].tolist()


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("labtop", 0),
        ("lpatop", 0),
        ("xj900", 1),
        ("XJ 900", 1),
        ("东京", 2),
        ("CAFE", 4),
        ("the who", 5),
        ("किताब", 6),
        ("salt & pepper", 7),
        ('-title:"laptop" NOT (*) \\ [a TO b]^2 \x00', 0),
    ],
)
def test_queries_find_what_a_person_means(query, wanted):
    titles = "Laptop", "Drill XJ-900", "我在东京工作", "京都的东西", "Café", "The Who", "नई किताब"
    assert searcher(*titles, "<b>Salt</b>&amp;pepper").rank(query)[query][0] == wanted


def test_the_language_chooses_the_stems():
    titles = "un cheval", "une maison"
    assert features(searcher(*titles, language="french"), "les chevaux")["query matched"][0] == 1
    with pytest.raises(rw.RankwiseError, match="language"):
        searcher(*titles, language="klingon")


@pytest.mark.parametrize("query", ["", "  ", "?!", "qqqzzz"])
def test_a_query_that_finds_nothing_gets_an_empty_list_and_a_warning(trained, query):
    with pytest.warns(rw.RankwiseWarning, match="its list is empty"):
        assert trained.rank({"q": query}, explain=True, pin={1: 1})["q"] == []
    with pytest.warns(rw.RankwiseWarning, match="1 of 2 queries"):
        assert trained.rank({"q": query, "r": "mug"}, 3, explain=True).lengths.tolist() == [0, 3]


def test_a_very_long_query_is_refused(trained):
    with pytest.raises(rw.RankwiseError, match="limit is 10,000"):
        trained.rank("mug " * 3000)


def test_an_added_copy_of_a_document_has_its_features_and_moves_no_score(shop, trained):
    before = features(trained, "blue kettle")
    first = before.sort("BM25")["item"][-30]
    copy = shop[0].filter(item=first).with_columns(item=9000)
    after = features(trained.with_items(copy), "blue kettle")
    pair = after.filter(pl.col("item").is_in([first, 9000])).drop("query", "item", "^relevance.*$")
    assert pair.row(0) == pytest.approx(pair.row(1), abs=1e-5)
    both = before.join(after, "item")
    assert both["BM25"].equals(both["BM25_right"])


def test_a_change_replaces_only_what_it_names(shop, trained):
    model = trained.with_items({"item": [3, 9000], "title": ["Zebra stool", "Zebra print"]})
    model = model.with_items({"item": [3], "price": [1.5]}).with_items(
        {"item": [9001], "title": ["x"]}
    )
    assert sorted(model.rank("zebra")["zebra"]) == [3, 9000]
    assert model.rank("1003", 1)["1003"] == [3]  # its description is as it was
    assert features(model, "zebra")["price"].to_list() == [1.5, None]
    old = features(model, shop[0]["title"][3]).filter(item=3)
    assert not old["query matched in title"].sum()
    with pytest.warns(rw.RankwiseWarning, match="matches no document"):
        trained.rank("zebra")
