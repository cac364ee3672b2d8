"""The ALS of the `implicit` library, as a scorer."""

from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits


class ImplicitALS:
    def __init__(self, **settings):
        self.settings = {"random_state": 0, "use_gpu": False} | settings

    def fit(self, histories, items):
        with threadpool_limits(1, "blas"):  # implicit brings its own threads
            self.als = AlternatingLeastSquares(**self.settings)
            self.als.fit(csr_matrix(histories.like_matrix()), show_progress=False)

    def item_vectors(self):
        return self.als.item_factors

    def user_vectors(self, histories):
        # Solved from the likes, so that new users and new events count.
        likes = csr_matrix(histories.like_matrix())
        return self.als.recalculate_user(range(len(histories)), likes)

    def score(self, histories, items):
        return self.user_vectors(histories) @ self.item_vectors()[items].T
