import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import rankwise as rw
from rankwise.core.errors import DivergenceError, SettingError
from rankwise.rankers import ranknet
from rankwise.rankers.training import Schedule, apply_network, restore_network, train_network
from tests.rankers.samples import ndcg, planted

X = np.random.default_rng(0).normal(size=(64, 2)).astype(np.float32)
Y = X @ np.float32([[2], [-1]])
SCHEDULE = Schedule(epochs=30, batch_size=16, learning_rate=0.1, optimizer="sgd", patience=2)
has_gpu = torch.cuda.is_available()


def line():
    return torch.nn.Linear(2, 1)


def squared(network, x, y):
    return ((network(x) - y) ** 2).mean()


def trained(schedule=SCHEDULE, loss=squared, **options):
    return train_network(line, lambda at: (X[at], Y[at]), loss, len(X), schedule, **options)


def test_the_loop_finds_a_line_and_leaves_pytorchs_state_alone():
    state = torch.get_rng_state()
    network = restore_network(line, trained())
    np.testing.assert_allclose(apply_network(network, lambda at: [X[at]], 64, 10), Y, atol=1e-3)
    assert torch.equal(torch.get_rng_state(), state)


def test_early_stopping_returns_the_best_epoch():
    losses, heard = iter([3, 1, 2, 2, 0]), []
    best = trained(valid_loss=lambda _: next(losses), report=lambda *said: heard.append(said))
    assert heard == [(1, 3), (2, 1), (3, 2), (4, 2)]
    np.testing.assert_array_equal(best["weight"], trained(replace(SCHEDULE, epochs=2))["weight"])


def test_divergence_names_the_remedy():
    with pytest.raises(DivergenceError, match="learning_rate"):
        trained(loss=lambda *batch: squared(*batch) * np.inf)


def test_ranknets_own_scoring_equals_pytorchs(monkeypatch):
    def keeping(*arguments, **options):
        weights.update(train_network(*arguments, **options))
        return weights

    weights, data = {}, planted()
    monkeypatch.setattr(ranknet, "train_network", keeping)
    model = rw.RankNet(layers=2, width=8, epochs=1).fit(data)
    network = restore_network(lambda: model._network(4), weights, "cpu")
    rows = torch.tensor(model.scaling_.apply(data.values), requires_grad=True)
    scores = network(rows)[:, 0]
    scores.sum().backward()
    np.testing.assert_allclose(model.score(data), scores.detach().numpy(), atol=1e-6)
    np.testing.assert_allclose(model.sensitivity_, rows.grad.abs().mean(0).numpy(), rtol=1e-4)


def test_ranknet_learns_what_no_line_can():
    def ringed(seed):
        data = planted(seed=seed)
        return replace(data, grade=np.digitize(np.abs(data.values[:, 0]), [0.8, 1.5]) * 1.0)

    assert ndcg(rw.RankNet(learning_rate=0.005).fit(ringed(0)), ringed(1)) > 0.95
    assert ndcg(rw.RankSVM().fit(ringed(0)), ringed(1)) < 0.75


def test_a_saved_ranknet_scores_without_pytorch(tmp_path):
    rw.RankNet(epochs=1).fit(planted()).save(tmp_path / "m.rw")
    script = (
        "import sys, numpy as np, rankwise as rw; "
        "rw.load('m.rw').rank(rw.Documents.from_arrays(np.eye(4), [1] * 4)); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.skipif(has_gpu, reason="there is a GPU")
def test_asking_for_an_absent_gpu_is_refused():
    with pytest.raises(SettingError, match="no GPU"):
        rw.RankNet(device="cuda").fit(planted())


@pytest.mark.skipif(not has_gpu, reason="there is no GPU")
def test_ranknet_trains_on_a_gpu():
    model = rw.RankNet(device="cuda").fit(planted(), valid=planted(seed=2))
    assert ndcg(model, planted(seed=1)) > 0.9
