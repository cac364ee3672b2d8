"""The nine forecasters of Goh's thesis, and its test of robustness."""

from rankwise.forecast.methods.base import ForecastMethod, by_name
from rankwise.research.thesis import neural
from rankwise.research.thesis.boosted import BoostedTrees

NETWORKS: dict[str, type[ForecastMethod]] = by_name(
    neural.Feedforward,
    neural.Attention,
    neural.LSTM,
    neural.LSTMAttention,
    neural.GRU,
    neural.GRUAttention,
    neural.Transformer,
    neural.TransformerMLP,
)
THESIS = by_name(BoostedTrees) | NETWORKS
