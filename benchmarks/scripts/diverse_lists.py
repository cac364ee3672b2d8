"""From likes and genres to a diverse top 20 for everyone, with pandas, implicit and pyversity."""

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from pyversity import diversify
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

CANDIDATES, LENGTH = 100, 20


def main(likes_file, items_file, out):
    likes = pd.read_csv(likes_file)
    user, users = pd.factorize(likes["user"])
    item, items = pd.factorize(likes["item"])
    genres = pd.read_csv(items_file, index_col="item")["genres"].str.get_dummies("|")
    vectors = genres.loc[items].to_numpy(np.float32)
    matrix = csr_matrix((np.ones(len(user), np.float32), (user, item)))
    with threadpool_limits(1, "blas"):  # as implicit's manual asks
        model = AlternatingLeastSquares(random_state=0)
        model.fit(matrix, show_progress=False)
        candidates, scores = model.recommend(np.arange(len(users)), matrix, N=CANDIDATES)
    lists = [
        own[diversify(vectors[own], score, LENGTH, "msd").indices]
        for own, score in zip(candidates, scores, strict=True)
    ]
    rows = {
        "query": users.repeat(LENGTH),
        "item": items[np.concatenate(lists)],
        "rank": np.tile(np.arange(1, LENGTH + 1), len(users)),
    }
    pd.DataFrame(rows).to_csv(out, index=False)
