"""Small scorers for other systems' formats, as strict as their parsers and in their precision.

They share no code with rankwise. Each takes a model's text and rows of {feature: value}, in
which NaN stands for a feature whose query does not match.
"""

import json
from xml.dom.minidom import parseString

import numpy as np

f32 = np.float32


def ranklib(text, rows):
    """Rows are keyed by feature number."""
    assert text.isascii()
    lines = [line.strip() for line in text.splitlines()]
    body = "".join(line for line in lines if not line.startswith("#"))

    def value(row, number):
        assert 1 <= number < 2**31
        return f32(0) if np.isnan(row.get(number, np.nan)) else f32(row[number])

    if lines[0] == "## Coordinate Ascent":
        terms = [term.split(":") for term in body.split(" ")]
        return np.array([sum(float(w) * float(value(r, int(n))) for n, w in terms) for r in rows])
    assert lines[0] == "## LambdaMART"

    def parsed(node):
        first, *rest = node.childNodes
        if first.tagName != "feature":
            return f32(first.firstChild.data)
        return int(first.firstChild.data), f32(rest[0].firstChild.data), *map(parsed, rest[1:])

    def descend(node, row):
        while isinstance(node, tuple):
            node = node[2] if value(row, node[0]) <= node[1] else node[3]
        return node

    tags = parseString(body).getElementsByTagName("tree")
    trees = [(f32(tag.getAttribute("weight")), parsed(tag.firstChild)) for tag in tags]
    return np.array([sum((w * descend(root, r) for w, root in trees), f32(0)) for r in rows])


def elasticsearch(text, rows):
    return opensearch(text, rows, (3, 8))


def opensearch(text, rows, version=(3, 5)):
    """The feature set has the rows' features, in their order."""
    model = strict_json(text)["model"]["model"]
    if version < (3, 2) or model["type"] != "model/xgboost+json":  # a dense vector of zeros
        rows = [{name: 0 if x != x else x for name, x in row.items()} for row in rows]
    if model["type"] == "model/ranklib":
        return ranklib(model["definition"], [dict(enumerate(row.values(), 1)) for row in rows])
    definition = strict_json(model["definition"])
    if model["type"] == "model/linear":

        def normalised(row, name):
            norm = model["feature_normalizers"][name]["standard"]
            assert norm["standard_deviation"] > 0
            return (f32(row[name]) - f32(norm["mean"])) / f32(norm["standard_deviation"])

        terms = [[f32(w) * normalised(r, name) for name, w in definition.items()] for r in rows]
        return np.array([sum(row, f32(0)) for row in terms])
    assert model["type"] == "model/xgboost+json" and definition
    fields = {"nodeid", "depth", "split", "split_condition", "yes", "no", "missing", "children"}

    def descend(node, row):
        while "leaf" not in node:
            yes, no = node["children"]
            assert node.keys() == fields
            assert (node["yes"], node["no"]) == (yes["nodeid"], no["nodeid"])
            assert node["missing"] in (node["yes"], node["no"])
            x = f32(row[node["split"]])
            left = f32(node["split_condition"]) > x
            if x != x and version >= (3, 8):
                left = node["missing"] == node["yes"]
            node = yes if left else no
        assert node.keys() == {"nodeid", "leaf"}
        return f32(node["leaf"])

    return np.array([sum((descend(root, r) for root in definition), f32(0)) for r in rows])


def opensearch_mmr(search, scores, vectors):
    """Return the positions of one query's hits, as the k-NN plugin picks them on cosinesimil."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    similarity, mmr, picks = (1 + unit @ unit.T) / 2, search["ext"]["mmr"], []
    left, weight = list(np.argsort(-scores)[: mmr["candidates"]]), mmr["diversity"]
    while left and len(picks) < search["size"]:
        nearest = similarity[left][:, picks].max(axis=1, initial=0)
        picks.append(left.pop(np.argmax((1 - weight) * scores[left] - weight * nearest)))
    return picks


def solr(text, rows):
    """An absent feature takes its defaultValue: 0, or NaN where the export asks for that."""
    model = strict_json(text)
    params, features = model["params"], {f["name"]: f for f in model["features"]}
    assert model["name"] and features
    if params.get("isNullSameAsZero", True):
        rows = [{name: 0 if x != x else x for name, x in row.items()} for row in rows]

    def number(string):
        assert isinstance(string, str)
        return f32(string)

    if model["class"] == "org.apache.solr.ltr.model.LinearModel":

        def term(row, name):
            norm, weight = features[name]["norm"], params["weights"][name]
            assert norm["class"] == "org.apache.solr.ltr.norm.StandardNormalizer"
            assert isinstance(weight, float)
            centred = f32(row[name]) - number(norm["params"]["avg"])
            return centred / number(norm["params"]["std"]) * f32(weight)

        return np.array([sum((term(r, name) for name in features), f32(0)) for r in rows])
    assert model["class"] == "org.apache.solr.ltr.model.MultipleAdditiveTreesModel"

    def descend(node, row):
        while "feature" in node:
            assert node["feature"] in features
            x = f32(row[node["feature"]])
            if x != x:
                node = node[node["missing"]]
            else:
                node = node["left" if x <= number(node["threshold"]) + f32(1e-6) else "right"]
        return number(node["value"])

    trees = [(number(tree["weight"]), tree["root"]) for tree in params["trees"]]
    return np.array([sum((w * descend(root, r) for w, root in trees), f32(0)) for r in rows])


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)
