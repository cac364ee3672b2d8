import numpy as np
import pytest

import rankwise as rw
from rankwise.measures.distance import ild
from tests.models import films
from tests.twins import FORMS, random_items, random_likes


def searched(users, items, seen, n):
    """A plain inner-product search over the whole catalogue, less the seen items."""
    scores = users["vector"].to_numpy().astype(float) @ items["vector"].to_numpy().T
    scores[seen] = -np.inf
    return np.argsort(-scores, axis=1, kind="stable")[:, :n]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("tags", [7, 100])
def test_the_vectors_alone_give_lists_that_are_more_diverse_for_everyone(form, tags):
    (data, dense), (items, _) = random_likes(150, 200, 0.08), random_items(200, form, tags=tags)
    base, gain = rw.IALS(factors=8), 0.05 if tags == 7 else 0.005
    model = rw.Diversified(base, "tilt", gain=gain, n=10).fit(data, items=items)
    run = model.rank()
    found = searched(*model.vectors(), dense > 0, 10)
    assert (found.ravel() == run.item).mean() > 0.995
    change = ild(run, items) - ild(base.clone().fit(data).rank(n=10), items)
    assert np.nanmean(change) == pytest.approx(gain, abs=0.005 if tags == 7 else 0.001)
    assert np.nanmin(change) >= -1e-9


def test_a_new_users_vector_gives_their_list():
    model = rw.Diversified(rw.RankALS(), "tilt", gain=0.05).fit(films()[0], items=films()[1])
    liked = model.pipeline_.stage.catalogue.to_list()[:6]
    events = {"user": ["new"] * 6, "item": liked}
    users, items = model.vectors(events)
    found = searched(users, items, items["id"].is_in(liked).to_numpy()[None], 20)
    assert items["id"].gather(found[0]).to_list() == model.rank(events)["new"]


def test_what_has_no_vectors_says_so():
    with pytest.raises(rw.RankwiseError, match="needs a factor model"):
        rw.Diversified(rw.EASE(), "tilt", gain=0.1)
    with pytest.raises(rw.RankwiseError, match="not inner products"):
        rw.Diversified(rw.RankALS(), strength=0.1).fit(films()[0], items=films()[1]).vectors()
