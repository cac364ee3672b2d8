"""nDCG@20 among a random fifth of the items, whose likes are hidden from training.

Every user with a like on each side is judged. LightFM is left out unless it is installed.
"""

from importlib.util import find_spec

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer

import rankwise as rw
from rankwise.core.ragged import offsets_of

N = 20
# The log, the items, the least rating that is a like, and the column of text.
SETS = {
    "citeulike": ("likes.csv.gz", "items.csv.gz", None, None),
    "online-retail": ("events.parquet", "items.csv", None, "title"),
    "ml-latest-small": ("ratings.csv", "movies.csv", 4, None),
}
LIGHTFM = {"no_components": 64, "loss": "warp", "random_state": 0}
LIGHTFM_EPOCHS = 20


class Task:
    """One data set with some items hidden, in the forms that each tool needs."""

    def __init__(self, data, name, scale, seed=0):
        log, table, min_rating, text = SETS[name]
        likes = rw.read_interactions(data / name / log, min_rating=min_rating)
        likes = likes.keep(
            (likes.like_weight > 0) & (likes.user < len(likes.users) * max(scale, 0.05))
        )
        self.items = rw.read_items(data / name / table, text=text).aligned(likes.items)
        order = np.random.default_rng(seed).permutation(len(self.items))
        self.hidden, self.known = (np.sort(part) for part in np.split(order, [len(order) // 5]))
        is_hidden = np.isin(likes.item, self.hidden)
        matrix = csr_matrix((np.ones(len(likes), np.float32), (likes.user, likes.item)))
        self.likes = matrix[:, self.known]
        self.rows = np.flatnonzero(self.likes.getnnz(1) * matrix[:, self.hidden].getnnz(1))
        self.users = likes.users.take(self.rows)
        self.train = likes.keep(~is_hidden)
        self.test = likes.keep(is_hidden & np.isin(likes.user, self.rows))

    def tf_idf(self, fewest):
        """Return scikit-learn's TF-IDF of the terms that so many known items have."""
        tags, words = self.items.tags, self.items.words
        if words is None:
            counts = csr_matrix((np.ones(len(tags.tag)), tags.tag, tags.offsets))
        else:
            counts = csr_matrix((words.count, words.word, words.offsets))
        counts = counts[:, counts[self.known].getnnz(0) >= fewest]
        return TfidfTransformer().fit(counts[self.known]).transform(counts).astype(np.float32)

    def lists(self, scores):
        """Return the best of [users, hidden items] scores."""
        best = np.argsort(-scores, axis=1, kind="stable")[:, :N]
        item, falling = self.hidden[best].ravel().astype(np.int32), np.arange(N, 0.0, -1)
        offsets = offsets_of(np.full(len(best), N))
        return rw.Run(self.users, self.items.ids, offsets, item, np.tile(falling, len(best)))

    def by_similarity(self, fewest):
        features = self.tf_idf(fewest)
        profiles = self.likes[self.rows] @ features[self.known]
        return self.lists((profiles @ features[self.hidden].T).toarray())

    def by_lightfm(self):
        from lightfm import LightFM

        features = self.tf_idf(2)
        model = LightFM(**LIGHTFM)
        model.fit(self.likes, item_features=features[self.known], epochs=LIGHTFM_EPOCHS)
        bias, vectors = model.get_item_representations(features[self.hidden])
        return self.lists(model.user_embeddings[self.rows] @ vectors.T + bias)

    def by_model(self, model):
        model.fit(self.train, items=self.items)
        return model.rank(n=N, users=self.users, only=self.items.ids.take(self.hidden))


def measure(data, scale=1.0):
    for name in SETS if scale >= 1 else ["ml-latest-small"]:
        task = Task(data, name, scale)
        runs = {
            "TF-IDF similarity": task.by_similarity(1),
            "TF-IDF similarity, terms on 5 items or more": task.by_similarity(5),
            **({"LightFM": task.by_lightfm()} if find_spec("lightfm") else {}),
            "content": task.by_model(rw.Content()),
            "ials --new-items": task.by_model(rw.IALS(iterations=6, new_items=True)),
        }
        found = rw.evaluate(task.test, runs, f"ndcg@{N}")
        for run in runs:
            value, baseline = (found[each, f"ndcg@{N}"] for each in (run, "TF-IDF similarity"))
            yield {
                "Data": name,
                "Model": run,
                "nDCG@20": f"{value:.4f}",
                "Against TF-IDF similarity": f"{value / baseline - 1:+.1%}",
            }
