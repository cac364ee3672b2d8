"""A stand-in takes the library's place, since importing that alone takes many seconds."""

import json
import os
import shutil
import zlib

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.data.catalogue import encoder as encoders

SAME = {"couch": "sofa", "settee": "sofa", "cup": "mug"}
QUICK = {"set": {"trees": 10}, "card": False, "memory": False}


def meaning(text):
    vector = np.zeros(64, np.float32)
    for word in text.lower().split()[:3]:
        vector[zlib.crc32(SAME.get(word, word).encode()) % 64] += 1
    return vector / np.linalg.norm(vector)


class BagOfSynonyms:
    def __init__(self):
        self.encoded = 0

    def get_embedding_dimension(self):
        return 64

    def encode_query(self, texts, **options):
        return np.array([meaning(text) for text in texts])

    def encode_document(self, texts, **options):
        self.encoded += len(texts)
        return self.encode_query(texts)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    model = BagOfSynonyms()
    monkeypatch.setenv("RANKWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(encoders, "require_extra", lambda *_: None)
    monkeypatch.setattr(encoders, "_sentence_transformer", lambda _: model)
    monkeypatch.setattr(encoders, "_downloaded", lambda name: pytest.fail(f"downloaded {name}"))
    (tmp_path / "encoder").mkdir()
    (tmp_path / "encoder/model.safetensors").write_text("weights")
    yield tmp_path / "encoder", model
    encoders._opened.cache_clear()


def kinds(shop, run):
    return {shop[0]["title"][item].split()[-1] for item in run.to_frame()["item"]}


def test_an_encoder_finds_synonyms_is_cached_and_is_never_fetched_unasked(folder, shop, cli):
    (path, library), (documents, queries, truth) = folder, shop
    given = {"documents": documents, "queries": queries, "encoder": path, **QUICK}
    model = rw.train(truth, **given, out="m.rw")
    assert kinds(shop, model.rank("settee", 3)) == {"sofa"}
    again = rw.train(truth, documents=documents, queries=queries, previous="m.rw")
    assert kinds(shop, again.rank("settee", 3)) == {"sofa"}
    assert f'encoder = "{path}"' in cli("info", "m.rw", "--recipe").out
    assert library.encoded == 300
    assert 900 in model.rank("settee", items={"item": [900], "title": ["couch"]})["settee"]

    shutil.move(path, "elsewhere")
    encoders._opened.cache_clear()
    assert "encoder" in cli("info", "m.rw").out
    with pytest.raises(rw.RankwiseError, match="run rankwise encoder"):
        rw.load("m.rw").rank("settee")
    with pytest.raises(rw.RankwiseError, match="run rankwise encoder"):
        rw.train(truth, documents=documents, queries=queries, previous="m.rw")
    cli("encoder", "elsewhere")
    assert rw.load("m.rw").rank("settee")["settee"] == model.rank("settee")["settee"]


def test_an_encoder_with_code_of_its_own_is_refused(folder):
    (folder[0] / "modules.json").write_text(json.dumps([{"type": "custom_st.Transformer"}]))
    with pytest.raises(rw.RankwiseError, match="none is ever run"):
        encoders.Encoder.named(folder[0]).queries(["mug"])


def test_documents_and_queries_may_bring_their_own_vectors(shop):
    def with_vectors(frame, column):
        return frame.with_columns(vector=pl.Series(np.array([meaning(t) for t in frame[column]])))

    documents, queries = with_vectors(shop[0], "title"), with_vectors(shop[1], "query")
    model = rw.train(shop[2], documents=documents, queries=queries, **QUICK)
    asked = with_vectors(pl.DataFrame({"query": ["settee"]}), "query")
    assert kinds(shop, model.rank(asked, 3)) == {"sofa"}
    with pytest.raises(rw.RankwiseError, match="its vector"):
        model.rank("settee")


def test_the_encoder_describes_a_recommenders_items_and_later_ones(folder):
    log = {"user": [1, 1, 2, 2], "item": ["a", "b", "a", "c"]}
    items = {"item": list("abc"), "name": ["sofa", "mug", "lamp"]}
    model = rw.train(
        log,
        model="content",
        items=items,
        text="name",
        encoder=folder[0],
        card=False,
        new_items=True,
    )
    assert rw.recipe_of(model).encoder.name == str(folder[0])
    more = model.with_items({"item": ["d", "e"], "name": ["cup", "settee"]})
    assert more.similar(["a"], n=1)["a"] == ["e"]


@pytest.mark.skipif("RANKWISE_TEST_ENCODER" not in os.environ, reason="it may download a model")
def test_a_real_encoder():
    encoder = encoders.Encoder.named(os.environ["RANKWISE_TEST_ENCODER"])
    documents = encoder.documents(["a leather couch", "a kettle", ""], cached=False)
    sofa, kettle, nothing = documents @ encoder.queries(["sofa"])[0]
    assert sofa > kettle and nothing == 0
