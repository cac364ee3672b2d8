"""A made-up shop's products, the searches for them, and their judgments."""

import numpy as np
import polars as pl

# What the shop calls each product, and what some shoppers call it.
_KINDS = {
    "sofa": "couch",
    "mug": "cup",
    "rug": "carpet",
    "lamp": "light",
    "kettle": "boiler",
    "cushion": "pillow",
    "wardrobe": "closet",
    "blanket": "throw",
    "curtain": "drape",
    "bookcase": "shelf",
    "saucepan": "pot",
    "mirror": "glass",
}
_COLOURS = ["red", "blue", "green", "yellow", "black", "white", "orange", "purple"]
_STYLES = ["rustic", "modern", "classic", "compact", "large", "handmade"]
_BRANDS = ["Alder", "Birch", "Cedar", "Hazel", "Larch"]


def generate_searches(
    products: int = 600, queries: int = 200, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Return documents, queries and judgments.

    A product of the kind that is sought has the grade 1, or 2 in the right colour. Descriptions
    mention other products, and some queries have a typo or a word that the shop does not use.

    >>> [frame.columns for frame in generate_searches(20, 5)][1:]
    [['query_id', 'query'], ['query_id', 'item', 'grade']]
    """
    rng = np.random.default_rng(seed)

    def drawn(words: list[str], count: int) -> pl.Series:
        return pl.Series(words).gather(rng.integers(len(words), size=count))

    def things(count: int) -> pl.DataFrame:
        parts = {"kind": list(_KINDS), "colour": _COLOURS, "style": _STYLES}
        return pl.DataFrame({name: drawn(words, count) for name, words in parts.items()})

    stock, other = things(products).with_row_index("item"), things(products)
    code = pl.format("RW-{}", pl.col("item") + 1000)
    documents = stock.select(
        "item",
        title=pl.format("{} {} {}", pl.col("style").str.to_titlecase(), "colour", "kind"),
        description=pl.format(
            "Model {}. Goes well with {} {}s.", code, other["colour"], other["kind"]
        ),
        brand=drawn(_BRANDS, products),
        price=pl.Series(rng.lognormal(3, 1, products).round(2)),
    )

    sought, luck = things(queries).with_row_index("query_id"), pl.Series(rng.random(queries))
    word = (
        pl.when(luck < 0.2)
        .then(pl.col("kind").replace(_KINDS))
        .when(luck < 0.3)
        .then(pl.col("kind") + pl.col("kind").str.tail(1) + "e")
        .otherwise("kind")
    )
    asked = sought.select("query_id", query=pl.format("{} {} {}", "style", "colour", word))
    pairs = sought.join(stock, "kind", maintain_order="left_right")
    grade = 1 + (pl.col("colour") == pl.col("colour_right")).cast(pl.Int64)
    return documents, asked, pairs.select("query_id", "item", grade=grade)
