from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import rankwise as rw

MARKUP = "<img src=x onerror=alert(1)>"


def client_for(model, **options):
    """Return a client of an application that runs in this process."""
    return TestClient(rw.create_app(model, **options))


def posted(client, path, **body):
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def items_of(answer):
    return [entry["item"] for entry in answer["items"]]


def metric(client, name, **labels):
    """Return the sum of the samples with this name and at least these labels."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())
