"""RankNet (Burges et al., 2005): a neural scorer trained on the logistic loss of pairs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from rankwise.core.types import Array, Doubles, Positions
from rankwise.data.search.documents import Documents
from rankwise.model.base import learned
from rankwise.model.settings import Count, NonNegative, Within
from rankwise.model.spaces import Choice, Range, Real, Whole
from rankwise.rankers.base import Report, mean_ndcg
from rankwise.rankers.layers import LayeredRanker, scaling_of, with_indicators
from rankwise.rankers.pairs import Pairs
from rankwise.rankers.training import (
    Device,
    Optimizer,
    Schedule,
    apply_network,
    choose_device,
    train_network,
)

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

_FEWEST_PAIRS = 4096  # in an epoch, so that a small file gets enough steps
_SAMPLE = 2000  # rows on which importance is measured


class RankNet(LayeredRanker, kind="ranknet"):
    """A small neural network, learned from pairs.

    It minimises the mean of log(1 + exp(sⱼ − sᵢ)) over pairs in which i has the higher grade.

    An epoch draws as many pairs as there are rows, so a long list costs no more than its length.
    Training needs the `neural` extra, and scoring does not.

    Attributes:
        width: Units in each hidden layer.
        layers: Hidden layers, with ReLU.
        dropout: The share of the inputs and hidden units that each training step leaves out.
        epochs: The most epochs: 100 with validation data, and otherwise 10.
        batch_size: Pairs in each step.
        patience: How many epochs may pass without a gain in nDCG@10 on validation data.
    """

    search_space: ClassVar[dict[str, Range]] = {
        "width": Choice([16, 32, 64, 128, 256]),
        "layers": Whole(1, 3),
        "dropout": Real(0, 0.5),
        "learning_rate": Real(1e-4, 1e-2, log=True),
        "weight_decay": Real(1e-3, 1, log=True),
    }

    width: Annotated[int, Within(1, 8192)] = 64
    layers: Annotated[int, Within(1, 16)] = 1
    dropout: Annotated[float, Within(0, 0.9)] = 0.2
    epochs: Count | None = None
    batch_size: Count = 256
    learning_rate: Annotated[float, Within(1e-9, 10)] = 0.001
    weight_decay: NonNegative = 0.01
    optimizer: Optimizer = "adam"
    patience: Count = 10
    device: Device = "auto"

    hidden_: list[Array] = learned()
    sensitivity_: Doubles = learned()

    def most_steps(self) -> int:
        return self.epochs or 100

    def chosen_settings(self, losses: Sequence[float]) -> dict[str, Any]:
        return {"epochs": int(np.argmin(losses)) + 1} if self.epochs is None else {}

    def _fit(self, data: Documents, valid: Documents | None, report: Report | None) -> None:
        choose_device(self.device)
        values = with_indicators(data.values, data.features)
        scaling, pairs = scaling_of(values, data.features, compress=True), Pairs(data)
        random = np.random.default_rng([self.seed, 1])
        self.scaling_, self.hidden_, self.weights_ = scaling, [], np.zeros(len(scaling))

        def batch(rows: Positions) -> list[Array]:
            return [scaling.apply(values[np.concatenate(pairs.draw(len(rows), random))])]

        def valid_loss(network: "Module") -> float:
            assert valid is not None
            rows = with_indicators(valid.values, data.features)
            scores = apply_network(network, lambda at: [scaling.apply(rows[at])], len(rows), 4096)
            return -mean_ndcg(valid, scores[:, 0].astype(np.float64))

        if pairs.count.any():
            weights = train_network(
                lambda: self._network(len(scaling)),
                batch,
                _pair_loss,
                max(len(data.item), _FEWEST_PAIRS),
                self._schedule((self.epochs or 10) if valid is None else self.most_steps()),
                valid_loss=None if valid is None else valid_loss,
                report=report,
            )
            *hidden, last = (array.astype(np.float64) for array in weights.values())
            layers = zip(hidden[::2], hidden[1::2], strict=True)
            self.hidden_ = [np.ascontiguousarray(np.vstack([w.T, bias])) for w, bias in layers]
            self.weights_ = last[0]
        self.sensitivity_ = self._sensitivity(values[:: -(-len(data.item) // _SAMPLE)])

    def _schedule(self, epochs: int) -> Schedule:
        names = Schedule.__dataclass_fields__.keys() - {"epochs"}
        return Schedule(epochs=epochs, **{n: getattr(self, n) for n in names})

    def _network(self, inputs: int) -> "Module":
        from torch import nn

        network = nn.Sequential(nn.Dropout(self.dropout))
        for sizes in pairwise([inputs] + [self.width] * self.layers):
            network.extend(nn.Sequential(nn.Linear(*sizes), nn.ReLU(), nn.Dropout(self.dropout)))
        return network.append(nn.Linear(self.width, 1, bias=False))

    def _sensitivity(self, values: Array) -> Doubles:
        """Return the mean size of the score's slope along each scaled feature."""
        units, active = self.scaling_.apply(values).astype(np.float64), []
        for layer in self.hidden_:
            units = np.maximum(np.einsum("ri,iu->ru", units, layer[:-1]) + layer[-1], 0)
            active.append(units > 0)
        slope = np.broadcast_to(self.weights_, units.shape)
        for layer, passes in zip(self.hidden_[::-1], active[::-1], strict=True):
            slope = np.einsum("ru,iu->ri", slope * passes, layer[:-1])
        return np.asarray(np.abs(slope).mean(axis=0) * (self.scaling_.scale > 0))

    def _layers(self) -> list[Array]:
        return self.hidden_

    def _slopes(self) -> Doubles:
        return self.sensitivity_


def _pair_loss(network: "Module", rows: "Tensor") -> "Tensor":
    from torch.nn.functional import softplus

    better, worse = network(rows).chunk(2)
    return softplus(worse - better).mean()
