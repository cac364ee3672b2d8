"""The server that one would write by hand: FastAPI around implicit and pyversity.

Run as `python -m benchmarks.servers.handwritten FOLDER`. It uses the same uvicorn as rankwise.
"""

import sys

import numpy as np
import pyversity
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import load_npz
from threadpoolctl import threadpool_limits

from benchmarks.servers.client import run_on_loopback


def build_app(folder):
    app, model = FastAPI(), AlternatingLeastSquares(num_threads=1)
    model.user_factors = np.load(f"{folder}/users.npy")
    model.item_factors = np.load(f"{folder}/items.npy")
    likes, genres = load_npz(f"{folder}/likes.npz"), np.load(f"{folder}/genres.npy")

    @app.get("/recommend")
    def recommend(user: int):
        items, scores = model.recommend(user, likes[user], N=100)
        chosen = pyversity.diversify(genres[items], scores, 20, "msd", 0.1).indices
        pairs = zip(items[chosen].tolist(), scores[chosen].tolist(), strict=True)
        return {"items": [{"item": item, "score": score} for item, score in pairs]}

    @app.get("/empty")
    def empty():
        return {}

    @app.get("/empty-async")
    async def empty_with_no_thread():
        return {}

    return app


if __name__ == "__main__":
    threadpool_limits(1, "blas")
    run_on_loopback(build_app(sys.argv[1]))
