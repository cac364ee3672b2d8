"""The one PyTorch training loop. Importing this module does not import PyTorch."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from rankwise.core.errors import DivergenceError, InputError, SettingError
from rankwise.core.extras import require_extra
from rankwise.core.progress import track
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Positions, for_kernel

if TYPE_CHECKING:
    import torch
    from torch import Tensor
    from torch.nn import Module

Device: TypeAlias = Literal["auto", "cpu", "cuda"]
Optimizer: TypeAlias = Literal["adam", "sgd"]
Weights: TypeAlias = dict[str, Array]
Batch: TypeAlias = Callable[[Positions], Sequence[Array]]

_LONGEST_GRADIENT = 5.0
_GLOBAL_STATE = threading.RLock()  # PyTorch has one generator and one thread count per process


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How to train. `adam` decays weights apart from the gradient, as AdamW does."""

    epochs: int
    batch_size: int
    learning_rate: float
    optimizer: Optimizer = "adam"
    weight_decay: float = 0.0
    patience: int = 10
    seed: int = 0
    device: Device = "auto"


def train_network(
    build: Callable[[], "Module"],
    batch: Batch,
    loss: Callable[..., "Tensor"],
    examples: int,
    schedule: Schedule,
    *,
    valid_loss: Callable[["Module"], float] | None = None,
    report: Callable[[int, float], None] | None = None,
) -> Weights:
    """Train `build()` on shuffled batches of range(examples), and return its weights.

    `batch(rows)` makes NumPy arrays, which reach `loss(network, *tensors)` on the device. With
    `valid_loss`, training stops after `patience` epochs without a gain, and the best epoch's
    weights come back. `report(epoch, loss)` hears each epoch from 1, and may raise to stop.
    """
    device = choose_device(schedule.device)
    import torch

    with _isolated(device, schedule.seed), torch.enable_grad():
        network = build().to(device)
        kind = torch.optim.AdamW if schedule.optimizer == "adam" else torch.optim.SGD
        optimizer = kind(
            network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay
        )
        shuffler = np.random.default_rng(schedule.seed)
        best, best_epoch, least = None, 0, math.inf
        for epoch in track(range(1, schedule.epochs + 1), "Training the network"):
            network.train()
            order, total = shuffler.permutation(examples), torch.zeros((), device=device)
            for start, stop in even_spans(examples, schedule.batch_size):
                optimizer.zero_grad()
                cost = loss(network, *_tensors(batch(order[start:stop]), device))
                cost.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
                optimizer.step()
                total += cost.detach() * (stop - start) / examples
            network.eval()
            with torch.no_grad():
                current = float(total) if valid_loss is None else valid_loss(network)
            weights = _weights_of(network)
            if not (math.isfinite(current) and all(np.isfinite(w).all() for w in weights.values())):
                break
            if report is not None:
                report(epoch, current)
            if valid_loss is None or current < least:
                best, best_epoch, least = weights, epoch, current
            elif epoch - best_epoch >= schedule.patience:
                break
    if best is None or (valid_loss is None and best_epoch < schedule.epochs):
        raise DivergenceError("The network's loss left the range of numbers. Lower learning_rate.")
    return best


def restore_network(
    build: Callable[[], "Module"], weights: Mapping[str, Array], device: Device = "auto"
) -> "Module":
    """Return `build()` with these weights, ready to predict."""
    chosen = choose_device(device)
    import torch

    with _isolated(chosen, 0):
        network = build()
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise InputError("The stored weights do not fit the network. Train it again.") from error
    return network.to(chosen).eval()


def apply_network(network: "Module", batch: Batch, examples: int, batch_size: int = 256) -> Array:
    """Return `network(*batch(rows))` over all of range(examples), which must not be empty."""
    import torch

    device = next(network.parameters()).device
    with _isolated(device, 0), torch.no_grad():
        parts = [
            network(*_tensors(batch(np.arange(start, stop)), device)).cpu().numpy()
            for start, stop in even_spans(examples, batch_size)
        ]
    return np.concatenate(parts)


def choose_device(device: Device) -> "torch.device":
    require_extra("neural", "A neural network")
    import torch

    if device == "cpu":
        return torch.device("cpu")
    if device == "cuda" and not torch.cuda.is_available():
        raise SettingError("device is cuda, but PyTorch finds no GPU. Set device to auto or cpu.")
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def _isolated(device: "torch.device", seed: int) -> Iterator[None]:
    """Seed PyTorch and hold it to one thread, since its sums round differently on several."""
    import torch

    gpus = [torch.cuda.current_device()] if device.type == "cuda" else []
    with _GLOBAL_STATE, torch.random.fork_rng(gpus):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _tensors(arrays: Sequence[Array], device: "torch.device") -> list["Tensor"]:
    import torch

    return [torch.from_numpy(for_kernel(array)).to(device) for array in arrays]


def _weights_of(network: "Module") -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}
