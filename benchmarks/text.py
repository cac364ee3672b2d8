"""Indexing and searching generated documents, beside bm25s, in processor time on one thread.

Words follow Zipf's law. A document has a title of 6 words and a text of 18, and a query is 3 words
of some document. bm25s gives BM25's top 100. rankwise also makes their features and ranks them.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks.timing import in_a_process

WORDS, QUERIES = 200_000, 400
_SERVE = """
import sys, rankwise
from fastapi.testclient import TestClient
client = TestClient(rankwise.create_app(rankwise.load(sys.argv[1])))
assert client.get("/search", params={"query": sys.argv[2]}).json()["items"]
"""


def generate(count):
    """Return documents, judgments, and as many other queries."""
    rng = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlcumwfgypbvk"))
    chance = 1 / np.arange(3, len(letters) + 3)
    spelt = rng.choice(letters, (WORDS, 9), p=chance / chance.sum()).view("U9").ravel()
    words = pl.select(pl.lit(pl.Series(spelt)).str.head(pl.Series(rng.integers(4, 10, WORDS))))[
        :, 0
    ]

    def text(length):
        ranks = (WORDS ** rng.random((length, count))).astype(np.int64) - 1
        return pl.concat_str([pl.lit(words.gather(row)) for row in ranks], separator=" ")

    documents = pl.select(item=pl.int_range(count), title=text(6), text=text(18))
    sought = documents.sample(min(QUERIES, count // 10), seed=0)
    query = pl.col("title").str.split(" ").list.head(3).list.join(" ")
    truth = sought.select(query.alias("query"), "item", grade=1)
    truth = truth.unique("query", maintain_order=True)
    return documents, truth[: len(sought) // 2], truth["query"][len(sought) // 2 :].to_list()


def spent(job):
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def median_ms(search, queries):
    search(queries[0])
    return 1000 * float(np.median([spent(lambda q=query: search(q))[0] for query in queries]))


def speed(count):
    import bm25s
    import Stemmer

    documents, truth, queries = generate(count)
    how = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    texts, peer = (documents["title"] + " " + documents["text"]).to_list(), bm25s.BM25()
    seconds, _ = spent(lambda: peer.index(bm25s.tokenize(texts, **how), show_progress=False))
    each = median_ms(
        lambda q: peer.retrieve(bm25s.tokenize(q, **how), k=100, show_progress=False), queries
    )
    yield {"tool": "bm25s", "documents": count, "indexing, s": seconds, "a query, ms": each}
    settings = {"documents": documents, "card": False, "threads": 1}
    seconds, model = spent(lambda: rw.train(truth, **settings))
    each = median_ms(lambda query: model.rank(query, 10), queries)
    name = "rankwise, with training"
    yield {"tool": name, "documents": count, "indexing, s": seconds, "a query, ms": each}


def memory(count):
    documents, truth, queries = generate(count)
    with tempfile.TemporaryDirectory() as folder:
        docs, qrels, model = (Path(folder) / name for name in ("docs.csv", "qrels.csv", "m.rw"))
        documents.write_csv(docs)
        truth.write_csv(qrels)
        del documents
        _, training = in_a_process("train", qrels, "--documents", docs, "--no-card", "--out", model)
        _, serving = in_a_process(model, queries[-1], code=_SERVE)
        sizes = {
            "train, MB": training,
            "serve, MB": serving,
            "file, MB": model.stat().st_size >> 20,
        }
    yield {"documents": count} | sizes


def measure(scale=1.0):
    yield from speed(max(round(100_000 * scale), 200))
    yield from memory(max(round(1_000_000 * scale), 200))
