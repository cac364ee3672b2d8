import pytest

import rankwise as rw
from rankwise.synthetic.searches import generate_searches


@pytest.fixture(scope="session")
def shop():
    return generate_searches(300, 60)


@pytest.fixture(scope="session")
def trained(shop):
    documents, queries, judgments = shop
    settings = {"set": {"trees": 30}, "group": "brand", "card": False}
    return rw.train(judgments, documents=documents, queries=queries, **settings)
