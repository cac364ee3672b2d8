"""The largest gap on any query between a measure here and in ir_measures, on TREC's data.

Tools order tied scores differently, so both get the lists with ties already settled. The Web
track's judgments come with no run, so one is drawn from the judged items.
"""

import gzip

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks import real

# Our name, then ir_measures'.
ROBUST = {
    "success@1": "Success@1",
    "success(rel=2)@10": "Success(rel=2)@10",
    "rprec": "Rprec",
    "bpref": "Bpref",
    "bpref(rel=2)": "Bpref(rel=2)",
    "rbp": "RBP(rel=1)",
    "judged@10": "Judged@10",
    "judged@100": "Judged@100",
}
WEB = {
    "alpha-ndcg@5": "alpha_nDCG@5",
    "alpha-ndcg@20": "alpha_nDCG@20",
    "alpha-ndcg(alpha=0.3,rel=2)@10": "alpha_nDCG(alpha=0.3,rel=2)@10",
}


def gaps(qrels, runs, names):
    import ir_measures

    with gzip.open(qrels, "rt") as lines:
        their_truth = list(ir_measures.read_trec_qrels(lines.read()))
    truth, found = rw.read_judgments(qrels), {ours: [] for ours in names}
    # One each: given two values of alpha at once, ir_measures scores one of them 0 throughout.
    evaluators = {
        ours: ir_measures.evaluator([ir_measures.parse_measure(theirs)], their_truth)
        for ours, theirs in names.items()
    }
    for run in runs:
        rows = rw.evaluate(truth, run, names).per_query().iter_rows()
        values = {(str(query), text): value for _, query, text, value in rows}
        listed = run.to_frame().select("query", "item", "rank").iter_rows()
        docs = [
            ir_measures.ScoredDoc(str(query), item, -float(rank)) for query, item, rank in listed
        ]
        for ours, evaluator in evaluators.items():
            for theirs in evaluator.iter_calc(docs):
                found[ours].append(abs(theirs.value - values[theirs.query_id, ours]))
    for ours, each in found.items():
        yield {"data": qrels.parent.name, "measure": ours, "lists": len(each), "gap": max(each)}


def measure(data, scale=1.0):
    runs = [rw.read_run(path) for path in real.some(sorted(data.glob("robust03/*.trec.gz")), scale)]
    yield from gaps(data / "robust03/qrels.txt.gz", runs, ROBUST)
    qrels = data / "web2013/subtopic-qrels.txt.gz"
    judged = rw.read_judgments(qrels).to_frame()
    noise = pl.Series(np.random.default_rng(0).normal(size=len(judged)))
    drawn = judged.select("query", "item", score=pl.col("grade").clip(0, 1) + noise)
    yield from gaps(qrels, [rw.Run.from_frame(drawn).top(100)], WEB)
