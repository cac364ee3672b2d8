"""From LETOR files to a run, with scikit-learn and LightGBM. It makes no forecasts."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRanker
from sklearn.datasets import load_svmlight_file


def main(train_file, test_file, out):
    features, grade, query = load_svmlight_file(train_file, query_id=True)
    lengths = np.unique(query, return_counts=True)[1]
    model = LGBMRanker(verbose=-1).fit(features, grade, group=lengths)
    features, _, query = load_svmlight_file(test_file, query_id=True)
    rows = pd.DataFrame({"query": query, "score": model.predict(features)})
    rows.assign(item=rows.groupby("query").cumcount()).to_csv(out, index=False)
