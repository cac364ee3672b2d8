"""The demo's part on search from text."""

from pathlib import Path

import rankwise as rw
from rankwise.core.progress import muted, note
from rankwise.reports.report import Card, Cards, Code, Section, signed
from rankwise.synthetic.searches import generate_searches


def text_section(folder: Path, seed: int, threads: int | None) -> Section:
    """Write a shop's products, queries and judgments, and the model that they give."""
    note("Training a search engine from text.")
    files = [folder / name for name in ("docs.csv", "searches.csv", "qrels.csv")]
    for frame, path in zip(generate_searches(queries=100, seed=seed), files, strict=True):
        rw.write(frame, path)
    documents, queries, judgments = files
    with muted():
        out = folder / "text.rw"
        card = rw.train(
            judgments, out=out, documents=documents, queries=queries, seed=seed, threads=threads
        ).card_
    assert card is not None
    (_, value), (_, bm25, gain, *_) = card.rows
    cards = [
        Card("Accuracy (nDCG@10)", f"{value:.2f}", f"on {card.judged_on}"),
        Card("Against BM25", signed(gain), f"which scores {bm25:.2f}"),
    ]
    commands = [
        "rankwise train qrels.csv --documents docs.csv --queries searches.csv --out text.rw",
        "rankwise rank text.rw searches.csv -n 3 --explain",
    ]
    about = (
        "One command indexed a shop's products and learned from judged searches. Some have a typo, "
        "or say couch where the shop says sofa. The baseline is BM25, the usual formula for "
        "matching words. Real gains are smaller than these."
    )
    return Section("Search from text", [about, Cards(cards), Code("\n".join(commands))])
