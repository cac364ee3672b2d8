"""The layers of the thesis's networks (Goh 2021, chapter 3).

Each reader maps documents [lists, depth, features], whose padding is zero, and the mask `listed`
[lists, depth] to one vector for each list.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from rankwise.core.types import Doubles


class Network(nn.Module):
    """A reader and one output for each measure. It starts as the forecast of the mean."""

    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, settings: Any, features: int, moments: Doubles) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.reader = _READERS[name.split("-")[0]](name, settings, features)
        self.last = nn.Linear(self.reader.outputs, moments.shape[1])
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)
        self.output = settings.output
        self.register_buffer("mean", torch.tensor(moments[0]).float(), persistent=False)
        self.register_buffer("spread", torch.tensor(moments[1]).float(), persistent=False)

    def forward(self, documents: Tensor, listed: Tensor) -> Tensor:
        vector = self.reader(self.dropout(documents) * listed[..., None], listed)
        change: Tensor = self.last(vector) * self.spread
        if self.output == "sigmoid":
            mean = self.mean.clamp(1e-3, 1 - 1e-3)
            return torch.sigmoid(mean.logit() + change / (mean * (1 - mean)))
        return (self.mean + change).relu() if self.output == "relu" else self.mean + change

    def loss(self, documents: Tensor, listed: Tensor, target: Tensor) -> Tensor:
        """The mean squared error, with each measure in units of its own spread."""
        return ((self.forward(documents, listed) - target) / self.spread).square().mean()


class Reader(nn.Module):
    """Maps a list's documents to one vector of size `outputs`."""

    outputs: int


class Luong(nn.Module):
    """tanh(C·[Σ aₛhₛ; h]), where a = softmax(hᵀ·W·hₛ) over the states that are not padding."""

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__()
        self.score = nn.Linear(size, size, bias=False)
        nn.init.zeros_(self.score.weight)
        self.combine = nn.Linear(2 * size, outputs, bias=False)

    def forward(self, target: Tensor, states: Tensor, listed: Tensor) -> Tensor:
        scores = (states @ self.score(target)[..., None])[..., 0] / states.shape[-1] ** 0.5
        shares = scores.masked_fill(~listed, -torch.inf).softmax(dim=1)
        context = (shares[:, None] @ states)[:, 0]
        return torch.tanh(self.combine(torch.cat([context, target], dim=1)))


class Flat(Reader):
    """The documents end to end, through dense layers."""

    def __init__(self, name: str, settings: Any, features: int) -> None:
        super().__init__()
        widths = settings.width, settings.width2, settings.width3
        self.dense = _dense(settings, settings.documents * (features + 1), *widths)
        self.outputs = settings.width3

    def forward(self, documents: Tensor, listed: Tensor) -> Any:
        return self.dense(torch.cat([documents, listed[..., None]], dim=2).flatten(1))


class Attending(Reader):
    """Attention from the top document over all of them."""

    def __init__(self, name: str, settings: Any, features: int) -> None:
        super().__init__()
        self.attention = Luong(features + settings.documents, settings.width)
        self.outputs = settings.width

    def forward(self, documents: Tensor, listed: Tensor) -> Any:
        states = _with_ranks(documents)
        return self.attention(states[:, 0], states, listed)


class Recurrent(Reader):
    """Two recurrent layers down the list, perhaps with attention over their states."""

    def __init__(self, name: str, settings: Any, features: int) -> None:
        super().__init__()
        layer = nn.LSTM if name.startswith("lstm") else nn.GRU
        self.first = layer(features, settings.width, batch_first=True)
        self.second = layer(settings.width, settings.width2, batch_first=True)
        self.attends = name.endswith("attention")
        sizes = settings.width2, settings.width3
        self.head = Luong(*sizes) if self.attends else _dense(settings, *sizes)
        self.outputs = settings.width3

    def forward(self, documents: Tensor, listed: Tensor) -> Any:
        states = self.second(self.first(documents)[0])[0]
        last = states[torch.arange(len(states), device=states.device), listed.sum(dim=1) - 1]
        return self.head(last, states, listed) if self.attends else self.head(last)


class Encoding(Reader):
    """One transformer encoder layer, perhaps followed by dense layers."""

    def __init__(self, name: str, settings: Any, features: int) -> None:
        super().__init__()
        self.padding = -(features + settings.documents) % settings.heads
        size = features + settings.documents + self.padding
        self.attention = nn.MultiheadAttention(size, settings.heads, batch_first=True)
        self.feed = nn.Sequential(
            _dense(settings, size, settings.width), nn.Linear(settings.width, size)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        widths = [settings.width, settings.width2, settings.width3] if name.endswith("mlp") else []
        self.dense = _dense(settings, settings.documents * size, *widths)
        self.outputs = widths[-1] if widths else settings.documents * size

    def forward(self, documents: Tensor, listed: Tensor) -> Any:
        states = nn.functional.pad(_with_ranks(documents), (0, self.padding))
        attended = self.attention(states, states, states, ~listed, need_weights=False)[0]
        states = self.first_norm(states + attended)
        states = self.second_norm(states + self.feed(states)) * listed[..., None]
        # Unscaled, one step on thousands of flattened inputs overshoots the whole range.
        return self.dense(states.flatten(1) / states.shape[1] ** 0.5)


_READERS: dict[str, type[Reader]] = {
    "feedforward": Flat,
    "attention": Attending,
    "lstm": Recurrent,
    "gru": Recurrent,
    "transformer": Encoding,
}


def _dense(settings: Any, *sizes: int) -> nn.Sequential:
    activation = {
        "relu": nn.ReLU(),
        "sigmoid": nn.Sigmoid(),
        "softmax": nn.Softmax(dim=-1),
        "tanh": nn.Tanh(),
    }[settings.activation]
    return nn.Sequential(
        *(layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), activation))
    )


def _with_ranks(documents: Tensor) -> Tensor:
    ranks = torch.eye(documents.shape[1], device=documents.device)
    return torch.cat([documents, ranks.expand(len(documents), -1, -1)], dim=2)
