"""The thesis's eight networks: their settings, training and search spaces.

The layers are in `networks`, which imports PyTorch, so it is imported only when one is needed.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np

from rankwise.core.stored import require_finite
from rankwise.core.types import Array, Doubles, Positions
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.forecast.signals.scale import Scale
from rankwise.model.base import learned
from rankwise.model.settings import Count, NonNegative, Positive, Within
from rankwise.model.spaces import Choice, Whole
from rankwise.rankers.training import (
    Batch,
    Device,
    Optimizer,
    Schedule,
    Weights,
    apply_network,
    choose_device,
    restore_network,
    train_network,
)
from rankwise.research.thesis.inputs import inputs_of

if TYPE_CHECKING:
    from torch.nn import Module

Width: TypeAlias = Annotated[int, Within(1, 4096)]
Depth: TypeAlias = Annotated[int, Within(1, 1000)]


class Neural(ForecastMethod):
    """One network forecasts all the measures, and stops early on a fifth of the queries.

    Attributes:
        documents: How many of each list's first documents are read. Padding is masked.
        width, width2, width3: The sizes of the hidden layers, in order.
        activation: What follows each hidden dense layer.
        output: What follows the last layer.
        dropout: The share of the input values that each training step drops.
        device: `auto` uses a GPU where PyTorch finds one.
    """

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "thesis": {
            "optimizer": "sgd",
            "batch_size": 10,
            "learning_rate": 0.01,
            "weight_decay": 0.0,
            "dropout": 0.0,
        }
    }
    # The settings of the architecture that tuning searches.
    searched: ClassVar[tuple[str, ...]] = ("width", "width2", "width3", "activation")
    activations: ClassVar[tuple[str, ...]] = ("relu", "sigmoid", "softmax")

    documents: Depth = 30
    width: Width = 32
    width2: Width = 32
    width3: Width = 32
    activation: Literal["relu", "sigmoid", "softmax", "tanh"] = "relu"
    output: Literal["linear", "relu", "sigmoid"] = "linear"
    dropout: Annotated[float, Within(0, 0.95)] = 0.2
    optimizer: Optimizer = "adam"
    learning_rate: Positive = 0.002
    weight_decay: NonNegative = 0.1
    batch_size: Count = 32
    epochs: Count = 60
    patience: Count = 5
    device: Device = "auto"

    scale_: Scale = learned()
    moments_: Doubles = learned()  # each target's mean and spread, [2, measures]
    weights_: Weights = learned()

    @property
    def steps(self) -> int:
        return self.epochs

    def require_usable(self) -> None:
        choose_device(self.device)

    def settings_to_search(self, queries: int) -> dict[str, Any]:
        # The thesis goes from 32 to 768 in steps of 64, on 20,000 queries.
        widths = Whole(32, 32 + 64 * int(np.clip(queries // 300, 1, 11)), step=64)
        ranges = {"activation": Choice(self.activations), "heads": Choice([8, 16])}
        return {name: ranges.get(name, widths) for name in self.searched} | {
            "output": Choice(["linear", "relu", "sigmoid"]),
            "learning_rate": Choice([1e-1, 1e-2, 1e-3, 1e-4, 1e-5]),
        }

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        self.require_usable()
        train, valid = examples.split(self.seed)
        self.scale_ = Scale.of(inputs_of(train.lists, train.lists.some_entries()))
        spread = np.maximum(train.target.std(axis=0), 1e-3)
        self.moments_ = np.stack([train.target.mean(axis=0), spread])
        inputs, target = self.batches(train.lists), train.target.astype(np.float32)

        def valid_loss(network: "Module") -> float:
            forecast = apply_network(network, self.batches(valid.lists), len(valid))
            return float(np.mean(((forecast - valid.target) / spread) ** 2))

        self.weights_ = train_network(
            self.build,
            lambda rows: (*inputs(rows), target[rows]),
            lambda network, *tensors: network.loss(*tensors),
            len(train),
            Schedule(**{name: getattr(self, name) for name in Schedule.__dataclass_fields__}),
            valid_loss=valid_loss,
            report=report,
        )
        vars(self).pop("network", None)

    def _predict(self, lists: RankedLists) -> Doubles:
        return apply_network(self.network, self.batches(lists), len(lists))

    def batches(self, lists: RankedLists) -> Batch:
        """Gather [lists, documents, features] only when asked, so that memory stays flat."""

        def batch(rows: Positions) -> tuple[Array, Array]:
            entries, listed = lists.top(rows, self.documents)
            return self.scale_.apply(inputs_of(lists, entries)), listed

        return batch

    @cached_property
    def network(self) -> "Module":
        return restore_network(self.build, self.weights_, self.device)

    def build(self) -> "Module":
        from rankwise.research.thesis.networks import Network

        return Network(self.name, self, len(self.scale_), self.moments_)

    @property
    def outputs(self) -> int:
        return int(self.moments_.shape[1])

    def verify(self) -> None:
        require_finite("the targets' moments", self.moments_, np.float64, 2, None)
        for name, weight in self.weights_.items():
            require_finite(name, weight, np.float32, *np.shape(weight))


class Feedforward(Neural, kind="forecast-feedforward"):
    """The documents end to end, through three dense layers."""

    learning_rate: Positive = 0.001


class Attention(Neural, kind="forecast-attention"):
    """Luong attention from the top document over all, each with its rank as a one-hot vector."""

    searched = ("width",)


class LSTM(Neural, kind="forecast-lstm"):
    """Two LSTM layers down the list, and a dense layer on the last state."""

    documents: Depth = 10


class LSTMAttention(LSTM, kind="forecast-lstm-attention"):
    """Two LSTM layers, and Luong attention from the last state over all of them."""

    searched = ("width", "width2", "width3")


class GRU(LSTM, kind="forecast-gru"):
    """Two GRU layers down the list, and a dense layer on the last state."""


class GRUAttention(LSTMAttention, kind="forecast-gru-attention"):
    """Two GRU layers, and Luong attention from the last state over all of them."""


class Transformer(Neural, kind="forecast-transformer"):
    """One encoder layer on features and one-hot ranks, padded to a multiple of `heads`."""

    searched: ClassVar[tuple[str, ...]] = ("heads", "width", "activation")
    activations = ("relu", "sigmoid", "softmax", "tanh")

    heads: Annotated[int, Within(1, 64)] = 8
    learning_rate: Positive = 0.001


class TransformerMLP(Transformer, kind="forecast-transformer-mlp"):
    """The encoder layer, and then three dense layers."""

    searched = ("heads", "width", "width2", "width3", "activation")
